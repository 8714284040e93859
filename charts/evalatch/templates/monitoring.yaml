{{- range $file := list "servicemonitor" "rules" }}
{{- $object := $.Files.Get (printf "files/%s.yaml" $file) | fromYaml }}
{{- $enabled := $.Values.monitoring.enabled }}
{{- if kindIs "invalid" $enabled }}
{{- $enabled = $.Capabilities.APIVersions.Has (printf "%s/%s" $object.apiVersion $object.kind) }}
{{- end }}
{{- if $enabled }}
---
{{ mergeOverwrite $object (dict "metadata" (dict "namespace" $.Release.Namespace "labels" ($.Values.monitoring.labels | default dict))) | toYaml }}
{{- end }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: evalatch-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: evalatch, grafana_dashboard: "1"}
data:
  evalatch.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
