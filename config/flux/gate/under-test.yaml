# How the agent under test differs from the one that serves. This Deployment is only copied from, never applied.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: support
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  template:
    spec:
      containers:
      - name: agent
        env:
        - {name: TOOLS_URL, value: "http://mock-tools"}
