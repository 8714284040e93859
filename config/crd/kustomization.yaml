apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/evalatch.dev_evaldatasets.yaml
- bases/evalatch.dev_evalruns.yaml
- bases/evalatch.dev_releasedecisions.yaml
- bases/evalatch.dev_releasegates.yaml
