apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- dataset.yaml
- gate.yaml
- wait.yaml
- app.yaml
configurations:
- image-fields.yaml
images:
# The one value to change for a release, best to a digest. It reaches the gate, the Job and the Deployment.
- name: evalatch-demo-agent
  newTag: dev
