# Stands in for your own Deployment, which needs no change. Keep yours, and give the gate its name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{q .Name}}
spec:
{{template "pod" .}}
