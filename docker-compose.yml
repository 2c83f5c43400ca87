# docker compose up                             the simulated hospital
# docker compose --env-file deploy/hl7/env up   a real one, over HL7
# Every password is generated at the first start. See docs/deployment.md.

x-confined: &confined
  user: "65534:65534"
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-wardtwin: &wardtwin
  <<: *confined
  image: wardtwin:0.1.0
  pull_policy: never
  init: true
  environment:
    WARDTWIN_BROKER: mqtt://mosquitto:1883
    WARDTWIN_SITE: /site/site.toml
  depends_on:
    mosquitto: {condition: service_healthy}
  healthcheck:
    test: [CMD, wardtwin, ready, --port, "8000"]
    interval: 30s
    timeout: 15s
    start_period: 10m  # a new clinic trains its model first

x-site: &site "${WARDTWIN_SITE_DIR:-./deploy/simulated}:/site:ro"

x-provisioned: &provisioned
  provision: {condition: service_completed_successfully}

services:
  provision:
    <<: *confined
    image: wardtwin:0.1.0
    build: .
    pull_policy: build
    restart: "no"
    network_mode: none
    command: provision /out
    volumes:
      - data:/data
      - mosquitto-secrets:/out/mosquitto
      - prometheus-secrets:/out/prometheus
      - grafana-secrets:/out/grafana
      - admitter:/out/admitter
      - delay:/out/delay
      - planner:/out/planner

  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0.22
    command: mosquitto -c /mosquitto/config/mosquitto.conf
    depends_on: *provisioned
    networks: [default, agents, feed]
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./deploy/mosquitto:/mosquitto/config:ro
      - mosquitto-secrets:/mosquitto/secrets:ro
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "1883"]
      interval: 5s

  twin:
    <<: *wardtwin
    command: serve twin --host 0.0.0.0 --port 8000 ${WARDTWIN_TWIN_OPTIONS:-}
    volumes:
      - *site
      - data:/data
      - models:/data/models
      - ${WARDTWIN_EXTRACTS_DIR:-./deploy/extracts}:/extracts:ro
      - ${WARDTWIN_BACKUPS_DIR:-backups}:/backups

  # An agent sees its own password and the models. It never sees the log's file, the keys or the
  # HL7 port.
  admitter:
    <<: *wardtwin
    command: serve admitter --host 0.0.0.0 --port 8000
    networks: [agents]
    volumes: [*site, "admitter:/data", "models:/data/models:ro"]

  delay:
    <<: *wardtwin
    command: serve delay --host 0.0.0.0 --port 8000
    networks: [agents]
    volumes: [*site, "delay:/data", "models:/data/models:ro"]

  planner:
    <<: *wardtwin
    command: serve planner --host 0.0.0.0 --port 8000
    networks: [agents]
    volumes: [*site, "planner:/data", "models:/data/models:ro"]

  dashboard:
    <<: *wardtwin
    command: serve dashboard --host 0.0.0.0 --port 8000
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data", "models:/data/models:ro"]

  hl7:
    <<: *wardtwin
    profiles: [hl7]
    # What comes through the published port has the address of Docker's own gateway.
    command: >
      serve hl7 --host 0.0.0.0 --port 8000 --hl7-host 0.0.0.0 --hl7-port 2575
      --hl7-allow 172.16.0.0/12 --hl7-allow 192.168.0.0/16
    networks: [feed]
    ports: ["127.0.0.1:2575:2575"]
    volumes: [*site, "data:/data"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=0.0.0.0:9090
    depends_on: *provisioned
    networks: [default, agents, feed]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - *site
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus-secrets:/secrets:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    user: "65534:0"
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/hospital.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    depends_on: *provisioned
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/dashboards:ro
      - grafana-secrets:/secrets:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s

networks:
  default:
  agents: {internal: true}
  feed:

volumes:
  data:
  backups:
  models:
  admitter:
  delay:
  planner:
  prometheus:
  grafana:
  mosquitto-secrets:
  prometheus-secrets:
  grafana-secrets:
