# For evalatch run, on this machine. If its trials cannot be tested, evalatch doctor --call says why.
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata:
  name: {{q .Name}}
spec:
  dataset: {name: {{q .Dataset}}}
  trials: 3    # of each case, since an agent does not always answer alike
  target:
    url: {{q .URL}}
{{connection 4}}
