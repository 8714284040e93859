{{- $only := .Values.watchNamespace }}
{{- if and (not $only) (not .Values.clusterResources) }}
{{- fail "clusterResources=false is for a further installation, which needs a watchNamespace of its own" }}
{{- end }}
{{- range list "role" "account" "users" "api" }}
{{- range $.Files.Get (printf "files/%s.yaml" .) | replace "evalatch-system" (quote $.Release.Namespace) | splitList "---\n" }}
{{- $object := fromYaml . }}
{{- if and $object $only (hasPrefix "Cluster" (toString $object.kind)) }}
{{- $_ := set $object "kind" (trimPrefix "Cluster" $object.kind) }}
{{- $_ = set $object "metadata" (dict "name" $object.metadata.name "namespace" $only) }}
{{- with $object.roleRef }}{{ $_ = set . "kind" "Role" }}{{ end }}
{{- end }}
{{- with $object }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- if $only }}
---
# Reviews of tokens and of their rights belong to no namespace. This built-in role has those two and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ printf "evalatch-reviews.%s" .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
- {kind: ServiceAccount, name: evalatch, namespace: {{ quote .Release.Namespace }}}
---
# The operator reads its own pod, for the shards' image.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evalatch-pod
  namespace: {{ quote .Release.Namespace }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-pod
  namespace: {{ quote .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evalatch-pod}
subjects:
- {kind: ServiceAccount, name: evalatch, namespace: {{ quote .Release.Namespace }}}
{{- end }}
