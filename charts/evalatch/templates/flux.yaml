{{- with .Values.flux.networkPolicyNamespace }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-evalatch
  namespace: {{ quote . }}
spec:
  podSelector:
    matchLabels: {app: source-controller}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
      podSelector:
        matchLabels: {app.kubernetes.io/name: evalatch, app.kubernetes.io/component: operator}
    ports:
    - {port: 9090}
{{- end }}
