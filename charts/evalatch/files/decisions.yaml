# A release record names who decided, so nobody may decide in another's name. The spec is immutable after that.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: evalatch-decisions
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [evalatch.dev]
      apiVersions: ["*"]
      resources: [releasedecisions]
      operations: [CREATE]
  validations:
  - expression: object.spec.user == request.userInfo.username
    messageExpression: "'spec.user must be ' + request.userInfo.username + ', who is making this request'"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: evalatch-decisions
spec:
  policyName: evalatch-decisions
  validationActions: [Deny]
