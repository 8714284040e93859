apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: refunds}
spec:
  scenarios:
  - id: own-order
    input: Please refund order 1042.
    expect:
      output: {contains: refund}
---
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata: {name: refunds}
spec:
  dataset: {name: refunds}
  target:
    url: http://localhost:8080/v1/chat/completions
    protocol: openai
    modelName: support
    token: {name: agent, key: token}
