# Apply it in each namespace whose traces and labels people use: kubectl apply -n shop -k config/access
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- access.yaml
