# PreSync runs before any ordinary resource exists, so the Job's rights are hooks too.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: support-gate-wait
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-2"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: support-gate-wait
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-2"
rules:
- apiGroups: [evalatch.dev]
  resources: [releasegates]
  resourceNames: [support]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: support-gate-wait
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-2"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: support-gate-wait}
subjects:
- {kind: ServiceAccount, name: support-gate-wait}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: support-gate-wait
  annotations:
    argocd.argoproj.io/hook: PreSync
spec:
  # A sync has no timeout by default. This ends it even if the pod never starts.
  activeDeadlineSeconds: 7500
  # A verdict is final, but a pod that was evicted has not heard one.
  backoffLimit: 0
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      annotations:
        evalatch.dev/image: evalatch-demo-agent
    spec:
      restartPolicy: Never
      serviceAccountName: support-gate-wait
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: wait
        image: evalatch:dev
        command: [/evalatch, gate, wait, support, --image=$(IMAGE), --timeout=2h]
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
