apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalatch-checker
# The checker never calls the API server.
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evalatch-checker
rules:
- apiGroups: [evalatch.dev]
  resources: [scores]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-checker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evalatch-checker}
subjects:
- {kind: ServiceAccount, name: evalatch-checker}
