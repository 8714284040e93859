# The demo agent as a canary. Set VARIANT to skips-permission to see a release stopped.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: support
spec:
  replicas: 2
  selector:
    matchLabels: {app: support}
  strategy:
    canary:
      stableService: support
      steps:
      - setWeight: 50
      - analysis:
          templates:
          - {templateName: evalatch, clusterScope: true}
          args:
          - {name: gate, value: support}
          - name: namespace
            valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          - name: hash
            valueFrom: {podTemplateHashValue: Latest}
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
        env:
        - {name: VARIANT, value: good}
        readinessProbe:
          httpGet: {path: /, port: 8080}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
---
# Argo keeps this Service on the stable pods, so users never reach a candidate that has not passed.
apiVersion: v1
kind: Service
metadata:
  name: support
spec:
  selector: {app: support}
  ports:
  - {port: 8080}
