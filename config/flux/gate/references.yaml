# Where a ReleaseGate names what kustomize generates. With the hash in its spec, a new prompt is a new generation.
nameReference:
- kind: ConfigMap
  fieldSpecs:
  - {kind: ReleaseGate, path: spec/run/target/container/env/valueFrom/configMapKeyRef/name}
  - {kind: ReleaseGate, path: spec/run/target/container/envFrom/configMapRef/name}
  - {kind: ReleaseGate, path: spec/run/target/container/volumes/configMap/name}
- kind: Secret
  fieldSpecs:
  - {kind: ReleaseGate, path: spec/run/target/container/env/valueFrom/secretKeyRef/name}
  - {kind: ReleaseGate, path: spec/run/target/container/envFrom/secretRef/name}
  - {kind: ReleaseGate, path: spec/run/target/container/volumes/secret/secretName}
