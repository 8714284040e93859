# A checker for your own namespace. It needs the operator's CA there as the ConfigMap evalatch-ca: see docs/checker.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- account.yaml
- deployment.yaml
# The name's suffix changes with the content, which rolls the pods.
configMapGenerator:
- name: evalatch-checker
  files: [checker.yaml]
