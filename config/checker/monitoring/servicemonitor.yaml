apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: evalatch-checker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: evalatch-checker}
  endpoints:
  - port: http
