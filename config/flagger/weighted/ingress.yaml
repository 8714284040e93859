apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: support
spec:
  ingressClassName: nginx
  rules:
  - host: support.example
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service: {name: support, port: {number: 8080}}
