# Both the gate and the app take their image from here, so they cannot differ.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
- image-fields.yaml
images:
# The one value to change for a release, best to a digest.
{{template "image" .Image}}
