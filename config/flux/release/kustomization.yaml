# What a release consists of. Both the gate and the app are built from it, so they cannot differ.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
images:
# With a registry, give a digest: a tag can move between the run and the rollout.
- name: agent
  newName: evalatch-demo-agent
  newTag: dev
configMapGenerator:
- name: prompt
  envs: [prompt.env]
  options:
    immutable: true
    labels: {app: support}
    # Flux prunes before the gate decides, and the pods that serve need the old prompt to restart.
    annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}
