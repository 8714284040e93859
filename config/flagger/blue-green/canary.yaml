apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: support
spec:
  provider: kubernetes
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: support}
  service: {port: 8080}
  analysis:
    interval: 10s
    # With 1, Flagger calls pre-rollout again while it waits for the verdict.
    iterations: 2
    # Each refusal of pre-rollout counts against this. The default of 1 would roll back on one lost request.
    threshold: 12
    webhooks:
    - name: evaluation-started
      type: pre-rollout
      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/started
      metadata: {gate: support}
    - name: evaluation-passed-for-traffic
      type: confirm-traffic-increase
      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/passed
      metadata: {gate: support}
      muteAlert: true
    - name: evaluation-passed
      type: confirm-promotion
      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/passed
      metadata: {gate: support}
      muteAlert: true
    - name: evaluation-failed
      type: rollback
      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/failed
      metadata: {gate: support}
