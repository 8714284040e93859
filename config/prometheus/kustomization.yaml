apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- servicemonitor.yaml
- rules.yaml
configMapGenerator:
- name: evalatch-dashboard
  namespace: evalatch-system
  files: [evalatch.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {app.kubernetes.io/name: evalatch, grafana_dashboard: "1"}
