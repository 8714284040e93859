{{- /* As templates they are upgraded with the chart. Deleting one would delete every object of its kind. */ -}}
{{- if .Values.clusterResources }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
