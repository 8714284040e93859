apiVersion: evalatch.dev/v1alpha1
kind: ReleaseGate
metadata:
  name: support
spec:
  # Only tells the gate what is live.
  workload: {kind: Deployment, name: support}
  startDeadline: 5m
  run:
    # With the version named here, a new dataset is a new generation and cannot ride on the last Ready.
    dataset: {name: support, version: v1}
    deadline: 15m
    target:
      # kustomization.yaml fills this in. Without that, the gate is refused.
      container: {}
      port: 8080
      path: /eval
