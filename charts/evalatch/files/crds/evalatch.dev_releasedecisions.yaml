---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releasedecisions.evalatch.dev
spec:
  group: evalatch.dev
  names:
    categories:
    - evalatch
    kind: ReleaseDecision
    listKind: ReleaseDecisionList
    plural: releasedecisions
    singular: releasedecision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.gate
      name: Gate
      type: string
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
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
        description: ReleaseDecision is a person's act on a gate.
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
            description: ReleaseDecisionSpec is what a person decided about one revision
              of a gate.
            properties:
              action:
                description: |-
                  action is Approve for a gate that needs approval, Retry to run the trials without a result
                  again, or Override to release the revision whatever its verdict.
                enum:
                - Approve
                - Retry
                - Override
                type: string
              gate:
                description: gate names a ReleaseGate in the same namespace.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              reason:
                description: reason goes on record.
                maxLength: 500
                minLength: 1
                type: string
              revision:
                description: revision is that gate's status.revision. The decision
                  holds for no other.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              user:
                description: user is who decided. An admission policy holds it to
                  the authenticated user.
                maxLength: 320
                minLength: 1
                type: string
            required:
            - action
            - gate
            - reason
            - revision
            - user
            type: object
            x-kubernetes-validations:
            - message: a ReleaseDecision is immutable; create another
              rule: self == oldSelf
          status:
            default:
              observedGeneration: -1
            description: ReleaseDecisionStatus says whether the decision has had an
              effect.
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
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; -1 until the operator has seen the object.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
