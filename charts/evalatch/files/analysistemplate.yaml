apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata:
  name: evalatch
spec:
  args:
  - name: gate
  - name: namespace
  - name: hash
  metrics:
  - name: evalatch
    interval: 5s
    # Pending is an inconclusive measurement. The gate owns the deadlines; after a day of it the Rollout pauses.
    count: 17280
    inconclusiveLimit: 17280
    # Without this limit, using up the count would be a success.
    consecutiveSuccessLimit: 1
    failureLimit: 0
    # An operator that is away holds the Rollout for ten minutes, and then aborts it.
    consecutiveErrorLimit: 60
    successCondition: result.verdict == "Passed" && result.hash == "{{args.hash}}"
    failureCondition: result.hash != "{{args.hash}}" || !(result.verdict in ["Passed", "Pending"])
    provider:
      web:
        method: POST
        url: http://evalatch.evalatch-system.svc:8080/argo/v1/verdict
        timeoutSeconds: 5
        jsonBody:
          gate: "{{args.gate}}"
          namespace: "{{args.namespace}}"
          hash: "{{args.hash}}"
