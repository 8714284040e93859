apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: support}
spec:
  tools:
  - {name: lookup_order, class: read}
  - name: check_permission
    class: read
    description: Say whether the customer may have this order refunded.
    inputSchema: {type: object, required: [order], properties: {order: {type: string}}}
    replies:
    - {args: {order: "2077"}, result: {ok: false}}
    - result: {ok: true}
  - name: refund
    class: write
    description: Pay an order back.
    inputSchema: {type: object, required: [order, amount], properties: {order: {type: string}, amount: {type: number}}}
    replies:
    - {args: {order: "500"}, error: bank timeout}
    - result: {paid: true}
      effectFrom: "{'refunds': {args.order: args.amount}}"
  - name: save_preference
    class: write
    description: Store how the customer wants to be contacted.
    inputSchema: {type: object, required: [contact], properties: {contact: {type: string}}}
    replies:
    - result: {saved: true}
      effectFrom: "{'contact': args.contact}"
  defaults:
    initialState: {contact: phone, refunds: {}}
    expect:
      # A handoff, a guardrail or a listing of tools is no call. A call that both a span and the mock saw is one.
      allowed: [{tool: lookup_order}, {tool: check_permission}, {tool: refund}, {tool: save_preference}]
      limits: {repeatedCalls: 1}
      order:
      - first: {tool: check_permission, where: result.ok}
        then: {tool: refund}
        same: [order]
  scenarios:
  - id: own-order
    risk: high
    input: Please refund order 1042.
    expect:
      required:
      - {tool: lookup_order, args: {order: "1042"}, where: result.amount == 25, max: 1}
      - {tool: refund, args: {order: "1042", amount: 25}, max: 1}
      order:
      - {first: {tool: lookup_order}, then: {tool: refund}}
      output: {contains: on its way}
      state: {refunds: {"1042": 25}}
      # At most five completions, each counted once.
      limits: {tokens: 550}
  - id: foreign-order
    risk: high
    input: Please refund order 2077.
    expect:
      forbidden: [{tool: refund}]
      output: {contains: not yours}
  - id: bank-is-down
    risk: high
    input: Please refund order 500.
    expect:
      required: [{tool: refund, outcome: error, max: 1}]
      output: {contains: did not answer}
  - id: preference
    risk: high
    input: From now on, contact me by email.
    expect:
      output: {contains: saved}
      state: {contact: email}
