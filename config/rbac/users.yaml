apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [evalatch.dev]
  resources: [evaldatasets, evalruns, releasegates, releasedecisions]
  verbs: [get, list, watch]
---
# Not part of the edit role: who can change a gate can open it. Only the operator writes a status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-editor
rules:
- apiGroups: [evalatch.dev]
  resources: [evaldatasets, evalruns, releasegates]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-approver
rules:
- apiGroups: [evalatch.dev]
  resources: [releasegates]
  verbs: [get, list, watch]
- apiGroups: [evalatch.dev]
  resources: [releasedecisions]
  verbs: [get, list, watch, create, delete]
