{{- $enabled := .Values.argoRollouts.enabled }}
{{- if kindIs "invalid" $enabled }}
{{- $enabled = .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/ClusterAnalysisTemplate" }}
{{- end }}
{{- if $enabled }}
{{- $template := .Files.Get "files/analysistemplate.yaml" | replace "evalatch-system" .Release.Namespace }}
{{- with .Values.watchNamespace }}
{{- $template = $template | replace "ClusterAnalysisTemplate" "AnalysisTemplate" | replace "metadata:\n" (printf "metadata:\n  namespace: %q\n" .) }}
{{- end }}
{{ $template }}
{{- end }}
