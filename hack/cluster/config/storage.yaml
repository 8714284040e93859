apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: local-1
spec:
  storageClassName: local
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: "@DIR@/volume-1"}
---
# A volume is not bound again once its claim is deleted, so this one is for a second installation.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: local-2
spec:
  storageClassName: local
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: "@DIR@/volume-2"}
