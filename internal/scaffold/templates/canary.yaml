{{$url := printf "http://evalatch.%s.svc:8080/flagger/v1" .OperatorNamespace -}}
# If you have a Canary, copy the four webhooks into it, and mind iterations and threshold.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: {{q .Name}}
spec:
  provider: kubernetes
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: {{q .Name}}}
  service: {port: {{port}}}
  analysis:
    interval: 10s
    iterations: 2    # with 1, Flagger calls pre-rollout again while it waits
    threshold: 12    # the default of 1 would roll back on one lost request
    webhooks:
    - name: evaluation-started
      type: pre-rollout
      url: {{$url}}/started
      metadata: {gate: {{q .Name}}}
    - name: evaluation-passed-for-traffic
      type: confirm-traffic-increase
      url: {{$url}}/passed
      metadata: {gate: {{q .Name}}}
      muteAlert: true
    - name: evaluation-passed
      type: confirm-promotion
      url: {{$url}}/passed
      metadata: {gate: {{q .Name}}}
      muteAlert: true
    - name: evaluation-failed
      type: rollback
      url: {{$url}}/failed
      metadata: {gate: {{q .Name}}}
