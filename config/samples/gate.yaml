apiVersion: evalatch.dev/v1alpha1
kind: ReleaseGate
metadata:
  name: support
spec:
  workload: {kind: Rollout, name: support}
  run:
    dataset: {name: support, version: v1}
    target: {port: 8080, path: /eval}
