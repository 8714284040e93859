# The same gate and webhooks, with traffic shifted in steps. Any provider that has weights will do.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../blue-green
- ingress.yaml
patches:
- patch: |
    apiVersion: flagger.app/v1beta1
    kind: Canary
    metadata:
      name: support
    spec:
      provider: nginx
      ingressRef: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: support}
      analysis:
        iterations: null
        stepWeight: 25
        maxWeight: 50
