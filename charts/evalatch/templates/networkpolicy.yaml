{{- $from := .Values.networkPolicy.from }}
{{- /* Policies add up, so one that narrows nothing could only open ports that the namespace keeps shut. */}}
{{- if or $from.gates $from.api $from.otlp $from.metrics .Values.networkPolicy.egress }}
{{- $operators := dict "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "evalatch" "app.kubernetes.io/component" "operator")) }}
{{- $served := dict }}
{{- with .Values.watchNamespace }}{{ $served = dict "matchLabels" (dict "kubernetes.io/metadata.name" .) }}{{ end }}
{{- $shards := dict "namespaceSelector" $served "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "evalatch" "app.kubernetes.io/component" "shard")) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: evalatch
  namespace: {{ .Release.Namespace | quote }}
spec:
  podSelector: {{ toJson $operators.podSelector }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
  # Replicas pass calls on to the one that leads.
  - from: [{{ toJson $operators }}]
  # Not every network lets the kubelet in by itself.
  - ports: [{port: 8081}]
  {{- range $name, $port := dict "gates" 8080 "api" 8443 "otlp" 4317 "metrics" 8082 }}
  - ports: [{port: {{ $port }}}]
    {{- with get $from $name }}
    from: {{ eq $name "api" | ternary (append . $shards) . | toJson }}
    {{- end }}
  {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ append . (dict "to" (list $operators)) | toJson }}
  {{- end }}
{{- end }}
