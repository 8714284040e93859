apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata:
  name: support
spec:
  dataset: {name: support, version: v1}
  target: {url: "http://support:8080/eval"}
  trials: 3
  shards: 2
