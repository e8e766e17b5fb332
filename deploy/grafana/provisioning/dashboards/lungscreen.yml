apiVersion: 1
providers:
  - { name: lungscreen, folder: lungscreen, type: file, options: { path: /etc/grafana/dashboards } }
