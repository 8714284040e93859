---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: evalruns.evalatch.dev
spec:
  group: evalatch.dev
  names:
    categories:
    - evalatch
    kind: EvalRun
    listKind: EvalRunList
    plural: evalruns
    singular: evalrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.score.n
      name: "N"
      type: integer
    - jsonPath: .spec.trials
      name: K
      type: integer
    - jsonPath: .status.score.rate
      name: Rate
      type: number
    - jsonPath: .status.display.band
      name: Band
      type: string
    - jsonPath: .status.display.progress
      name: Trials
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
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
        description: EvalRun is one evaluation of one agent on one dataset.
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
            description: EvalRunSpec says what to run against which agent.
            properties:
              baseline:
                description: baseline is what the run is compared with. It is fixed
                  when the run starts.
                properties:
                  gate:
                    description: gate stands for the last complete run that this ReleaseGate
                      released.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  run:
                    description: run is the latest complete run of that name, even
                      if its EvalRun is gone.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set run or gate
                  rule: has(self.run) || has(self.gate)
              concurrency:
                default: 8
                description: concurrency is the most trials in flight over all shards
                  together.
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
                default: 24h
                description: deadline is how long after its creation the run ends,
                  whatever is left to do.
                maxLength: 40
                pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: self.matches('[1-9]')
              judge:
                description: judge answers the scenarios' rubrics. Without it a trial
                  that needs one is a TestError.
                properties:
                  api:
                    description: api is chat, the default, or responses.
                    enum:
                    - chat
                    - responses
                    type: string
                  calibration:
                    description: calibration is the bar that the judge must meet against
                      people's labels.
                    properties:
                      kappa:
                        description: kappa is the least agreement beyond chance. Defaults
                          to 0.6.
                        maximum: 1
                        minimum: 0
                        type: number
                      labels:
                        description: labels is how many passes, and how many failures,
                          people must have labelled. Defaults to 30.
                        format: int32
                        maximum: 100000
                        minimum: 1
                        type: integer
                      tnr:
                        description: tnr is the least share of people's failures that
                          the judge fails. Defaults to 0.8.
                        maximum: 1
                        minimum: 0.5
                        type: number
                      tpr:
                        description: tpr is the least share of people's passes that
                          the judge passes. Defaults to 0.8.
                        maximum: 1
                        minimum: 0.5
                        type: number
                    type: object
                  concurrency:
                    description: concurrency is the most requests in flight over all
                      shards together. Defaults to 8, or to one for each shard if
                      that is more.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  headers:
                    description: headers are sent with each request.
                    items:
                      description: Header is an HTTP header.
                      properties:
                        name:
                          description: name of the header.
                          maxLength: 200
                          pattern: ^[-A-Za-z0-9_.]+$
                          type: string
                        secret:
                          description: secret holds the value.
                          properties:
                            key:
                              description: key in it.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        value:
                          description: value of the header.
                          maxLength: 4096
                          pattern: ^[ -~]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or secret
                        rule: has(self.value) != has(self.secret)
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  maxTokens:
                    description: maxTokens bounds each answer. Defaults to the provider's,
                      or to 4096 for anthropic.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  name:
                    description: name of the model.
                    maxLength: 200
                    minLength: 1
                    type: string
                  price:
                    description: price turns the judge's tokens into a cost.
                    properties:
                      cachedInput:
                        description: cachedInput is for the input tokens that were
                          read from a cache. Defaults to input.
                        maximum: 1000000
                        minimum: 0
                        type: number
                      input:
                        description: input tokens.
                        maximum: 1000000
                        minimum: 0
                        type: number
                      output:
                        description: output tokens, those of reasoning among them.
                        maximum: 1000000
                        minimum: 0
                        type: number
                    required:
                    - input
                    - output
                    type: object
                  protocol:
                    description: protocol is openai, the default, or anthropic.
                    enum:
                    - openai
                    - anthropic
                    type: string
                  rateLimit:
                    description: rateLimit caps the requests over all shards together,
                      retries included.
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
                  samples:
                    description: samples is an odd number of answers of which the
                      majority decides. Defaults to 1.
                    format: int32
                    maximum: 9
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: must be odd, so that there is a majority
                      rule: self in [1, 3, 5, 7, 9]
                  temperature:
                    description: 'temperature defaults to the provider''s. Use that
                      of production: a lower one hides flakiness.'
                    maximum: 2
                    minimum: 0
                    type: number
                  timeout:
                    description: timeout is how long the judge has for one answer.
                      Defaults to 2m.
                    maxLength: 40
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: self.matches('[1-9]')
                  tls:
                    description: tls holds certificates in PEM. On a container or
                      a workload it also turns HTTPS on.
                    properties:
                      ca:
                        description: ca is trusted in place of the system's roots.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      certificate:
                        description: certificate identifies evalatch to the agent.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      key:
                        description: key is that certificate's.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      serverName:
                        description: serverName is the name that the agent's certificate
                          must have, where it is called by address.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: certificate and key go together
                      rule: has(self.certificate) == has(self.key)
                  token:
                    description: token is sent as a bearer token, or as x-api-key
                      for anthropic.
                    properties:
                      key:
                        description: key in it.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: name of the object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  url:
                    description: url takes the requests, as https://api.openai.com/v1/chat/completions
                      does.
                    maxLength: 2048
                    pattern: ^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$
                    type: string
                required:
                - name
                - url
                type: object
                x-kubernetes-validations:
                - message: api goes with protocol openai
                  rule: '!has(self.api) || !has(self.protocol) || self.protocol ==
                    ''openai'''
              policy:
                default: {}
                description: policy sets the bar. No policy lets a critical failure
                  pass.
                properties:
                  approval:
                    default: never
                    description: 'approval says when a gate asks a person: never,
                      onFailure for a failure that is not critical, or always.'
                    enum:
                    - never
                    - onFailure
                    - always
                    type: string
                  budget:
                    description: budget fails a run that is too costly or too slow.
                    minProperties: 1
                    properties:
                      meanCostUSD:
                        description: meanCostUSD is the most that a trial may cost
                          on average, by the usage that the agent reports.
                        maximum: 1000000
                        minimum: 0
                        type: number
                      p95Latency:
                        description: p95Latency is the time within which 95% of the
                          trials must be answered.
                        maxLength: 40
                        pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: self.matches('[1-9]')
                      totalCostUSD:
                        description: totalCostUSD is the most that the planned trials
                          may cost in all.
                        maximum: 1000000
                        minimum: 0
                        type: number
                    type: object
                  lowerBound:
                    description: lowerBound asks that the noise band's lower end,
                      not the rate, clear minPassRate.
                    type: boolean
                  maxErrorRate:
                    default: 0.05
                    description: maxErrorRate is the share of trials that may meet
                      a TestError, retried ones included.
                    maximum: 1
                    minimum: 0
                    type: number
                  minPassRate:
                    default: 0.9
                    description: minPassRate is the least mean pass share of the counted
                      scenarios.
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
                description: rateLimit caps the requests to the agent over all shards
                  together, retries included.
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
              redact:
                description: redact lists more to take out of traces and messages
                  before they are stored. On a gate it also covers production traces.
                properties:
                  fields:
                    description: 'fields are keys, at any depth, whose values are
                      replaced: there, and wherever else in the trace they stand.'
                    items:
                      maxLength: 200
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  patterns:
                    description: patterns are RE2 expressions whose matches are replaced.
                    items:
                      maxLength: 1000
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  rawEvalTraces:
                    description: rawEvalTraces stores the traces of trials as they
                      were. Messages, scores and production traces are redacted all
                      the same.
                    type: boolean
                type: object
              reducer:
                default: mean
                description: reducer turns a scenario's trials into its share of the
                  reported rate. It never changes the verdict.
                enum:
                - mean
                - pass@k
                - pass^k
                type: string
              resources:
                description: resources of each shard pod. What is left out is 100m
                  CPU and 64Mi requested, and a 512Mi limit.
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
                description: select narrows the dataset. Fields are ANDed and their
                  values ORed.
                properties:
                  ids:
                    description: ids to keep. An id that the dataset lacks makes the
                      run Inconclusive.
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
                    description: sample keeps a repeatable random part of what the
                      other fields select.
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
                description: 'shards is how many workers share the trials: pods on
                  a cluster.'
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              simulator:
                description: simulator plays the user in scenarios that have simulate.
                  Without it they are TestErrors, which decide nothing.
                properties:
                  headers:
                    description: headers are sent with each request.
                    items:
                      description: Header is an HTTP header.
                      properties:
                        name:
                          description: name of the header.
                          maxLength: 200
                          pattern: ^[-A-Za-z0-9_.]+$
                          type: string
                        secret:
                          description: secret holds the value.
                          properties:
                            key:
                              description: key in it.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        value:
                          description: value of the header.
                          maxLength: 4096
                          pattern: ^[ -~]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or secret
                        rule: has(self.value) != has(self.secret)
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  maxTokens:
                    description: maxTokens bounds each answer. Defaults to the provider's,
                      or to 4096 for anthropic.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  name:
                    description: name of the model.
                    maxLength: 200
                    minLength: 1
                    type: string
                  protocol:
                    description: protocol is openai, the default, or anthropic.
                    enum:
                    - openai
                    - anthropic
                    type: string
                  temperature:
                    description: 'temperature defaults to the provider''s. Use that
                      of production: a lower one hides flakiness.'
                    maximum: 2
                    minimum: 0
                    type: number
                  tls:
                    description: tls holds certificates in PEM. On a container or
                      a workload it also turns HTTPS on.
                    properties:
                      ca:
                        description: ca is trusted in place of the system's roots.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      certificate:
                        description: certificate identifies evalatch to the agent.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      key:
                        description: key is that certificate's.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      serverName:
                        description: serverName is the name that the agent's certificate
                          must have, where it is called by address.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: certificate and key go together
                      rule: has(self.certificate) == has(self.key)
                  token:
                    description: token is sent as a bearer token, or as x-api-key
                      for anthropic.
                    properties:
                      key:
                        description: key in it.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: name of the object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  url:
                    description: url takes the requests, as https://api.openai.com/v1/chat/completions
                      does.
                    maxLength: 2048
                    pattern: ^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$
                    type: string
                required:
                - name
                - url
                type: object
              stopEarly:
                default: false
                description: |-
                  stopEarly makes the other trials wait for the critical ones, and ends the run as soon as
                  it would be Failed even if every outstanding trial passed.
                type: boolean
              subject:
                description: subject says what is being tested. On a gate it is part
                  of the candidate.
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
                description: target is the agent.
                properties:
                  api:
                    description: 'api picks a form of the protocol: chat (the default)
                      or responses for openai, v1.0 (the default) or v0.3 for a2a.'
                    enum:
                    - chat
                    - responses
                    - v1.0
                    - v0.3
                    type: string
                  candidate:
                    description: |-
                      candidate makes the run evidence for a gate, which sets it. Trials then go only to pods that
                      are this candidate, and every high-risk scenario is run.
                    properties:
                      copiedFrom:
                        description: copiedFrom identifies the workload's revision
                          that the container was copied from.
                        maxLength: 71
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      digest:
                        description: digest identifies the candidate.
                        maxLength: 71
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      image:
                        description: image is the digest that the container's image
                          must have.
                        maxLength: 200
                        type: string
                    required:
                    - digest
                    type: object
                  command:
                    description: command starts the agent on this machine, for the
                      command line only. It gets a free port as $PORT, unless port
                      names one.
                    items:
                      maxLength: 32768
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  container:
                    description: container runs the agent as a sidecar of each shard,
                      so that nothing has to be deployed.
                    properties:
                      args:
                        description: args replace the image's arguments.
                        items:
                          maxLength: 32768
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      command:
                        description: command replaces the image's entrypoint.
                        items:
                          maxLength: 32768
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      env:
                        description: env holds variables.
                        items:
                          description: EnvVar is an environment variable.
                          properties:
                            name:
                              description: name of the variable.
                              maxLength: 253
                              minLength: 1
                              type: string
                            value:
                              description: value of the variable.
                              maxLength: 131072
                              type: string
                            valueFrom:
                              description: valueFrom reads it from elsewhere.
                              maxProperties: 1
                              minProperties: 1
                              properties:
                                configMapKeyRef:
                                  description: configMapKeyRef is a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: key in it.
                                      maxLength: 253
                                      minLength: 1
                                      type: string
                                    name:
                                      description: name of the object.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                      type: string
                                    optional:
                                      description: optional lets the container start
                                        without it.
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  description: fieldRef is a field of the shard's
                                    pod.
                                  properties:
                                    fieldPath:
                                      description: fieldPath is such as metadata.namespace.
                                      maxLength: 400
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                secretKeyRef:
                                  description: secretKeyRef is a key of a Secret.
                                  properties:
                                    key:
                                      description: key in it.
                                      maxLength: 253
                                      minLength: 1
                                      type: string
                                    name:
                                      description: name of the object.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                      type: string
                                    optional:
                                      description: optional lets the container start
                                        without it.
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                      envFrom:
                        description: envFrom makes variables of whole ConfigMaps and
                          Secrets.
                        items:
                          description: EnvFrom makes a variable of each key of an
                            object.
                          properties:
                            configMapRef:
                              description: configMapRef is a ConfigMap.
                              properties:
                                name:
                                  description: name of the object.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                                optional:
                                  description: optional lets the container start without
                                    it.
                                  type: boolean
                              required:
                              - name
                              type: object
                            prefix:
                              description: prefix goes before each name.
                              maxLength: 253
                              type: string
                            secretRef:
                              description: secretRef is a Secret.
                              properties:
                                name:
                                  description: name of the object.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                                optional:
                                  description: optional lets the container start without
                                    it.
                                  type: boolean
                              required:
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set configMapRef or secretRef
                            rule: has(self.configMapRef) != has(self.secretRef)
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                      fromWorkload:
                        description: |-
                          fromWorkload copies the container from the gate's workload. The other fields then replace what
                          was copied; env, volumes and volumeMounts do so entry by entry.
                        type: boolean
                      image:
                        description: image is best named by digest. A tag is pinned
                          by the first pod that pulls it.
                        maxLength: 512
                        pattern: ^[^\s@]+(@sha256:[0-9a-f]{64})?$
                        type: string
                      imagePullPolicy:
                        description: imagePullPolicy is as in a pod.
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imagePullSecrets:
                        description: imagePullSecrets are as in a pod.
                        items:
                          description: NameReference names an object in the same namespace.
                          properties:
                            name:
                              description: name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 10
                        type: array
                        x-kubernetes-list-type: atomic
                      name:
                        description: name says which container to copy. Defaults to
                          the only one, or the one that declares the target's port.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      readinessProbe:
                        description: readinessProbe says when trials may start. Defaults
                          to a connection to the target's port.
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          exec:
                            description: exec must exit with 0.
                            properties:
                              command:
                                description: command is run without a shell.
                                items:
                                  maxLength: 32768
                                  type: string
                                maxItems: 100
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - command
                            type: object
                          grpc:
                            description: grpc must report that it is serving.
                            properties:
                              port:
                                description: port defaults to the target's.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                            type: object
                          httpGet:
                            description: httpGet must be answered with 200 to 399.
                            properties:
                              path:
                                description: path defaults to /.
                                maxLength: 1024
                                pattern: ^/([-A-Za-z0-9._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*$
                                type: string
                              port:
                                description: port defaults to the target's.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                              scheme:
                                description: scheme defaults to HTTP.
                                enum:
                                - HTTP
                                - HTTPS
                                type: string
                            type: object
                          tcpSocket:
                            description: tcpSocket must take a connection.
                            properties:
                              port:
                                description: port defaults to the target's.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                            type: object
                        type: object
                      readyTimeout:
                        description: readyTimeout is how long the agent may take to
                          get ready once its image is pulled. Defaults to 2m.
                        maxLength: 40
                        pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: self.matches('[1-9]')
                      resources:
                        description: resources of the container.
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
                      runAsUser:
                        description: runAsUser is needed for an image whose user is
                          root or a name.
                        format: int64
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      serviceAccountName:
                        description: serviceAccountName gives the agent that account's
                          token. Without it the agent has none.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      volumeMounts:
                        description: volumeMounts place them.
                        items:
                          description: VolumeMount places a volume in the container.
                          properties:
                            mountPath:
                              description: mountPath is where it appears.
                              maxLength: 1024
                              type: string
                            name:
                              description: name of the volume.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            readOnly:
                              description: readOnly keeps the container from writing
                                to it.
                              type: boolean
                            subPath:
                              description: subPath mounts only that part of it.
                              maxLength: 1024
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 40
                        type: array
                        x-kubernetes-list-type: atomic
                      volumes:
                        description: volumes are ConfigMaps, Secrets and empty folders.
                        items:
                          description: Volume is a folder for the container.
                          properties:
                            configMap:
                              description: configMap has a file for each key.
                              properties:
                                defaultMode:
                                  description: defaultMode is the files' permission
                                    bits.
                                  format: int32
                                  maximum: 511
                                  minimum: 1
                                  type: integer
                                items:
                                  description: items picks keys and gives them paths.
                                    Without it every key is a file of its name.
                                  items:
                                    description: KeyToPath makes a file of a key.
                                    properties:
                                      key:
                                        description: key in the object.
                                        maxLength: 253
                                        type: string
                                      path:
                                        description: path in the volume.
                                        maxLength: 1024
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  description: name of the ConfigMap.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                                optional:
                                  description: optional lets the container start without
                                    the object.
                                  type: boolean
                              required:
                              - name
                              type: object
                            emptyDir:
                              description: emptyDir starts empty in each shard.
                              properties:
                                medium:
                                  description: medium is Memory, or absent for the
                                    node's disk.
                                  enum:
                                  - Memory
                                  type: string
                                sizeLimit:
                                  description: sizeLimit is the most that it may hold.
                                  pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                  x-kubernetes-int-or-string: true
                              type: object
                            name:
                              description: name is what volumeMounts call it.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            secret:
                              description: secret has a file for each key.
                              properties:
                                defaultMode:
                                  description: defaultMode is the files' permission
                                    bits.
                                  format: int32
                                  maximum: 511
                                  minimum: 1
                                  type: integer
                                items:
                                  description: items picks keys and gives them paths.
                                    Without it every key is a file of its name.
                                  items:
                                    description: KeyToPath makes a file of a key.
                                    properties:
                                      key:
                                        description: key in the object.
                                        maxLength: 253
                                        type: string
                                      path:
                                        description: path in the volume.
                                        maxLength: 1024
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  description: optional lets the container start without
                                    the object.
                                  type: boolean
                                secretName:
                                  description: secretName names the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - secretName
                              type: object
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set one of configMap, secret and emptyDir
                            rule: '[has(self.configMap), has(self.secret), has(self.emptyDir)].filter(given,
                              given).size() == 1'
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                      workingDir:
                        description: workingDir replaces the image's.
                        maxLength: 1024
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set image or fromWorkload
                      rule: has(self.image) != (has(self.fromWorkload) && self.fromWorkload)
                    - message: name goes with fromWorkload
                      rule: '!has(self.name) || !has(self.image)'
                  custom:
                    description: custom maps a trial to any JSON API.
                    properties:
                      events:
                        description: events gives a list of events as in the native
                          protocol.
                        maxLength: 8192
                        minLength: 1
                        type: string
                      output:
                        description: output gives the answer. It and the next three
                          see reply.
                        maxLength: 8192
                        minLength: 1
                        type: string
                      request:
                        description: request gives the JSON body. It sees input, context,
                          messages, sessionId, turn, approval, tools, and previous,
                          the last reply.
                        maxLength: 8192
                        minLength: 1
                        type: string
                      state:
                        description: state gives the end state.
                        maxLength: 8192
                        minLength: 1
                        type: string
                      usage:
                        description: usage gives inputTokens, outputTokens and costUSD.
                        maxLength: 8192
                        minLength: 1
                        type: string
                    required:
                    - request
                    type: object
                  headers:
                    description: headers are sent with each request.
                    items:
                      description: Header is an HTTP header.
                      properties:
                        name:
                          description: name of the header.
                          maxLength: 200
                          pattern: ^[-A-Za-z0-9_.]+$
                          type: string
                        secret:
                          description: secret holds the value.
                          properties:
                            key:
                              description: key in it.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        value:
                          description: value of the header.
                          maxLength: 4096
                          pattern: ^[ -~]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or secret
                        rule: has(self.value) != has(self.secret)
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  model:
                    description: 'model is a target by itself: evalatch drives its
                      tool loop against the dataset''s mock tools.'
                    properties:
                      maxSteps:
                        description: maxSteps is how often the model may be asked
                          in one turn before the trial fails. Defaults to 20.
                        format: int32
                        maximum: 200
                        minimum: 1
                        type: integer
                      maxTokens:
                        description: maxTokens bounds each answer. Defaults to the
                          provider's, or to 4096 for anthropic.
                        format: int32
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      name:
                        description: name of the model.
                        maxLength: 200
                        minLength: 1
                        type: string
                      system:
                        description: system is the system prompt.
                        maxLength: 262144
                        type: string
                      systemFrom:
                        description: systemFrom is a key of a ConfigMap that holds
                          it. A run keeps the prompt that it started with.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      temperature:
                        description: 'temperature defaults to the provider''s. Use
                          that of production: a lower one hides flakiness.'
                        maximum: 2
                        minimum: 0
                        type: number
                      tools:
                        description: tools are offered to the model in place of the
                          dataset's descriptions and schemas. The dataset's mocks
                          still answer.
                        items:
                          description: ToolSchema is a tool as a model is told of
                            it.
                          properties:
                            description:
                              description: description of the tool.
                              maxLength: 16384
                              type: string
                            inputSchema:
                              description: inputSchema is a JSON Schema of its arguments.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: name of the tool.
                              maxLength: 200
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                      url:
                        description: url takes the requests, as https://api.openai.com/v1/chat/completions
                          does.
                        maxLength: 2048
                        pattern: ^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$
                        type: string
                    required:
                    - name
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: set system or systemFrom
                      rule: '!has(self.system) || !has(self.systemFrom)'
                  modelName:
                    description: modelName is sent as the model, to an agent behind
                      an OpenAI or Anthropic endpoint.
                    maxLength: 200
                    type: string
                  path:
                    description: path on that port.
                    maxLength: 1024
                    pattern: ^/([-A-Za-z0-9._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*$
                    type: string
                  port:
                    description: port of the container or the pods.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  protocol:
                    default: native
                    description: protocol that the agent speaks.
                    enum:
                    - native
                    - a2a
                    - openai
                    - anthropic
                    - custom
                    type: string
                  regrade:
                    description: regrade takes an earlier run's stored traces in place
                      of an agent. No gate accepts the result.
                    properties:
                      gate:
                        description: gate stands for the production traces that wait
                          for this ReleaseGate's judge. The gate sets it, and its
                          evaluators take the dataset's place.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      run:
                        description: run is the latest run of that name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set run
                      rule: has(self.run) != has(self.gate)
                  stream:
                    description: stream asks for the answer as server-sent events.
                    type: boolean
                  tenant:
                    description: tenant is sent to an A2A agent whose card names one
                      for its interface.
                    maxLength: 256
                    minLength: 1
                    type: string
                  tls:
                    description: tls holds certificates in PEM. On a container or
                      a workload it also turns HTTPS on.
                    properties:
                      ca:
                        description: ca is trusted in place of the system's roots.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      certificate:
                        description: certificate identifies evalatch to the agent.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      key:
                        description: key is that certificate's.
                        properties:
                          key:
                            description: key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      serverName:
                        description: serverName is the name that the agent's certificate
                          must have, where it is called by address.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: certificate and key go together
                      rule: has(self.certificate) == has(self.key)
                  token:
                    description: token is sent as a bearer token, or as x-api-key
                      for anthropic.
                    properties:
                      key:
                        description: key in it.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: name of the object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  trajectory:
                    description: trajectory takes the agent's actions from its OpenTelemetry
                      spans, and not from its reply.
                    properties:
                      from:
                        description: 'from is otlp: the spans below the traceparent
                          that each request carries.'
                        enum:
                        - otlp
                        type: string
                      mappings:
                        description: mappings turn further spans into events.
                        items:
                          description: 'SpanMapping makes an event of a span. Its
                            expressions see name, attributes, and parsed: the attributes
                            that hold JSON.'
                          properties:
                            args:
                              description: args gives its arguments.
                              maxLength: 8192
                              minLength: 1
                              type: string
                            kind:
                              description: kind of the event.
                              enum:
                              - tool
                              - state
                              - approval
                              - handoff
                              - guardrail
                              type: string
                            name:
                              description: name gives the event's name. Defaults to
                                the span's.
                              maxLength: 8192
                              minLength: 1
                              type: string
                            when:
                              description: when picks the spans.
                              maxLength: 8192
                              minLength: 1
                              type: string
                          required:
                          - kind
                          - when
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                      settle:
                        description: settle is how long no new span must come before
                          a trace that looks whole is taken as whole.
                        maxLength: 40
                        pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: self.matches('[1-9]')
                      wait:
                        description: wait is how long after a reply its spans may
                          take to arrive. Defaults to 30s.
                        maxLength: 40
                        pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: self.matches('[1-9]')
                    required:
                    - from
                    type: object
                  url:
                    description: url takes one POST for each trial. It may not hold
                      a user name or password.
                    maxLength: 2048
                    pattern: ^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a URL such as http://agent:8080/eval
                      rule: isURL(self)
                  workload:
                    description: 'workload sends the trials straight to pods: those
                      that serve users, or with candidate those of its newest revision.'
                    properties:
                      kind:
                        description: kind of the workload.
                        enum:
                        - Rollout
                        - Deployment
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
                type: object
                x-kubernetes-validations:
                - message: set one of url, container, workload, model, command and
                    regrade
                  rule: '[has(self.url), has(self.container), has(self.workload),
                    has(self.model), has(self.command), has(self.regrade)].filter(given,
                    given).size() == 1'
                - message: a container or a workload needs a port; a url holds its
                    own port and path
                  rule: 'has(self.container) || has(self.workload) ? has(self.port)
                    : has(self.command) || (!has(self.port) && !has(self.path))'
                - message: only a ReleaseGate sets candidate
                  rule: '!has(self.candidate) || !(has(self.url) || has(self.command)
                    || has(self.regrade))'
                - message: a model needs protocol openai or anthropic, and neither
                    modelName nor trajectory
                  rule: '!has(self.model) || (self.protocol in [''openai'', ''anthropic'']
                    && !has(self.modelName) && !has(self.trajectory))'
                - message: a regrade calls no agent; leave out how to reach one
                  rule: '!has(self.regrade) || (self.protocol == ''native'' && !has(self.trajectory)
                    && !has(self.token) && !has(self.headers) && !has(self.tls))'
                - message: container.fromWorkload is for a ReleaseGate; name the image
                  rule: '!has(self.container) || !has(self.container.fromWorkload)
                    || !self.container.fromWorkload'
                - message: 'custom goes with protocol: custom'
                  rule: has(self.custom) == (self.protocol == 'custom')
                - message: api is chat or responses for openai, and v1.0 or v0.3 for
                    a2a
                  rule: '!has(self.api) || (self.protocol == ''openai'' && self.api
                    in [''chat'', ''responses'']) || (self.protocol == ''a2a'' &&
                    self.api in [''v1.0'', ''v0.3''])'
                - message: stream goes with protocol a2a, openai or anthropic
                  rule: '!has(self.stream) || !self.stream || self.protocol in [''a2a'',
                    ''openai'', ''anthropic'']'
                - message: modelName goes with protocol openai or anthropic
                  rule: '!has(self.modelName) || self.protocol in [''openai'', ''anthropic'']'
                - message: tenant goes with protocol a2a, in version v1.0
                  rule: '!has(self.tenant) || (self.protocol == ''a2a'' && (!has(self.api)
                    || self.api == ''v1.0''))'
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
                description: 'trials is k: how many times each scenario is run, each
                  time in a fresh session.'
                format: int32
                maximum: 100
                minimum: 1
                type: integer
            required:
            - dataset
            - target
            type: object
            x-kubernetes-validations:
            - message: an EvalRun's spec is immutable; create another EvalRun
              rule: self == oldSelf
            - message: policy.approval is for a ReleaseGate; nobody can approve an
                EvalRun
              rule: self.policy.approval == 'never'
            - message: a regrade runs no new trial, so it takes no baseline and no
                simulator
              rule: '!has(self.target.regrade) || (!has(self.baseline) && !has(self.simulator))'
            - message: judge.concurrency is shared out among the shards; make it at
                least shards
              rule: '!has(self.judge) || !has(self.judge.concurrency) || self.judge.concurrency
                >= self.shards'
          status:
            default:
              observedGeneration: -1
            description: EvalRunStatus is a bounded summary of a run. The trials themselves
              are in the store.
            properties:
              byRisk:
                additionalProperties:
                  description: Score is a rate with its noise. All figures have four
                    decimals.
                  properties:
                    failedTrials:
                      description: failedTrials counts the trials of these scenarios
                        that failed.
                      format: int32
                      type: integer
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
                      description: 'passHatK is pass^1 to pass^k: the chance that
                        all of j trials pass.'
                      items:
                        type: number
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                    rate:
                      description: rate is the mean of those numbers; absent when
                        n is 0.
                      type: number
                    reducer:
                      description: reducer turned each scenario's trials into one
                        number.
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
                description: byRisk has a score for each risk that the run holds.
                maxProperties: 3
                type: object
              byTier:
                additionalProperties:
                  description: Score is a rate with its noise. All figures have four
                    decimals.
                  properties:
                    failedTrials:
                      description: failedTrials counts the trials of these scenarios
                        that failed.
                      format: int32
                      type: integer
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
                      description: 'passHatK is pass^1 to pass^k: the chance that
                        all of j trials pass.'
                      items:
                        type: number
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                    rate:
                      description: rate is the mean of those numbers; absent when
                        n is 0.
                      type: number
                    reducer:
                      description: reducer turned each scenario's trials into one
                        number.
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
                description: byTier has a score for each tier that the run holds.
                maxProperties: 3
                type: object
              comparison:
                description: 'comparison is that with the baseline: with baseline.gate,
                  if both are named.'
                properties:
                  baseline:
                    description: baseline names the other run.
                    type: string
                  confirmationTrials:
                    description: confirmationTrials were run for that, beyond the
                      planned ones.
                    format: int32
                    type: integer
                  delta:
                    description: delta is the mean difference of their pass shares;
                      negative if this run is worse.
                    type: number
                  detectableDrop:
                    description: detectableDrop is the smallest drop in the rate that
                      this n and k would find four times in five.
                    type: number
                  losses:
                    description: losses counts those in which it passed less often.
                    format: int32
                    type: integer
                  "n":
                    description: n counts the pairs.
                    format: int32
                    type: integer
                  noiseBand:
                    description: noiseBand is the 95% interval of delta.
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
                  outcome:
                    description: outcome is Better or Worse when pValue is under 0.05,
                      and otherwise WithinNoise.
                    type: string
                  pValue:
                    description: pValue is that of the two-sided exact sign-flip test.
                    type: number
                  regressed:
                    description: regressed names the first 20 scenarios that always
                      passed before, and failed until chance was ruled out.
                    items:
                      type: string
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  ties:
                    description: ties counts the rest.
                    format: int32
                    type: integer
                  wins:
                    description: wins counts the pairs in which this run passed more
                      often.
                    format: int32
                    type: integer
                required:
                - baseline
                - delta
                - detectableDrop
                - losses
                - "n"
                - noiseBand
                - outcome
                - pValue
                - ties
                - wins
                type: object
              completionTime:
                description: completionTime is when it got its verdict.
                format: date-time
                type: string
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
              counted:
                description: counted covers the critical and medium-risk scenarios,
                  to which minPassRate applies.
                properties:
                  failedTrials:
                    description: failedTrials counts the trials of these scenarios
                      that failed.
                    format: int32
                    type: integer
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
              criticalTrials:
                description: criticalTrials counts those of the critical scenarios.
                properties:
                  awaitingExpert:
                    description: awaitingExpert counts those of the errored that lack
                      only a domain expert's label.
                    format: int32
                    type: integer
                  errored:
                    description: 'errored trials ended as TestError: what the agent
                      did could not be known.'
                    format: int32
                    type: integer
                  failed:
                    description: failed trials broke a check, or the agent broke down.
                    format: int32
                    type: integer
                  notRun:
                    description: notRun trials have not finished.
                    format: int32
                    type: integer
                  passed:
                    description: passed trials held every check.
                    format: int32
                    type: integer
                  planned:
                    description: planned is the selected scenarios times k.
                    format: int32
                    type: integer
                  reissued:
                    description: reissued counts the trials handed out again because
                      their shard or the agent's pod was lost, or an earlier run of
                      the revision ended with them in flight.
                    format: int32
                    type: integer
                  retried:
                    description: retried trials met a TestError and then got a result
                      or were left unfinished.
                    format: int32
                    type: integer
                required:
                - errored
                - failed
                - notRun
                - passed
                - planned
                type: object
              dataset:
                description: dataset is the content that the run started with.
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
              exploration:
                description: exploration reports the scenarios with a simulated user.
                  They are in no other field, and decide nothing.
                properties:
                  error:
                    description: error says why a conversation could not be had, if
                      one could not.
                    type: string
                  failures:
                    description: failures are the first 20 of those with a failed
                      trial.
                    items:
                      description: Failure is a scenario with a failed trial.
                      properties:
                        cause:
                          description: cause says where to fix that, if the scenario
                            says so.
                          type: string
                        content:
                          description: content is the digest of a critical scenario
                            that a gate's candidate failed, so that the failure sticks
                            even if the store is lost.
                          maxLength: 71
                          pattern: ^sha256:[0-9a-f]{64}$
                          type: string
                        message:
                          description: message says what the first failed trial broke.
                          type: string
                        passed:
                          description: passed is how many of its trials passed.
                          format: int32
                          type: integer
                        risk:
                          description: risk of the scenario.
                          enum:
                          - high
                          - medium
                          - low
                          type: string
                        scenario:
                          description: scenario is its id.
                          type: string
                        trace:
                          description: 'trace is that trial''s trace id: the key in
                            the store, and the id in the traceparent that the agent
                            got.'
                          type: string
                        trials:
                          description: trials is how many passed or failed.
                          format: int32
                          type: integer
                      required:
                      - message
                      - passed
                      - risk
                      - scenario
                      - trace
                      - trials
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  score:
                    description: score covers their scenarios.
                    properties:
                      failedTrials:
                        description: failedTrials counts the trials of these scenarios
                          that failed.
                        format: int32
                        type: integer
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
                        description: 'passAtK is pass@1 to pass@k: the chance that
                          any of j trials passes.'
                        items:
                          type: number
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      passHatK:
                        description: 'passHatK is pass^1 to pass^k: the chance that
                          all of j trials pass.'
                        items:
                          type: number
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      rate:
                        description: rate is the mean of those numbers; absent when
                          n is 0.
                        type: number
                      reducer:
                        description: reducer turned each scenario's trials into one
                          number.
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
                  trials:
                    description: trials counts their conversations.
                    properties:
                      awaitingExpert:
                        description: awaitingExpert counts those of the errored that
                          lack only a domain expert's label.
                        format: int32
                        type: integer
                      errored:
                        description: 'errored trials ended as TestError: what the
                          agent did could not be known.'
                        format: int32
                        type: integer
                      failed:
                        description: failed trials broke a check, or the agent broke
                          down.
                        format: int32
                        type: integer
                      notRun:
                        description: notRun trials have not finished.
                        format: int32
                        type: integer
                      passed:
                        description: passed trials held every check.
                        format: int32
                        type: integer
                      planned:
                        description: planned is the selected scenarios times k.
                        format: int32
                        type: integer
                      reissued:
                        description: reissued counts the trials handed out again because
                          their shard or the agent's pod was lost, or an earlier run
                          of the revision ended with them in flight.
                        format: int32
                        type: integer
                      retried:
                        description: retried trials met a TestError and then got a
                          result or were left unfinished.
                        format: int32
                        type: integer
                    required:
                    - errored
                    - failed
                    - notRun
                    - passed
                    - planned
                    type: object
                required:
                - score
                - trials
                type: object
              failures:
                description: failures are the first 20 scenarios with a failed trial,
                  high risk first.
                items:
                  description: Failure is a scenario with a failed trial.
                  properties:
                    cause:
                      description: cause says where to fix that, if the scenario says
                        so.
                      type: string
                    content:
                      description: content is the digest of a critical scenario that
                        a gate's candidate failed, so that the failure sticks even
                        if the store is lost.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    message:
                      description: message says what the first failed trial broke.
                      type: string
                    passed:
                      description: passed is how many of its trials passed.
                      format: int32
                      type: integer
                    risk:
                      description: risk of the scenario.
                      enum:
                      - high
                      - medium
                      - low
                      type: string
                    scenario:
                      description: scenario is its id.
                      type: string
                    trace:
                      description: 'trace is that trial''s trace id: the key in the
                        store, and the id in the traceparent that the agent got.'
                      type: string
                    trials:
                      description: trials is how many passed or failed.
                      format: int32
                      type: integer
                  required:
                  - message
                  - passed
                  - risk
                  - scenario
                  - trace
                  - trials
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              failuresByCause:
                additionalProperties:
                  format: int32
                  type: integer
                description: failuresByCause counts them by each cause that their
                  scenarios give.
                maxProperties: 8
                type: object
              failuresByCheck:
                additionalProperties:
                  format: int32
                  type: integer
                description: failuresByCheck counts the failed trials by each kind
                  of check that they broke; agent stands for a breakdown.
                maxProperties: 32
                type: object
              findings:
                description: findings are every rule that was broken, the deciding
                  one first, and then the warnings.
                items:
                  description: Finding is a broken rule or a warning.
                  properties:
                    effect:
                      description: effect is Failed, Inconclusive or Warning.
                      type: string
                    message:
                      description: message says what happened.
                      type: string
                    reason:
                      description: reason names the rule.
                      type: string
                  required:
                  - effect
                  - message
                  - reason
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              harness:
                description: harness is what took the measurement.
                properties:
                  concurrency:
                    description: concurrency is the most trials in flight.
                    format: int32
                    type: integer
                  judge:
                    description: judge is absent for a run without one.
                    properties:
                      digest:
                        description: digest covers the endpoint, the model, its settings
                          and evalatch's prompt.
                        maxLength: 71
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      model:
                        description: model is its name.
                        type: string
                      rubrics:
                        description: rubrics says how far it was trusted when the
                          run started, for the first 20 rubrics of the counted scenarios,
                          least trusted first.
                        items:
                          description: RubricTrust is a judge's calibration on one
                            rubric.
                          properties:
                            message:
                              description: message gives the figures, or says what
                                is missing.
                              type: string
                            name:
                              description: name of the rubric.
                              type: string
                            trust:
                              description: trust is Calibrated, Uncalibrated or MissedBar.
                              type: string
                          required:
                          - message
                          - name
                          - trust
                          type: object
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - digest
                    - model
                    type: object
                  resources:
                    description: resources of each shard pod; absent for a run without
                      a cluster.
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
                  shards:
                    description: shards is the number of workers.
                    format: int32
                    type: integer
                  version:
                    description: version of evalatch.
                    type: string
                required:
                - concurrency
                - shards
                - version
                type: object
              image:
                description: image is the digest that every shard tested, when the
                  target is a container.
                type: string
              judging:
                description: judging is what the judge said of them.
                properties:
                  costUSD:
                    description: costUSD is absent unless the judge has a price.
                    type: number
                  inputTokens:
                    description: inputTokens as far as it reported them.
                    format: int64
                    type: integer
                  outputTokens:
                    description: outputTokens as far as it reported them.
                    format: int64
                    type: integer
                  requests:
                    description: requests counts its answers, unreadable ones included.
                    format: int32
                    type: integer
                  rubrics:
                    description: rubrics are the first 20, most failures first.
                    items:
                      description: RubricResult counts the trials that the judge passed
                        and failed on one rubric.
                      properties:
                        dimensions:
                          additionalProperties:
                            type: number
                          description: dimensions has the mean of each, from 0 to
                            1.
                          maxProperties: 10
                          type: object
                        failed:
                          description: failed trials.
                          format: int32
                          type: integer
                        name:
                          description: name of the rubric.
                          type: string
                        passed:
                          description: passed trials.
                          format: int32
                          type: integer
                      required:
                      - failed
                      - name
                      - passed
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - requests
                type: object
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; -1 until the operator has seen the object.
                format: int64
                type: integer
              partial:
                description: partial is true when the run ended before its last trial.
                type: boolean
              pinnedComparison:
                description: pinnedComparison is that with baseline.run, if both are
                  named.
                properties:
                  baseline:
                    description: baseline names the other run.
                    type: string
                  confirmationTrials:
                    description: confirmationTrials were run for that, beyond the
                      planned ones.
                    format: int32
                    type: integer
                  delta:
                    description: delta is the mean difference of their pass shares;
                      negative if this run is worse.
                    type: number
                  detectableDrop:
                    description: detectableDrop is the smallest drop in the rate that
                      this n and k would find four times in five.
                    type: number
                  losses:
                    description: losses counts those in which it passed less often.
                    format: int32
                    type: integer
                  "n":
                    description: n counts the pairs.
                    format: int32
                    type: integer
                  noiseBand:
                    description: noiseBand is the 95% interval of delta.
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
                  outcome:
                    description: outcome is Better or Worse when pValue is under 0.05,
                      and otherwise WithinNoise.
                    type: string
                  pValue:
                    description: pValue is that of the two-sided exact sign-flip test.
                    type: number
                  regressed:
                    description: regressed names the first 20 scenarios that always
                      passed before, and failed until chance was ruled out.
                    items:
                      type: string
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  ties:
                    description: ties counts the rest.
                    format: int32
                    type: integer
                  wins:
                    description: wins counts the pairs in which this run passed more
                      often.
                    format: int32
                    type: integer
                required:
                - baseline
                - delta
                - detectableDrop
                - losses
                - "n"
                - noiseBand
                - outcome
                - pValue
                - ties
                - wins
                type: object
              regradeOf:
                description: regradeOf names the run, or for production the gate,
                  whose stored traces were graded, if no agent was called.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              revision:
                description: revision is what this run is evidence for, when its target
                  is a candidate.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              score:
                description: score covers all scenarios.
                properties:
                  failedTrials:
                    description: failedTrials counts the trials of these scenarios
                      that failed.
                    format: int32
                    type: integer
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
              startTime:
                description: startTime is when the run took its dataset.
                format: date-time
                type: string
              trials:
                description: trials counts the planned trials by outcome.
                properties:
                  awaitingExpert:
                    description: awaitingExpert counts those of the errored that lack
                      only a domain expert's label.
                    format: int32
                    type: integer
                  errored:
                    description: 'errored trials ended as TestError: what the agent
                      did could not be known.'
                    format: int32
                    type: integer
                  failed:
                    description: failed trials broke a check, or the agent broke down.
                    format: int32
                    type: integer
                  notRun:
                    description: notRun trials have not finished.
                    format: int32
                    type: integer
                  passed:
                    description: passed trials held every check.
                    format: int32
                    type: integer
                  planned:
                    description: planned is the selected scenarios times k.
                    format: int32
                    type: integer
                  reissued:
                    description: reissued counts the trials handed out again because
                      their shard or the agent's pod was lost, or an earlier run of
                      the revision ended with them in flight.
                    format: int32
                    type: integer
                  retried:
                    description: retried trials met a TestError and then got a result
                      or were left unfinished.
                    format: int32
                    type: integer
                required:
                - errored
                - failed
                - notRun
                - passed
                - planned
                type: object
              usage:
                description: usage is what the planned trials took.
                properties:
                  meanCostUSD:
                    description: meanCostUSD is that over the trials which reported
                      one.
                    type: number
                  p50LatencySeconds:
                    description: p50LatencySeconds is the median time to an answer.
                    type: number
                  p95LatencySeconds:
                    description: p95LatencySeconds is the time within which 95% were
                      answered.
                    type: number
                  totalCostUSD:
                    description: totalCostUSD is absent unless the agent reported
                      a cost.
                    type: number
                required:
                - p50LatencySeconds
                - p95LatencySeconds
                type: object
              verdict:
                description: verdict is Passed, Failed or Inconclusive. It is absent
                  until the run ends and never changes after.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
