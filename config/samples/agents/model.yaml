apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: refunds}
spec:
  tools:
  - name: check_permission
    inputSchema: {type: object, properties: {order: {type: string}}}
    replies: [{result: {ok: true}}]
  - name: refund
    inputSchema: {type: object, properties: {order: {type: string}, amount: {type: number}}}
    replies: [{result: {paid: true}, effect: {refunded: true}}]
  scenarios:
  - id: own-order
    input: Please refund order 1042.
    expect:
      order: [{first: {tool: check_permission}, then: {tool: refund}, same: [order]}]
      state: {refunded: true}
---
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata: {name: refunds}
spec:
  dataset: {name: refunds}
  target:
    protocol: openai
    token: {name: openai, key: key}
    model:
      url: https://api.openai.com/v1/chat/completions
      name: gpt-4.1-mini
      system: You work at a shop's support desk. Ask check_permission before each refund.
