# Add it to components where the Prometheus Operator is installed. The alerts come with those of the evalatch operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- servicemonitor.yaml
