# Where kustomize finds the agent's image besides a pod's containers. Overlays inherit this,
# so none can give the Deployment another image than the one that the Job waits for.
images:
- kind: ReleaseGate
  path: spec/run/target/container/image
- kind: Job
  path: spec/template/metadata/annotations/evalatch.dev\/image
