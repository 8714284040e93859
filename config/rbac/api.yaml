# For ServiceAccounts. These resources exist only here: the operator asks about them before it answers a call.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-api-reader
rules:
- apiGroups: [evalatch.dev]
  resources: [traces]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-api-writer
rules:
- apiGroups: [evalatch.dev]
  resources: [traces, labels, judgments, scores]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-api-expert
rules:
- apiGroups: [evalatch.dev]
  resources: [expertlabels]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-api-scorer
rules:
- apiGroups: [evalatch.dev]
  resources: [scores]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-api-collector
rules:
- apiGroups: [evalatch.dev]
  resources: [traces]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-api-pusher
rules:
- apiGroups: [evalatch.dev]
  resources: [uploads]
  verbs: [create]
---
# For people, who call as the ServiceAccounts of config/access. Bind these in a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-reader
rules:
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [evalatch-reader]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-writer
rules:
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [evalatch-reader, evalatch-writer]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-expert
rules:
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [evalatch-reader, evalatch-writer, evalatch-expert]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalatch-pusher
rules:
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [evalatch-pusher]
  verbs: [create]
---
# People need this too. It leads to the operator's door, which opens to a token only.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evalatch-proxy
  namespace: evalatch-system
rules:
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["https:evalatch:8443"]
  verbs: [get, create]
