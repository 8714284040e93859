# The operator cannot tell who wrote an object, so the API server keeps runs and gates from giving their author more than they have.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: evalatch-authors
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    # A run's spec is immutable.
    - {apiGroups: [evalatch.dev], apiVersions: ["*"], resources: [evalruns], operations: [CREATE]}
    - {apiGroups: [evalatch.dev], apiVersions: ["*"], resources: [releasegates], operations: [CREATE, UPDATE]}
  variables:
  - name: writesVerdicts
    expression: >-
      authorizer.group('evalatch.dev').resource('evalruns').subresource('status').namespace(request.namespace).check('patch').allowed()
  - name: getsTraces
    expression: authorizer.group('evalatch.dev').resource('traces').namespace(request.namespace).check('get').allowed()
  - name: actsAsReader
    expression: >-
      authorizer.group('').resource('serviceaccounts').subresource('token').namespace(request.namespace).name('evalatch-reader').check('create').allowed()
  # The new object's value, then on an update the old one's.
  - name: onlineJudging
    expression: >-
      (oldObject == null ? [dyn(object)] : [dyn(object), dyn(oldObject)]).map(o,
        has(o.spec.production) && has(o.spec.run.judge) ? [o.spec.production, o.spec.run.judge] : [])
  validations:
  - expression: >-
      !(object.spec.?target.?candidate.hasValue() || object.spec.?target.?regrade.?gate.hasValue()) || variables.writesVerdicts
    message: only a ReleaseGate sets target.candidate and target.regrade.gate; leave them out
    reason: Forbidden
  - expression: >-
      !object.spec.?target.?regrade.?run.hasValue() || variables.getsTraces || variables.actsAsReader
    message: a regrade shows stored traces to its judge and its checks, which takes the right to read them; ask for the role evalatch-reader
    reason: Forbidden
  - expression: >-
      size(variables.onlineJudging[0]) == 0 || (oldObject != null && variables.onlineJudging[0] == variables.onlineJudging[1]) ||
      variables.getsTraces || variables.actsAsReader
    message: run.judge is shown production traces, so setting it or spec.production takes the right to read them; ask for the role evalatch-reader
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: evalatch-authors
spec:
  policyName: evalatch-authors
  validationActions: [Deny]
