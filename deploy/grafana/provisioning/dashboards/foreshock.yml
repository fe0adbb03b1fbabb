apiVersion: 1
providers:
  - name: Foreshock
    folder: Foreshock
    type: file
    options:
      path: /etc/grafana/dashboards
