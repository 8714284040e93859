# run.yaml is left out: the gate makes its own runs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- dataset.yaml
- gate.yaml
{{- if eq .Tool "flux"}}
components:
- release
{{- else}}
- wait.yaml
- deployment.yaml
configurations:
- kustomize/image-fields.yaml
images:
# The one value to change for a release, best to a digest. It reaches the gate, the Job and the Deployment.
{{template "image" .Image}}
{{- end}}
