apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../release
- dataset.yaml
- gate.yaml
configurations:
- references.yaml
patches:
- path: under-test.yaml
# A gate's container has fewer fields than a pod's. One that is left over fails the apply.
- target: {kind: Deployment, name: support}
  patch: |
    - {op: remove, path: /spec/template/spec/containers/0/name}
    - {op: remove, path: /spec/template/spec/containers/0/securityContext}
    - {op: remove, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds}
# The whole container is copied, so that a commit which changes only an argument or a variable is judged too.
replacements:
- source: {kind: Deployment, name: support, fieldPath: spec.template.spec.containers.0}
  targets:
  - select: {kind: ReleaseGate}
    fieldPaths: [spec.run.target.container]
    options: {create: true}
- source: {kind: Deployment, name: support, fieldPath: spec.template.spec.volumes}
  targets:
  - select: {kind: ReleaseGate}
    fieldPaths: [spec.run.target.container.volumes]
    options: {create: true}
