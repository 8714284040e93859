apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalatch
  namespace: evalatch-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evalatch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch}
subjects:
- kind: ServiceAccount
  name: evalatch
  namespace: evalatch-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-leader
  namespace: evalatch-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evalatch-leader}
subjects:
- kind: ServiceAccount
  name: evalatch
  namespace: evalatch-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-ca
  namespace: evalatch-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evalatch-ca}
subjects:
- kind: ServiceAccount
  name: evalatch
  namespace: evalatch-system
