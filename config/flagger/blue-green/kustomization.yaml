# The gate also needs the dataset in config/samples/dataset.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- agent.yaml
- gate.yaml
- canary.yaml
