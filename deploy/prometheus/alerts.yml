groups:
  - name: feed
    rules:
      - alert: FeedQuiet
        expr: wardtwin_feed_stale == 1
        labels: {severity: critical}
        annotations:
          summary: The hospital's feed has gone quiet, so the census and the advice are stale.
          action: Check the interface engine's outbound queue and the hl7 service.

      - alert: Hl7MessagesRejected
        expr: >
          sum by (outcome) (increase(wardtwin_hl7_messages_total{outcome=~"error|not_committed"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: HL7 messages are being rejected ({{ $labels.outcome }}).
          action: For error, read the cause in the acknowledgements. For not_committed, read the listener's output.

      - alert: StaysOpenTooLong
        expr: wardtwin_implausible_stays > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} stays have been open implausibly long."
          action: Run `wardtwin reconcile` with today's bed list, to find missed discharges.

  - name: services
    rules:
      - alert: ServiceDown
        expr: up{job="wardtwin"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.service }} service does not answer.
          action: Read its output and restart it. It goes on from the log.

      - alert: TwinStalled
        expr: wardtwin_loop_age_seconds > 60
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The twin is up, but has made no progress for over ten minutes.
          action: Read its output. Unless it is training a model, check the disk and restart it.

      - alert: AgentLagging
        expr: wardtwin_consumer_lag_events > 500 or wardtwin_consumer_silence_seconds > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.consumer }} agent is not keeping up with the log.
          action: If all agents lag, check the broker and the twin. Otherwise restart this one.

      - alert: FallbackInUse
        expr: increase(wardtwin_fallbacks_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.agent }} agent missed a deadline, so the staff rule decided.
          action: Read the agent's output. If it is only slow, raise the twin's --deadline.

  - name: advice
    rules:
      - alert: CrowdingLikely
        expr: max without (nights_ahead) (wardtwin_crowding_probability{nights_ahead=~"0|1|2"}) >= 0.5
        for: 5m
        labels: {severity: info}
        annotations:
          summary: '{{ or $labels.unit "The hospital" }} is likely to be crowded within three nights.'
          action: Take today's advice on the page to the bed manager.

      - alert: DelayPredictionsDrifting
        # With 200 listings, luck alone moves the share by about 0.035.
        expr: >
          abs(wardtwin_calibration_predicted_ratio - wardtwin_calibration_admitted_ratio) > 0.1
          and wardtwin_calibration_listings >= 200
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The predicted chance of a bed is over 10 points from the share who got one.
          action: Run `wardtwin fit`, and set its rates and stays beside the site file's.

      - alert: ForecastDrifting
        expr: >
          (
            wardtwin_forecast_error > 1.25 * min without (baseline) (wardtwin_forecast_baseline_error)
            or wardtwin_forecast_coverage_ratio < 0.5
          ) and wardtwin_forecasts_scored >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The bed forecast does worse than a simple rule, or misses its range too often.
          action: Check for a change of beds or a gap in the feed, then run `wardtwin forecast --backtest`.
