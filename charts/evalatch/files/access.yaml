apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalatch-reader
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-api-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch-api-reader}
subjects:
- {kind: ServiceAccount, name: evalatch-reader}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalatch-writer
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-api-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch-api-writer}
subjects:
- {kind: ServiceAccount, name: evalatch-writer}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalatch-expert
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-api-expert
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch-api-expert}
subjects:
- {kind: ServiceAccount, name: evalatch-expert}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalatch-pusher
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-api-pusher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch-api-pusher}
subjects:
- {kind: ServiceAccount, name: evalatch-pusher}
