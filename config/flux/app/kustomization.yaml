apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../release
- service.yaml
patches:
# The gate's Kustomization owns the prompt. A local resource gives its hashed name to the Deployment and is not applied.
- patch: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: prompt
      annotations: {config.kubernetes.io/local-config: "true"}
