apiVersion: 1
providers:
  - name: wardtwin
    type: file
    options: {path: /dashboards}
