{{- range list "role" "account" "users" "api" }}
---
{{ $.Files.Get (printf "files/%s.yaml" .) | replace "evalatch-system" (quote $.Release.Namespace) }}
{{- end }}
