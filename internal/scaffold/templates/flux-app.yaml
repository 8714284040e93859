# If your app has a kustomization, add the component to it, and point flux.yaml there.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
components:
- ../release
