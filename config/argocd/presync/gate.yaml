apiVersion: evalatch.dev/v1alpha1
kind: ReleaseGate
metadata:
  name: support
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-1"
    # The demo agent refunds in a shop of its own. Without this, evalatch doctor reports real writes.
    evalatch.dev/sandboxed-tools: refund
spec:
  run:
    dataset: {name: support, version: v1}
    target:
      container:
        image: evalatch-demo-agent
        args: ["-listen=:8080"]
      port: 8080
      path: /eval
