apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../admission
- ../manager
# Deleting one of these deletes data. An uninstall leaves them out by the label, and Flux and Argo CD by the annotations.
patches:
- target: {kind: Namespace|CustomResourceDefinition|PersistentVolumeClaim}
  patch: |
    apiVersion: v1
    kind: any
    metadata:
      name: any
      labels: {evalatch.dev/keep: "true"}
      annotations:
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
