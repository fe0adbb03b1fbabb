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

  # Compose answers this name with each worker's address. Without workers, the job has no target.
  - job_name: foreshock-worker
    authorization:
      credentials_file: /run/token/token
    dns_sd_configs:
      - {names: [worker], type: A, port: 8377}

# Without an Alertmanager, the rules' alerts show in Prometheus and reach nobody.
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager:9093"]
