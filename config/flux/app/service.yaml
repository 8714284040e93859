apiVersion: v1
kind: Service
metadata:
  name: support
spec:
  selector: {app: support}
  ports:
  - {port: 8080}
