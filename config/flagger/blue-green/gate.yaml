apiVersion: evalatch.dev/v1alpha1
kind: ReleaseGate
metadata:
  name: support
  annotations:
    # The demo agent refunds in a shop of its own. Without this, evalatch doctor reports real writes.
    evalatch.dev/sandboxed-tools: refund
spec:
  # The Canary's targetRef, not its primary.
  workload: {kind: Deployment, name: support}
  run:
    dataset: {name: support, version: v1}
    target: {port: 8080, path: /eval}
