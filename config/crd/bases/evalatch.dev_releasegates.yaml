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
              notifications:
                description: notifications are sent on a block and on a warning.
                items:
                  description: Notification is a webhook. The operator calls only
                    hosts that its administrator has allowed.
                  properties:
                    format:
                      description: format is json, the default, or slack.
                      enum:
                      - json
                      - slack
                      type: string
                    url:
                      description: url takes one POST for each notification. It may
                        not hold a user name or password.
                      maxLength: 2048
                      pattern: ^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$
                      type: string
                    urlSecret:
                      description: urlSecret holds a URL that is itself a credential,
                        as Slack's are.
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
                  type: object
                  x-kubernetes-validations:
                  - message: set url or urlSecret
                    rule: has(self.url) != has(self.urlSecret)
                maxItems: 5
                type: array
                x-kubernetes-list-type: atomic
              production:
                description: production grades the agent's production traces. It feeds
                  metrics and alerts, and never blocks.
                properties:
                  evaluators:
                    description: evaluators grade those traces as they arrive.
                    items:
                      description: Evaluator applies checks that need no reference
                        to production traces.
                      properties:
                        expect:
                          description: expect holds checks and rubrics, as in a scenario.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: name is that of its scores and series.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        sample:
                          description: sample is the share of those that is graded.
                            Defaults to all.
                          maximum: 1
                          minimum: 1e-06
                          type: number
                        where:
                          description: where keeps the traces of which it is true.
                            It sees what a cel check does, and context holds service,
                            version, feature, feedback and thread.
                          maxLength: 8192
                          minLength: 1
                          type: string
                      required:
                      - expect
                      - name
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  judgeEvery:
                    description: judgeEvery is how often the traces that wait for
                      the judge of run are given to it. Defaults to 10m.
                    maxLength: 40
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: self.matches('[1-9]')
                  services:
                    description: services are the agent's values of service.name.
                      Defaults to the name of the workload, or else of the gate.
                    items:
                      maxLength: 200
                      type: string
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  tools:
                    description: tools give the classes that a permissions check needs,
                      as in a dataset.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 500
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              run:
                description: run is made once for each revision, always with every
                  high-risk scenario in it.
                properties:
                  baseline:
                    description: |-
                      baseline pins a run that each revision is compared with, besides the last one released,
                      so that many small drops do not add up unseen.
                    properties:
                      run:
                        description: run is the latest complete run of that name,
                          even if its EvalRun is gone.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - run
                    type: object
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
                  judge:
                    description: judge answers the scenarios' rubrics. Without it
                      a trial that needs one is a TestError.
                    properties:
                      api:
                        description: api is chat, the default, or responses.
                        enum:
                        - chat
                        - responses
                        type: string
                      calibration:
                        description: calibration is the bar that the judge must meet
                          against people's labels.
                        properties:
                          kappa:
                            description: kappa is the least agreement beyond chance.
                              Defaults to 0.6.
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
                            description: tnr is the least share of people's failures
                              that the judge fails. Defaults to 0.8.
                            maximum: 1
                            minimum: 0.5
                            type: number
                          tpr:
                            description: tpr is the least share of people's passes
                              that the judge passes. Defaults to 0.8.
                            maximum: 1
                            minimum: 0.5
                            type: number
                        type: object
                      concurrency:
                        description: concurrency is the most requests in flight over
                          all shards together. Defaults to 8, or to one for each shard
                          if that is more.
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
                      price:
                        description: price turns the judge's tokens into a cost.
                        properties:
                          cachedInput:
                            description: cachedInput is for the input tokens that
                              were read from a cache. Defaults to input.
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
                        description: samples is an odd number of answers of which
                          the majority decides. Defaults to 1.
                        format: int32
                        maximum: 9
                        minimum: 1
                        type: integer
                        x-kubernetes-validations:
                        - message: must be odd, so that there is a majority
                          rule: self in [1, 3, 5, 7, 9]
                      temperature:
                        description: 'temperature defaults to the provider''s. Use
                          that of production: a lower one hides flakiness.'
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
                        description: tls holds certificates in PEM. On a container
                          or a workload it also turns HTTPS on.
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
                      rule: '!has(self.api) || !has(self.protocol) || self.protocol
                        == ''openai'''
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
                        description: budget fails a run that is too costly or too
                          slow.
                        minProperties: 1
                        properties:
                          meanCostUSD:
                            description: meanCostUSD is the most that a trial may
                              cost on average, by the usage that the agent reports.
                            maximum: 1000000
                            minimum: 0
                            type: number
                          p95Latency:
                            description: p95Latency is the time within which 95% of
                              the trials must be answered.
                            maxLength: 40
                            pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                            type: string
                            x-kubernetes-validations:
                            - message: must be longer than zero
                              rule: self.matches('[1-9]')
                          totalCostUSD:
                            description: totalCostUSD is the most that the planned
                              trials may cost in all.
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
                  redact:
                    description: redact lists more to take out of traces and messages
                      before they are stored. On a gate it also covers production
                      traces.
                    properties:
                      fields:
                        description: 'fields are keys, at any depth, whose values
                          are replaced: there, and wherever else in the trace they
                          stand.'
                        items:
                          maxLength: 200
                          minLength: 1
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      patterns:
                        description: patterns are RE2 expressions whose matches are
                          replaced.
                        items:
                          maxLength: 1000
                          minLength: 1
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      rawEvalTraces:
                        description: rawEvalTraces stores the traces of trials as
                          they were. Messages, scores and production traces are redacted
                          all the same.
                        type: boolean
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
                      api:
                        description: 'api picks a form of the protocol: chat (the
                          default) or responses for openai, v1.0 (the default) or
                          v0.3 for a2a.'
                        enum:
                        - chat
                        - responses
                        - v1.0
                        - v0.3
                        type: string
                      container:
                        description: container runs the candidate as a sidecar of
                          each shard. Without it, trials go to the workload's own
                          pods.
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
                                          description: optional lets the container
                                            start without it.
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
                                          description: optional lets the container
                                            start without it.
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
                            description: envFrom makes variables of whole ConfigMaps
                              and Secrets.
                            items:
                              description: EnvFrom makes a variable of each key of
                                an object.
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
                                      description: optional lets the container start
                                        without it.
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
                                      description: optional lets the container start
                                        without it.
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
                              description: NameReference names an object in the same
                                namespace.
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
                            description: name says which container to copy. Defaults
                              to the only one, or the one that declares the target's
                              port.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          readinessProbe:
                            description: readinessProbe says when trials may start.
                              Defaults to a connection to the target's port.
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
                                description: httpGet must be answered with 200 to
                                  399.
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
                            description: readyTimeout is how long the agent may take
                              to get ready once its image is pulled. Defaults to 2m.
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
                            description: runAsUser is needed for an image whose user
                              is root or a name.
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
                            description: volumes are ConfigMaps, Secrets and empty
                              folders.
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
                                      description: items picks keys and gives them
                                        paths. Without it every key is a file of its
                                        name.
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
                                      description: optional lets the container start
                                        without the object.
                                      type: boolean
                                  required:
                                  - name
                                  type: object
                                emptyDir:
                                  description: emptyDir starts empty in each shard.
                                  properties:
                                    medium:
                                      description: medium is Memory, or absent for
                                        the node's disk.
                                      enum:
                                      - Memory
                                      type: string
                                    sizeLimit:
                                      description: sizeLimit is the most that it may
                                        hold.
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
                                      description: items picks keys and gives them
                                        paths. Without it every key is a file of its
                                        name.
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
                                      description: optional lets the container start
                                        without the object.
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
                            description: output gives the answer. It and the next
                              three see reply.
                            maxLength: 8192
                            minLength: 1
                            type: string
                          request:
                            description: request gives the JSON body. It sees input,
                              context, messages, sessionId, turn, approval, tools,
                              and previous, the last reply.
                            maxLength: 8192
                            minLength: 1
                            type: string
                          state:
                            description: state gives the end state.
                            maxLength: 8192
                            minLength: 1
                            type: string
                          usage:
                            description: usage gives inputTokens, outputTokens and
                              costUSD.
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
                        description: 'model is a target by itself: evalatch drives
                          its tool loop against the dataset''s mock tools.'
                        properties:
                          maxSteps:
                            description: maxSteps is how often the model may be asked
                              in one turn before the trial fails. Defaults to 20.
                            format: int32
                            maximum: 200
                            minimum: 1
                            type: integer
                          maxTokens:
                            description: maxTokens bounds each answer. Defaults to
                              the provider's, or to 4096 for anthropic.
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
                            description: 'temperature defaults to the provider''s.
                              Use that of production: a lower one hides flakiness.'
                            maximum: 2
                            minimum: 0
                            type: number
                          tools:
                            description: tools are offered to the model in place of
                              the dataset's descriptions and schemas. The dataset's
                              mocks still answer.
                            items:
                              description: ToolSchema is a tool as a model is told
                                of it.
                              properties:
                                description:
                                  description: description of the tool.
                                  maxLength: 16384
                                  type: string
                                inputSchema:
                                  description: inputSchema is a JSON Schema of its
                                    arguments.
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
                        - a2a
                        - openai
                        - anthropic
                        - custom
                        type: string
                      stream:
                        description: stream asks for the answer as server-sent events.
                        type: boolean
                      tenant:
                        description: tenant is sent to an A2A agent whose card names
                          one for its interface.
                        maxLength: 256
                        minLength: 1
                        type: string
                      tls:
                        description: tls holds certificates in PEM. On a container
                          or a workload it also turns HTTPS on.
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
                        description: trajectory takes the agent's actions from its
                          OpenTelemetry spans, and not from its reply.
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
                              description: 'SpanMapping makes an event of a span.
                                Its expressions see name, attributes, and parsed:
                                the attributes that hold JSON.'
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
                                  description: name gives the event's name. Defaults
                                    to the span's.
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
                            description: settle is how long no new span must come
                              before a trace that looks whole is taken as whole.
                            maxLength: 40
                            pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                            type: string
                            x-kubernetes-validations:
                            - message: must be longer than zero
                              rule: self.matches('[1-9]')
                          wait:
                            description: wait is how long after a reply its spans
                              may take to arrive. Defaults to 30s.
                            maxLength: 40
                            pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                            type: string
                            x-kubernetes-validations:
                            - message: must be longer than zero
                              rule: self.matches('[1-9]')
                        required:
                        - from
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set port, or else model by itself
                      rule: 'has(self.model) ? !has(self.container) && !has(self.port)
                        && !has(self.path) : has(self.port)'
                    - message: a model needs protocol openai or anthropic, and neither
                        modelName nor trajectory
                      rule: '!has(self.model) || (self.protocol in [''openai'', ''anthropic'']
                        && !has(self.modelName) && !has(self.trajectory))'
                    - message: 'custom goes with protocol: custom'
                      rule: has(self.custom) == (self.protocol == 'custom')
                    - message: api is chat or responses for openai, and v1.0 or v0.3
                        for a2a
                      rule: '!has(self.api) || (self.protocol == ''openai'' && self.api
                        in [''chat'', ''responses'']) || (self.protocol == ''a2a''
                        && self.api in [''v1.0'', ''v0.3''])'
                    - message: stream goes with protocol a2a, openai or anthropic
                      rule: '!has(self.stream) || !self.stream || self.protocol in
                        [''a2a'', ''openai'', ''anthropic'']'
                    - message: modelName goes with protocol openai or anthropic
                      rule: '!has(self.modelName) || self.protocol in [''openai'',
                        ''anthropic'']'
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
                x-kubernetes-validations:
                - message: judge.concurrency is shared out among the shards; make
                    it at least shards
                  rule: '!has(self.judge) || !has(self.judge.concurrency) || self.judge.concurrency
                    >= self.shards'
              schedule:
                description: schedule runs what is live again, to catch a model that
                  drifts. It warns and never blocks.
                properties:
                  cron:
                    description: cron has five fields or is a name such as @weekly.
                      It is in UTC unless it starts with CRON_TZ=ZONE.
                    maxLength: 200
                    minLength: 1
                    type: string
                  select:
                    description: select narrows the dataset. Without it every scenario
                      is run, whatever run.select says.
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
                  simulator:
                    description: simulator plays the simulated users, whose scenarios
                      a gate runs only on its schedule.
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
                      protocol:
                        description: protocol is openai, the default, or anthropic.
                        enum:
                        - openai
                        - anthropic
                        type: string
                      temperature:
                        description: 'temperature defaults to the provider''s. Use
                          that of production: a lower one hides flakiness.'
                        maximum: 2
                        minimum: 0
                        type: number
                      tls:
                        description: tls holds certificates in PEM. On a container
                          or a workload it also turns HTTPS on.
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
                required:
                - cron
                type: object
              staleAfter:
                default: 2160h
                description: staleAfter is the age at which the dataset's content
                  is flagged as stale.
                maxLength: 40
                pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: self.matches('[1-9]')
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
                description: |-
                  workload is what the gate holds. With run.target.container.image it is optional, and only
                  tells the gate what is live.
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
            required:
            - run
            type: object
            x-kubernetes-validations:
            - message: set workload, or run.target.container.image, or else run.target.model
                by itself
              rule: 'has(self.run.target.model) ? !has(self.workload) : has(self.workload)
                || (has(self.run.target.container) && has(self.run.target.container.image))'
          status:
            default:
              observedGeneration: -1
            description: ReleaseGateStatus is the gate's answer for the current revision.
            properties:
              bypasses:
                description: bypasses counts the candidates that went live without
                  having been cleared.
                format: int32
                type: integer
              candidate:
                description: candidate is what is being judged.
                properties:
                  build:
                    description: build covers what is deployed, and so not the subject.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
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
                      It is absent until the image digests are known.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  hash:
                    description: hash names the pod template; for a Rollout, as Argo
                      does.
                    type: string
                  images:
                    additionalProperties:
                      description: Image is an image as it was named and as it was
                        found.
                      properties:
                        digest:
                          description: digest is absent until a pod has shown what
                            a tag stands for.
                          type: string
                        name:
                          description: name is the reference as it was written.
                          type: string
                      required:
                      - name
                      type: object
                    description: images maps each container to its image.
                    maxProperties: 100
                    type: object
                required:
                - hash
                type: object
              clearedImages:
                description: clearedImages are those of the builds in history that
                  the gate opened for and that have not failed since. The admission
                  policy reads them.
                items:
                  description: Image is an image as it was named and as it was found.
                  properties:
                    digest:
                      description: digest is absent until a pod has shown what a tag
                        stands for.
                      type: string
                    name:
                      description: name is the reference as it was written.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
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
              datasetTime:
                description: datasetTime is when that content was first frozen.
                format: date-time
                type: string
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
                description: history holds the release records of the last 50 decisions,
                  newest first.
                items:
                  description: ReleaseRecord says what a gate decided about a revision,
                    and on what grounds.
                  properties:
                    build:
                      description: build of that candidate.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    candidate:
                      description: candidate in that revision.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    dataset:
                      description: dataset that it was judged on.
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
                    failedHighRisk:
                      description: failedHighRisk lists the high-risk scenarios that
                        failed.
                      properties:
                        count:
                          description: count is how many there are.
                          format: int32
                          type: integer
                        ids:
                          description: ids are the first ten of them in a status,
                            and all in the store.
                          items:
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - count
                      - ids
                      type: object
                    images:
                      description: images of that build.
                      items:
                        description: Image is an image as it was named and as it was
                          found.
                        properties:
                          digest:
                            description: digest is absent until a pod has shown what
                              a tag stands for.
                            type: string
                          name:
                            description: name is the reference as it was written.
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: message says it in words.
                      type: string
                    newScenarios:
                      description: newScenarios are new or changed since the dataset's
                        previous version.
                      properties:
                        count:
                          description: count is how many there are.
                          format: int32
                          type: integer
                        ids:
                          description: ids are the first ten of them in a status,
                            and all in the store.
                          items:
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - count
                      - ids
                      type: object
                    notCovered:
                      description: notCovered lists the dataset's scenarios that have
                        no trial which passed or failed.
                      properties:
                        count:
                          description: count is how many there are.
                          format: int32
                          type: integer
                        ids:
                          description: ids are the first ten of them in a status,
                            and all in the store.
                          items:
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - count
                      - ids
                      type: object
                    policy:
                      description: policy that it was judged by.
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
                          description: budget fails a run that is too costly or too
                            slow.
                          minProperties: 1
                          properties:
                            meanCostUSD:
                              description: meanCostUSD is the most that a trial may
                                cost on average, by the usage that the agent reports.
                              maximum: 1000000
                              minimum: 0
                              type: number
                            p95Latency:
                              description: p95Latency is the time within which 95%
                                of the trials must be answered.
                              maxLength: 40
                              pattern: ^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$
                              type: string
                              x-kubernetes-validations:
                              - message: must be longer than zero
                                rule: self.matches('[1-9]')
                            totalCostUSD:
                              description: totalCostUSD is the most that the planned
                                trials may cost in all.
                              maximum: 1000000
                              minimum: 0
                              type: number
                          type: object
                        lowerBound:
                          description: lowerBound asks that the noise band's lower
                            end, not the rate, clear minPassRate.
                          type: boolean
                        maxErrorRate:
                          default: 0.05
                          description: maxErrorRate is the share of trials that may
                            meet a TestError, retried ones included.
                          maximum: 1
                          minimum: 0
                          type: number
                        minPassRate:
                          default: 0.9
                          description: minPassRate is the least mean pass share of
                            the counted scenarios.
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
                    reason:
                      description: reason names the deciding rule, or is Approved
                        or Overridden.
                      type: string
                    revision:
                      description: revision that was decided.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    run:
                      description: run is the EvalRun that the decision rests on.
                      type: string
                    runVerdict:
                      description: runVerdict is what the evidence said, whatever
                        a person then decided.
                      type: string
                    score:
                      description: score words that run's rate, band, n and k.
                      type: string
                    subject:
                      description: subject holds the agent, model, prompt and tool-schema
                        versions.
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
                    time:
                      description: time of the decision.
                      format: date-time
                      type: string
                    user:
                      description: user approved or overrode it.
                      type: string
                    verdict:
                      description: verdict is the decision.
                      type: string
                    warnings:
                      description: warnings are the reasons of that run's warnings.
                      items:
                        description: Reason says in one word why a condition holds
                          or which rule a finding is about.
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - build
                  - candidate
                  - dataset
                  - message
                  - policy
                  - reason
                  - revision
                  - time
                  - verdict
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              historyCut:
                description: historyCut is true when details or the oldest records
                  were left out, to keep the status under 64 KiB. The store has them.
                type: boolean
              live:
                description: live is what serves users, as far as the gate can see.
                properties:
                  build:
                    description: build identifies it.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  bypassed:
                    description: bypassed says that it went live before that.
                    type: boolean
                  cleared:
                    description: cleared is false while the gate has not opened for
                      it.
                    type: boolean
                  run:
                    description: run is the one that it was released on.
                    type: string
                  since:
                    description: since is when the gate first saw it live.
                    format: date-time
                    type: string
                required:
                - build
                - cleared
                - since
                type: object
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
              schedule:
                description: schedule describes the scheduled runs.
                properties:
                  completionTime:
                    description: completionTime is when that one ended.
                    format: date-time
                    type: string
                  run:
                    description: run names the latest.
                    type: string
                  time:
                    description: time is when the last run was due, or the schedule
                      was first seen. The next is counted from it.
                    format: date-time
                    type: string
                  verdict:
                    description: verdict is that of the latest that has ended.
                    type: string
                required:
                - time
                type: object
              score:
                description: score is that run's score once it has ended.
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
              since:
                description: since is when the gate reached this verdict on this revision.
                format: date-time
                type: string
              verdict:
                description: verdict is Pending, Passed, Failed, Inconclusive or NeedsApproval.
                  Only Passed opens the gate.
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
