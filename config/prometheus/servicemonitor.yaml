apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: evalatch
  namespace: evalatch-system
  labels: {app.kubernetes.io/name: evalatch}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: evalatch}
  endpoints:
  - port: http-metrics
    # Without it, the label namespace would name the operator's and not the gate's.
    honorLabels: true
