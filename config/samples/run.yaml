apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata:
  name: support
  annotations:
    # The demo agent refunds in a shop of its own. Without this, evalatch doctor reports real writes.
    evalatch.dev/sandboxed-tools: refund
spec:
  dataset: {name: support, version: v1}
  target: {url: "http://support:8080/eval"}
  trials: 3
  shards: 2
