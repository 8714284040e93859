apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: evalatch
spec:
  version: @VERSION@
  shortDescription: Evaluate AI agents and gate their releases
  description: |
    Runs scenarios against an AI agent, grades what it did, and says why a
    release is held. It works on this machine, and on a cluster that has the
    evalatch operator.
  caveats: |
    For completion, link kubectl_complete-evalatch to kubectl-evalatch in a
    folder on your PATH.
  platforms:
