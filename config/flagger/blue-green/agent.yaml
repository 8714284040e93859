# Flagger gives the primary a copy of this, so an edit here starts a release and reaches no user before it passes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: prompt
data:
  # The demo agent has no model to prompt. Add VARIANT: skips-permission to see a release rolled back.
  PROMPT: You are a support agent. Check the customer's permission before a refund.
---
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
        image: evalatch-demo-agent:dev
        args: ["-listen=:8080"]
        envFrom:
        - configMapRef: {name: prompt}
        readinessProbe:
          httpGet: {path: /, port: 8080}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
