{{- $enabled := .Values.argoRollouts.enabled }}
{{- if kindIs "invalid" $enabled }}
{{- $enabled = .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/ClusterAnalysisTemplate" }}
{{- end }}
{{- if $enabled }}
{{ .Files.Get "files/analysistemplate.yaml" | replace "evalatch-system" .Release.Namespace }}
{{- end }}
