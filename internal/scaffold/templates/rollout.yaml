# If you have a Rollout, copy the analysis step into it, after the first step that starts pods.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: {{q .Name}}
spec:
  replicas: 2
  strategy:
    canary:
      stableService: {{q .Name}}
      steps:
      - setWeight: 50    # starts the pods that the gate tests
      - analysis:
          templates:
          - {templateName: evalatch, clusterScope: true}    # comes with the chart
          args:
          - {name: gate, value: {{q .Name}}}
          - name: namespace
            valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          - name: hash
            valueFrom: {podTemplateHashValue: Latest}
{{template "pod" .}}
---
# Argo keeps this Service on the stable pods, so users never reach a candidate that has not passed.
apiVersion: v1
kind: Service
metadata:
  name: {{q .Name}}
spec:
  selector: {app: {{q .Name}}}
  ports:
  - {port: {{port}}}
