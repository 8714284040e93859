# Where kustomize finds the agent's image besides a pod's containers.
images:
- kind: ReleaseGate
  path: spec/run/target/container/image
{{- if eq .Tool "argo-cd"}}
- kind: Job
  path: spec/template/metadata/annotations/evalatch.dev\/image
{{- end}}
