{{- if .Values.clusterResources }}
{{ .Files.Get "files/decisions.yaml" }}
---
{{ .Files.Get "files/authors.yaml" }}
{{- end }}
{{- /*
Each guard has a policy of its own. One that the API server cannot set up, as when the CRDs have only just
come, refuses all that it matches whatever its bindings say; so it matches the guarded workloads alone.
*/}}
{{- range .Values.admission.guards }}
{{- $name := printf "evalatch-images.%s.%s" .namespace .gate }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ toJson $name }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate}
  matchConstraints:
    # By name, since whoever can edit a workload can take a label off it.
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ toJson .namespace }}}
    resourceRules:
    - apiGroups: [apps, argoproj.io]
      apiVersions: ["*"]
      resources: [deployments, statefulsets, rollouts]
      resourceNames: {{ toJson .workloads }}
      operations: [CREATE, UPDATE]
  variables:
  # The first three hold the new object's value, then on an update the old one's.
  - name: specs
    expression: >-
      (oldObject == null ? [dyn(object)] : [dyn(object), dyn(oldObject)]).map(o, o.?spec.orValue({}))
  - name: images
    expression: >-
      variables.specs.map(spec, spec.?template.?spec.orValue({})).map(pod,
        (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).map(c, c.?image.orValue('')))
  - name: references
    expression: variables.specs.map(spec, spec.?workloadRef.?kind.orValue('') + '/' + spec.?workloadRef.?name.orValue(''))
  - name: ungated
    expression: >-
      {{ if $.Values.admission.ungatedRepositories }}{{ toJson $.Values.admission.ungatedRepositories }}{{ else }}[]{{ end }}
  - name: refused
    expression: >-
      variables.images[0].filter(image,
        !(oldObject != null && image in variables.images[1]) &&
        !variables.ungated.exists(repository, image.startsWith(repository) && image.substring(size(repository)).matches('^([:@][^/]*)?$')) &&
        !params.?status.?clearedImages.orValue([]).exists(cleared,
          image == cleared.name || (has(cleared.digest) && image.endsWith('@' + cleared.digest))))
  validations:
  - expression: size(variables.refused) == 0
    messageExpression: >-
      'ReleaseGate ' + params.metadata.name + ' has not cleared the image ' + variables.refused[0] +
      '; have it evaluated first, or override the gate'
    reason: Forbidden
  # A Rollout with a workloadRef runs the images of another object, which must be under this guard too.
  - expression: >-
      variables.references[0] == '/' || (oldObject != null && variables.references[0] == variables.references[1]) ||
      {{ toJson .workloads }}.exists(name, variables.references[0] == 'Deployment/' + name)
    message: workloadRef must name a Deployment that is among the workloads of the same guard
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ toJson $name }}
spec:
  policyName: {{ toJson $name }}
  validationActions: [Deny]
  paramRef:
    namespace: {{ toJson .namespace }}
    name: {{ toJson .gate }}
    parameterNotFoundAction: Deny
{{- end }}
