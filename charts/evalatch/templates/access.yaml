{{- $only := .Values.watchNamespace }}
{{- if and $only (without .Values.access.namespaces $only) }}
{{- fail "access.namespaces names a namespace that is not served; with watchNamespace, leave it out" }}
{{- end }}
{{- range $only | empty | ternary .Values.access.namespaces (list $only) }}
---
{{ $.Files.Get "files/access.yaml" | replace "metadata:\n" (printf "metadata:\n  namespace: %s\n" (quote .)) | replace "kind: ClusterRole" ($only | empty | ternary "kind: ClusterRole" "kind: Role") }}
{{- end }}
