---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: evaldatasets.evalatch.dev
spec:
  group: evalatch.dev
  names:
    categories:
    - evalatch
    kind: EvalDataset
    listKind: EvalDatasetList
    plural: evaldatasets
    singular: evaldataset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.scenarios
      name: Scenarios
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="ReleaseReady")].status
      name: Release Ready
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
        description: EvalDataset is a versioned set of scenarios.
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
            description: EvalDatasetSpec lists scenarios and may freeze them under
              a version.
            properties:
              defaults:
                description: |-
                  defaults are written once for all scenarios: checks under expect, which are added to each
                  scenario's own, and context, initialState, setup, teardown and probes, for those that have none.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rubrics:
                description: rubrics are for scenarios to name under expect.rubrics.
                  They are frozen with the scenarios.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              scenarios:
                description: |-
                  scenarios each have an id, an input and checks under expect (required, forbidden, allowed, order,
                  arguments, firstCall, states, output, state, limits, cel, rubrics), and optionally a risk, tier, provenance,
                  tags, context, reference and counterexamples. The API server keeps them as written, since a misspelt check that it pruned would
                  pass for ever; the operator reads them strictly and reports what it refuses as Stalled.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 100000
                type: array
                x-kubernetes-list-type: atomic
              sources:
                description: sources hold further scenarios.
                items:
                  description: Source is a place that holds scenarios.
                  properties:
                    configMap:
                      description: |-
                        configMap holds scenario files: JSON Lines or JSON under a key that ends in .jsonl, .ndjson
                        or .json, YAML under any other.
                      properties:
                        key:
                          description: key is the one file to read. Without it every
                            key is read.
                          maxLength: 253
                          type: string
                        name:
                          description: name of the ConfigMap.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    flux:
                      description: flux is a file or a folder in a Flux source.
                      properties:
                        kind:
                          description: kind of the source.
                          enum:
                          - GitRepository
                          - OCIRepository
                          - Bucket
                          type: string
                        name:
                          description: name of the source.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        path:
                          description: |-
                            path leads from the source's root to a file, or to a folder. Of a folder and those below it,
                            the files that end in .yaml, .yml, .json, .jsonl or .ndjson are read.
                          maxLength: 1024
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must not go up with ..; write it from the source's
                              root
                            rule: '!(''/'' + self + ''/'').contains(''/../'')'
                      required:
                      - kind
                      - name
                      - path
                      type: object
                    pushed:
                      description: pushed is what evalatch dataset push uploaded to
                        this namespace.
                      properties:
                        digest:
                          description: digest is the one that evalatch dataset push
                            printed.
                          maxLength: 71
                          pattern: ^sha256:[0-9a-f]{64}$
                          type: string
                      required:
                      - digest
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of configMap, flux and pushed
                    rule: '(has(self.configMap) ? 1 : 0) + (has(self.flux) ? 1 : 0)
                      + (has(self.pushed) ? 1 : 0) == 1'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              tools:
                description: |-
                  tools are the tools of every scenario: each has a name, and optionally a class, a description,
                  an inputSchema and the replies that make it a mock. A scenario's own tool of the same name replaces it.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              version:
                description: |-
                  version freezes the scenarios under this name: to change them, name a new version.
                  Without it the dataset is a draft, which can be run but which gates refuse.
                maxLength: 63
                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.+]*$
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: EvalDatasetStatus describes the dataset as it stands.
            properties:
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
              digest:
                description: digest identifies the content, whatever its order and
                  formatting.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; -1 until the operator has seen the object.
                format: int64
                type: integer
              proof:
                description: proof is how far the checks are known to accept good
                  work and reject bad work.
                properties:
                  awaitingJudge:
                    description: awaitingJudge counts the counterexamples that pass
                      every code check, and that only a judge can reject.
                    format: int32
                    type: integer
                  caught:
                    description: caught is how many broke the check that they were
                      made for.
                    format: int32
                    type: integer
                  checks:
                    description: checks counts the code checks of all scenarios.
                    format: int32
                    type: integer
                  counterexamples:
                    description: counterexamples is how many there are in all.
                    format: int32
                    type: integer
                  faults:
                    description: faults are the same counts by kind of fault.
                    items:
                      description: FaultsOfKind counts the faults of one kind.
                      properties:
                        caught:
                          description: caught is how many broke the check that they
                            were made for.
                          format: int32
                          type: integer
                        kind:
                          description: kind says what was done to the references.
                          type: string
                        planted:
                          description: planted is how many faults could be made.
                          format: int32
                          type: integer
                      required:
                      - caught
                      - kind
                      - planted
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  findings:
                    description: findings are what to mend, one for each reason, the
                      gravest first.
                    items:
                      description: DatasetFinding is all the cases of one weakness.
                      properties:
                        count:
                          description: count is how many cases there are.
                          format: int32
                          type: integer
                        effect:
                          description: effect is Failed for an example that contradicts
                            its checks, and otherwise Warning.
                          type: string
                        examples:
                          description: examples are the first cases.
                          items:
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: message says what is wrong and how to mend
                            it.
                          type: string
                        reason:
                          description: reason names the weakness.
                          type: string
                      required:
                      - count
                      - effect
                      - message
                      - reason
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  planted:
                    description: planted is how many faults could be made.
                    format: int32
                    type: integer
                  proven:
                    description: proven counts those that hold on a reference, have
                      rejected a fault or a counterexample, and have missed no fault.
                    format: int32
                    type: integer
                  references:
                    description: references is how many scenarios have one.
                    format: int32
                    type: integer
                required:
                - caught
                - checks
                - counterexamples
                - planted
                - proven
                - references
                type: object
              scenarios:
                description: scenarios is how many there are.
                format: int32
                type: integer
              versions:
                description: versions are the latest frozen versions, oldest first.
                items:
                  description: FrozenVersion ties a version's name to its content.
                  properties:
                    digest:
                      description: digest identifies the content.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    version:
                      description: version is the name.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.+]*$
                      type: string
                  required:
                  - digest
                  - version
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
