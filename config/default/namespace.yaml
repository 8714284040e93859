apiVersion: v1
kind: Namespace
metadata:
  name: evalatch-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
