---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releasegates.evalatch.dev
spec:
  group: evalatch.dev
  names:
    categories:
    - evalatch
    kind: ReleaseGate
    listKind: ReleaseGateList
    plural: releasegates
    singular: releasegate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.score.n
      name: "N"
      type: integer
    - jsonPath: .status.score.k
      name: K
      type: integer
    - jsonPath: .status.score.rate
      name: Rate
      type: number
    - jsonPath: .status.display.band
      name: Band
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.run
      name: Run
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ReleaseGate holds each revision of a workload until an evaluation
          clears it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ReleaseGateSpec ties a workload to the evaluation that each
              of its revisions must pass.
            properties:
              run:
                description: run is made once for each revision, always with every
                  high-risk scenario in it.
                properties:
                  concurrency:
                    default: 8
                    description: concurrency is the most trials in flight over all
                      shards together.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  dataset:
                    description: dataset holds the scenarios.
                    properties:
                      name:
                        description: name of the EvalDataset.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      version:
                        description: version is a frozen version, current or earlier.
                          Without it the dataset is taken as it stands.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.+]*$
                        type: string
                    required:
                    - name
                    type: object
                  deadline:
                    default: 1h
                    description: deadline is how long after its creation a run ends,
                      whatever is left to do.
                    maxLength: 40
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: self.matches('[1-9]')
                  policy:
                    default: {}
                    description: policy sets the bar. No policy lets a critical failure
                      pass.
                    properties:
                      maxErrorRate:
                        default: 0.05
                        description: maxErrorRate is the share of trials that may
                          meet a TestError, retried ones included.
                        maximum: 1
                        minimum: 0
                        type: number
                      minPassRate:
                        default: 0.9
                        description: minPassRate is the least mean pass share of the
                          counted scenarios.
                        maximum: 1
                        minimum: 0
                        type: number
                      negative:
                        default: warn
                        description: negative is warn, or block to make every negative
                          scenario critical.
                        enum:
                        - warn
                        - block
                        type: string
                    type: object
                  rateLimit:
                    description: rateLimit caps the requests to the agent over all
                      shards together, retries included.
                    properties:
                      per:
                        description: per is the period.
                        maxLength: 40
                        pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: self.matches('[1-9]')
                      requests:
                        description: requests is how many may start in each period.
                        format: int32
                        maximum: 1000000
                        minimum: 1
                        type: integer
                    required:
                    - per
                    - requests
                    type: object
                  reducer:
                    default: mean
                    description: reducer turns a scenario's trials into its share
                      of the reported rate. It never changes the verdict.
                    enum:
                    - mean
                    - pass@k
                    - pass^k
                    type: string
                  resources:
                    description: resources of each shard pod. What is left out is
                      100m CPU and 64Mi requested, and a 512Mi limit.
                    properties:
                      limits:
                        description: limits are the most that it may use.
                        properties:
                          cpu:
                            description: cpu in cores.
                            pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                            x-kubernetes-int-or-string: true
                          memory:
                            description: memory in bytes.
                            pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                            x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        description: requests are what the container is guaranteed.
                        properties:
                          cpu:
                            description: cpu in cores.
                            pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                            x-kubernetes-int-or-string: true
                          memory:
                            description: memory in bytes.
                            pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  select:
                    description: select narrows the dataset. Fields are ANDed and
                      their values ORed.
                    properties:
                      ids:
                        description: ids to keep. An id that the dataset lacks makes
                          the run Inconclusive.
                        items:
                          maxLength: 200
                          type: string
                        maxItems: 1000
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      risks:
                        description: risks to keep.
                        items:
                          description: Risk says how much a scenario's failure matters.
                          enum:
                          - high
                          - medium
                          - low
                          type: string
                        maxItems: 3
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      sample:
                        description: sample keeps a repeatable random part of what
                          the other fields select.
                        properties:
                          seed:
                            description: seed decides which ones.
                            format: int32
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          size:
                            description: size is the most scenarios to keep.
                            format: int32
                            maximum: 1000000
                            minimum: 1
                            type: integer
                        required:
                        - size
                        type: object
                      tags:
                        description: tags to keep.
                        items:
                          maxLength: 200
                          type: string
                        maxItems: 100
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      tiers:
                        description: tiers to keep.
                        items:
                          description: Tier says what a scenario is for.
                          enum:
                          - golden
                          - negative
                          - edge
                          type: string
                        maxItems: 3
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  shards:
                    default: 1
                    description: 'shards is how many workers share the trials: pods
                      on a cluster.'
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  stopEarly:
                    default: true
                    description: |-
                      stopEarly makes the other trials wait for the critical ones, and ends the run as soon as
                      it would be Failed even if every outstanding trial passed.
                    type: boolean
                  subject:
                    description: subject says what is being tested. On a gate it is
                      part of the candidate.
                    properties:
                      agent:
                        description: agent is the version of the agent's code.
                        maxLength: 200
                        type: string
                      model:
                        description: model is the model's name and version.
                        maxLength: 200
                        type: string
                      prompt:
                        description: prompt is the version of the prompt.
                        maxLength: 200
                        type: string
                      toolSchema:
                        description: toolSchema is the version of the tool definitions.
                        maxLength: 200
                        type: string
                    type: object
                  target:
                    description: target says where the candidate's own pods take trials.
                    properties:
                      path:
                        description: path on the candidate's pods. Defaults to /.
                        maxLength: 1024
                        pattern: ^/([-A-Za-z0-9._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*$
                        type: string
                      port:
                        description: port of the candidate's pods.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      protocol:
                        default: native
                        description: protocol that the agent speaks.
                        enum:
                        - native
                        type: string
                    required:
                    - port
                    type: object
                  trialTimeout:
                    default: 2m
                    description: |-
                      trialTimeout is how long the agent has to answer. An agent that takes the request and
                      does not answer in time fails the trial.
                    maxLength: 40
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: self.matches('[1-9]')
                  trials:
                    default: 3
                    description: 'trials is k: how many times each scenario is run,
                      each time in a fresh session.'
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                required:
                - dataset
                - target
                type: object
              startDeadline:
                default: 15m
                description: |-
                  startDeadline is how long the gate waits for pods and a dataset that it can use before it
                  is Inconclusive. It goes on by itself when they come.
                maxLength: 40
                pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: self.matches('[1-9]')
              workload:
                description: workload is what the gate holds.
                properties:
                  kind:
                    description: kind of the workload.
                    enum:
                    - Rollout
                    type: string
                  name:
                    description: name of the workload.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - run
            - workload
            type: object
          status:
            default:
              observedGeneration: -1
            description: ReleaseGateStatus is the gate's answer for the workload's
              current revision.
            properties:
              candidate:
                description: candidate is what is being judged.
                properties:
                  configMaps:
                    description: configMaps names those whose content is part of the
                      candidate.
                    items:
                      type: string
                    maxItems: 500
                    type: array
                    x-kubernetes-list-type: atomic
                  digest:
                    description: |-
                      digest covers the pod template, image digests, ConfigMap contents and subject.
                      It is absent until a pod has shown which images it runs.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  hash:
                    description: hash is the deployment tool's own name for the pod
                      template.
                    type: string
                  images:
                    additionalProperties:
                      type: string
                    description: images maps each container to the digest of its image.
                    maxProperties: 100
                    type: object
                required:
                - hash
                type: object
              conditions:
                description: 'conditions follow kstatus: Ready, and Reconciling or
                  Stalled while Ready is not true.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataset:
                description: dataset is the frozen content that it is judged on.
                properties:
                  digest:
                    description: digest identifies the content.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  name:
                    description: name of the EvalDataset.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  version:
                    description: version is absent for a draft.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.+]*$
                    type: string
                required:
                - digest
                - name
                type: object
              display:
                description: display holds text for kubectl's columns.
                properties:
                  band:
                    description: band is the noise band of score.
                    type: string
                  progress:
                    description: progress is the finished trials out of the planned
                      ones.
                    type: string
                type: object
              history:
                description: history holds the last 50 decisions, newest first.
                items:
                  description: Decision is a verdict that a gate reached on a revision.
                  properties:
                    candidate:
                      description: candidate in that revision.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    failedContent:
                      description: |-
                        failedContent holds content digests of critical scenarios that the candidate failed, so
                        that the failure sticks even if the store is lost.
                      items:
                        description: Digest is a SHA-256 digest.
                        maxLength: 71
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    reason:
                      description: reason names the deciding rule.
                      type: string
                    revision:
                      description: revision that was decided.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    run:
                      description: run is the EvalRun that the verdict rests on.
                      type: string
                    time:
                      description: time of the decision.
                      format: date-time
                      type: string
                    verdict:
                      description: verdict that it got.
                      type: string
                  required:
                  - candidate
                  - reason
                  - revision
                  - time
                  - verdict
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; -1 until the operator has seen the object.
                format: int64
                type: integer
              revision:
                description: revision is a digest of the candidate, the dataset and
                  what in run can change a verdict.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              run:
                description: run names the EvalRun that the verdict rests on, or that
                  is under way.
                type: string
              score:
                description: score is that run's score once it has ended.
                properties:
                  k:
                    description: k is the planned trials of each scenario.
                    format: int32
                    type: integer
                  "n":
                    description: n counts the scenarios with a valid trial, never
                      trials.
                    format: int32
                    type: integer
                  noiseBand:
                    description: noiseBand is the 95% Wilson interval of the rate
                      on n.
                    properties:
                      high:
                        description: high end.
                        type: number
                      low:
                        description: low end.
                        type: number
                    required:
                    - high
                    - low
                    type: object
                  passAtK:
                    description: 'passAtK is pass@1 to pass@k: the chance that any
                      of j trials passes.'
                    items:
                      type: number
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  passHatK:
                    description: 'passHatK is pass^1 to pass^k: the chance that all
                      of j trials pass.'
                    items:
                      type: number
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  rate:
                    description: rate is the mean of those numbers; absent when n
                      is 0.
                    type: number
                  reducer:
                    description: reducer turned each scenario's trials into one number.
                    enum:
                    - mean
                    - pass@k
                    - pass^k
                    type: string
                required:
                - k
                - "n"
                - noiseBand
                - reducer
                type: object
              verdict:
                description: verdict is Pending, Passed, Failed or Inconclusive. Only
                  Passed opens the gate.
                type: string
              waitingSince:
                description: waitingSince is when the gate began to wait for something
                  that it needs; startDeadline counts from it.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
