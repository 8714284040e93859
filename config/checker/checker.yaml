# The configuration of a checker. Try it with: evalatch checker self-test -f checker.yaml
name: research
branches: [price, stock]
schema:
  type: object
  required: [answer]
  properties:
    answer: {type: string}
evidence:
  matches: ^https://
# Without a judge, contradictions and off-topic answers are not looked for.
# judge:
#   url: https://api.openai.com/v1
#   name: MODEL
#   token: {name: judge, key: token}
selfTest:
  good:
    task: Can we order 40 of the K2 kettle this week, and at what price?
    branches:
    - name: price
      result: {answer: The K2 kettle costs 24 euros each from 25 units up.}
      evidence: ["https://supplier.example/k2/prices"]
    - name: stock
      result: {answer: "The supplier has 130 K2 kettles, and ships within two days."}
      evidence: ["https://supplier.example/k2/stock"]
