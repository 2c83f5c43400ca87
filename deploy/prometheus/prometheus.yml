global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: wardtwin
    authorization: {credentials_file: /secrets/token}
    static_configs:
      - {targets: ["twin:8000"], labels: {service: twin}}
      - {targets: ["admitter:8000"], labels: {service: admitter}}
      - {targets: ["delay:8000"], labels: {service: delay}}
      - {targets: ["planner:8000"], labels: {service: planner}}
      - {targets: ["dashboard:8000"], labels: {service: dashboard}}
    # The services that only some sites have.
    file_sd_configs:
      - files: ["/site/targets*.yml"]
