# Add this under components, in the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: argocd-cm
  behavior: merge
  options: {disableNameSuffixHash: true}
  files:
  - resource.customizations.health.evalatch.dev_EvalDataset=health.lua
  - resource.customizations.health.evalatch.dev_EvalRun=health.lua
  - resource.customizations.health.evalatch.dev_ReleaseGate=health.lua
