global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [rules.yml]

scrape_configs:
  - job_name: foreshock
    authorization:
      credentials_file: /run/token/token
    static_configs:
      - targets: ["foreshock:8377"]

# Without an Alertmanager, the rules' alerts show in Prometheus and reach nobody.
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]
