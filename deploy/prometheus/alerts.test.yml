# promtool test rules alerts.test.yml. A series has one value a minute.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a feed goes quiet and comes back
    interval: 1m
    input_series:
      - series: wardtwin_feed_stale
        values: 0x9 1x9 0x9
    alert_rule_test:
      - {alertname: FeedQuiet, eval_time: 5m}
      - alertname: FeedQuiet
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The hospital's feed has gone quiet, so the census and the advice are stale.
              action: Check the interface engine's outbound queue and the hl7 service.
      - {alertname: FeedQuiet, eval_time: 25m}

  - name: one bad message is no alarm, and a run of them is
    interval: 1m
    input_series:
      - series: wardtwin_hl7_messages_total{outcome="accepted"}
        values: 0+100x60
      - series: wardtwin_hl7_messages_total{outcome="error"}
        values: 0x4 1x24 1+2x20
    alert_rule_test:
      - {alertname: Hl7MessagesRejected, eval_time: 15m}
      - alertname: Hl7MessagesRejected
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, outcome: error}
            exp_annotations:
              summary: HL7 messages are being rejected (error).
              action: For error, read the cause in the acknowledgements. For not_committed, read the listener's output.

  - name: stays stay open
    interval: 1m
    input_series:
      - series: wardtwin_implausible_stays
        values: 0x89 3x90
    alert_rule_test:
      - {alertname: StaysOpenTooLong, eval_time: 80m}
      - alertname: StaysOpenTooLong
        eval_time: 160m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 3 stays have been open implausibly long.
              action: Run `wardtwin reconcile` with today's bed list, to find missed discharges.

  - name: a restart is no alarm, and an outage is
    interval: 1m
    input_series:
      - series: up{job="wardtwin", service="delay"}
        values: 1 1 0 1 1 0x9
    alert_rule_test:
      - {alertname: ServiceDown, eval_time: 2m}
      - alertname: ServiceDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: wardtwin, service: delay}
            exp_annotations:
              summary: The delay service does not answer.
              action: Read its output and restart it. It goes on from the log.

  - name: the twin stops making progress
    interval: 1m
    input_series:
      - series: wardtwin_loop_age_seconds
        values: 0x19 0+60x30
    alert_rule_test:
      - {alertname: TwinStalled, eval_time: 26m}
      - alertname: TwinStalled
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The twin is up, but has made no progress for over ten minutes.
              action: Read its output. Unless it is training a model, check the disk and restart it.

  - name: one agent falls behind and another hangs
    interval: 1m
    input_series:
      - series: wardtwin_consumer_lag_events{consumer="delay"}
        values: 0 900 0x7 900x9
      - series: wardtwin_consumer_lag_events{consumer="planner"}
        values: 0x20
      - series: wardtwin_consumer_silence_seconds{consumer="planner"}
        values: 0x9 60+60x9
    alert_rule_test:
      - {alertname: AgentLagging, eval_time: 3m}
      - alertname: AgentLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: delay}
            exp_annotations:
              summary: The delay agent is not keeping up with the log.
              action: If all agents lag, check the broker and the twin. Otherwise restart this one.
          - exp_labels: {severity: warning, consumer: planner}
            exp_annotations:
              summary: The planner agent is not keeping up with the log.
              action: If all agents lag, check the broker and the twin. Otherwise restart this one.

  - name: one missed deadline shows for half an hour
    interval: 1m
    input_series:
      - series: wardtwin_fallbacks_total{agent="admitter"}
        values: 0x9 1x60
    alert_rule_test:
      - {alertname: FallbackInUse, eval_time: 5m}
      - alertname: FallbackInUse
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, agent: admitter}
            exp_annotations:
              summary: The admitter agent missed a deadline, so the staff rule decided.
              action: Read the agent's output. If it is only slow, raise the twin's --deadline.
      - {alertname: FallbackInUse, eval_time: 50m}

  - name: crowding counts when it is near
    interval: 1m
    input_series:
      - series: wardtwin_crowding_probability{nights_ahead="1"}
        values: 0.4x9 0.6x20
      - series: wardtwin_crowding_probability{unit="east", nights_ahead="0"}
        values: 0.1x9 0.9x20
      - series: wardtwin_crowding_probability{unit="west", nights_ahead="6"}
        values: 0.9x30
    alert_rule_test:
      - {alertname: CrowdingLikely, eval_time: 9m}
      - alertname: CrowdingLikely
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The hospital is likely to be crowded within three nights.
              action: Take today's advice on the page to the bed manager.
          - exp_labels: {severity: info, unit: east}
            exp_annotations:
              summary: east is likely to be crowded within three nights.
              action: Take today's advice on the page to the bed manager.

  - name: a gap in calibration counts once there are enough listings
    interval: 1m
    input_series:
      - series: wardtwin_calibration_predicted_ratio
        values: 0.5x300
      - series: wardtwin_calibration_admitted_ratio
        values: 0.7x199 0.55x100
      - series: wardtwin_calibration_listings
        values: 50x89 500x210
    alert_rule_test:
      - {alertname: DelayPredictionsDrifting, eval_time: 80m}
      - alertname: DelayPredictionsDrifting
        eval_time: 170m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The predicted chance of a bed is over 10 points from the share who got one.
              action: Run `wardtwin fit`, and set its rates and stays beside the site file's.
      - {alertname: DelayPredictionsDrifting, eval_time: 290m}

  - name: the forecast loses to a baseline, recovers, and then misses its range
    interval: 1m
    input_series:
      - series: wardtwin_forecasts_scored
        values: 196x300
      - series: wardtwin_forecast_error
        values: 14x89 9x210
      - series: wardtwin_forecast_baseline_error{baseline="today"}
        values: 10x300
      - series: wardtwin_forecast_baseline_error{baseline="last_week"}
        values: 15x300
      - series: wardtwin_forecast_coverage_ratio
        values: 0.8x199 0.4x100
    alert_rule_test:
      - alertname: ForecastDrifting
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The bed forecast does worse than a simple rule, or misses its range too often.
              action: Check for a change of beds or a gap in the feed, then run `wardtwin forecast --backtest`.
      - {alertname: ForecastDrifting, eval_time: 180m}
      - alertname: ForecastDrifting
        eval_time: 290m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The bed forecast does worse than a simple rule, or misses its range too often.
              action: Check for a change of beds or a gap in the feed, then run `wardtwin forecast --backtest`.
