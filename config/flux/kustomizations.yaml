# Flux applies a commit to the app only after it has applied the same commit to the gate and seen it Ready.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: support-gate
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./config/flux/gate
  targetNamespace: support
  prune: true
  wait: true
  # Above the gate's startDeadline and deadline together, so that a slow run raises no alert.
  timeout: 25m
  interval: 10m
  # How soon an override or a retried run is seen.
  retryInterval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: support
  namespace: flux-system
spec:
  # Flux compares the two revisions only if the source is the same and dependsOn has no readyExpr.
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn:
  - name: support-gate
  path: ./config/flux/app
  targetNamespace: support
  prune: true
  interval: 10m
