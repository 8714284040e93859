{{$onPods := or (eq .Tool "argo-rollouts") (eq .Tool "flagger") -}}
# Makes one run for each revision of the agent. Only Passed opens it.
apiVersion: evalatch.dev/v1alpha1
kind: ReleaseGate
metadata:
  name: {{q .Name}}
{{- if eq .Tool "argo-cd"}}
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-1"
{{- else if eq .Tool "ci"}}
  annotations:
    # Tells evalatch doctor that release.sh, which it cannot see, waits for this gate.
    evalatch.dev/asked-by: pipeline
{{- end}}
spec:
{{- if eq .Tool "argo-rollouts"}}
  workload: {kind: Rollout, name: {{q .Name}}}
{{- else if eq .Tool "flagger"}}
  # The Canary's targetRef, not its primary.
  workload: {kind: Deployment, name: {{q .Name}}}
{{- else}}
  # Only tells the gate what is live, so that it can report a release that went round it.
  workload: {kind: Deployment, name: {{q .Name}}}
{{- end}}
  run:
    dataset: {name: {{q .Dataset}}, version: {{q .Version}}}
    target:
{{- if $onPods}}
      # Trials go to the candidate's own pods, whose tools are real. Before you add a case that writes,
      # have the gate test a copy with other tools:
      # container: {fromWorkload: true, env: [{name: TOOLS_URL, value: "http://mock-tools"}]}
{{- else}}
      # Runs beside the trials, before anything is deployed. Give it the workload's command, env and
      # volumes, but tools that change nothing real. An image whose user is root needs runAsUser.
      container:
        image: {{q .Image}}
{{- end}}
      port: {{port}}
      path: {{q urlPath}}
{{connection 6}}
