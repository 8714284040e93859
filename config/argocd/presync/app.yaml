apiVersion: apps/v1
kind: Deployment
metadata:
  name: support
spec:
  selector:
    matchLabels: {app: support}
  template:
    metadata:
      labels: {app: support}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: evalatch-demo-agent
        args: ["-listen=:8080"]
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
