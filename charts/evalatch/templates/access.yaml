{{- range .Values.access.namespaces }}
---
{{ $.Files.Get "files/access.yaml" | replace "metadata:\n" (printf "metadata:\n  namespace: %s\n" (quote .)) }}
{{- end }}
