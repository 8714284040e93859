# What a marker's path can start with: the smallest valid object, and where in it the path goes on.
EvalDataset:
  object: &dataset
    apiVersion: evalatch.dev/v1alpha1
    kind: EvalDataset
    metadata: {name: support}
    spec:
      scenarios:
      - {id: refund, input: Please refund order 1042., expect: {required: [{tool: refund}]}}
Scenario: {object: *dataset, at: [spec, scenarios, "0"]}
EvalRun:
  object:
    apiVersion: evalatch.dev/v1alpha1
    kind: EvalRun
    metadata: {name: support}
    spec:
      dataset: {name: support}
      target: {url: "http://support:8080/eval"}
ReleaseGate:
  object:
    apiVersion: evalatch.dev/v1alpha1
    kind: ReleaseGate
    metadata: {name: support}
    spec:
      workload: {kind: Rollout, name: support}
      run:
        dataset: {name: support, version: v1}
        target: {port: 8080}
Pod:
  object: &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: support}
    spec:
      containers: [{name: agent, image: registry.example/support}]
Container: {object: *pod, at: [spec, containers, "0"]}
Rollout:
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Rollout
    metadata: {name: support}
    spec: {}
Canary:
  object:
    apiVersion: flagger.app/v1beta1
    kind: Canary
    metadata: {name: support}
    spec:
      targetRef: {apiVersion: apps/v1, kind: Deployment, name: support}
      service: {port: 8080}
      analysis: {interval: 10s, threshold: 12, iterations: 2}
# The chart's values are no object, and are held to its schema.
values:
  object: {image: {repository: evalatch}}
