apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: refunds}
spec:
  tools:
  - name: refund
    inputSchema: {type: object, properties: {order: {type: string}, amount: {type: number}}}
    replies: [{result: {paid: true}, effect: {refunded: true}}]
  scenarios:
  - id: own-order
    input: Please refund order 1042.
    expect:
      state: {refunded: true}
---
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata: {name: refunds}
spec:
  dataset: {name: refunds}
  target:
    container: {image: "registry.example/support:1.8.0"}
    port: 8080
    path: /eval
    trajectory: {from: otlp}
