# The Job holds the sync until the gate has passed the image. PreSync runs before any ordinary resource exists, so its rights are hooks too.
apiVersion: v1
kind: ServiceAccount
metadata:
{{template "hook" .}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
{{template "hook" .}}
rules:
- apiGroups: [evalatch.dev]
  resources: [releasegates]
  resourceNames: [{{q .Name}}]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
{{template "hook" .}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{.Name}}-gate-wait}
subjects:
- {kind: ServiceAccount, name: {{.Name}}-gate-wait}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{.Name}}-gate-wait
  annotations:
    argocd.argoproj.io/hook: PreSync
spec:
  activeDeadlineSeconds: 7500    # a sync has no timeout by default
  backoffLimit: 0    # a verdict is final, but a pod that was evicted has not heard one
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      annotations:
        evalatch.dev/image: {{q .Image}}
    spec:
      restartPolicy: Never
      serviceAccountName: {{.Name}}-gate-wait
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: wait
        image: {{q .OwnImage}}    # the operator's image
        command: [/evalatch, gate, wait, {{q .Name}}, --image=$(IMAGE), --timeout=2h]
        env:
        - name: IMAGE
          valueFrom: {fieldRef: {fieldPath: "metadata.annotations['evalatch.dev/image']"}}
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          requests: {cpu: 10m, memory: 32Mi}
          limits: {memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
