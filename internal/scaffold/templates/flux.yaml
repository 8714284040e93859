# Move this to where Flux finds its Kustomizations. The paths start at the root of the repository.
# Flux applies a commit to the app only after it has applied the same commit to the gate and seen it Ready.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: {{.Name}}-gate
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: {{q (print "./" (join .Folder))}}
  targetNamespace: {{q .Namespace}}
  prune: true
  wait: true
  timeout: 80m    # above the gate's startDeadline and deadline together
  interval: 10m
  retryInterval: 1m    # how soon an override is seen
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: {{q .Name}}
  namespace: flux-system
spec:
  # Flux compares the two revisions only if the source is the same and dependsOn has no readyExpr.
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn:
  - name: {{.Name}}-gate
  path: {{q (print "./" (join .Folder "app"))}}
  targetNamespace: {{q .Namespace}}
  prune: true
  interval: 10m
