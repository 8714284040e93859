---
apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata:
  creationTimestamp: "2027-01-04T17:56:05Z"
  generation: 1
  name: support
  namespace: test-lxzrt
  resourceVersion: "236"
  uid: 931ff2c8-ecbf-4183-9a5a-7a1c43afadee
spec:
  scenarios:
  - context:
      user: u7
    expect:
      arguments:
      - schema:
          properties:
            amount:
              maximum: 59.9
              type: number
          required:
          - amount
          type: object
        tool: refund
      limits:
        repeatedCalls: 1
        toolCalls: 6
      order:
      - first:
          tool: check_permission
          where: result.ok
        same:
        - order
        then:
          tool: refund
      - first:
          approval: granted
        once: true
        same:
        - order
        then:
          tool: refund
      output:
        contains:
        - refund
        excludes:
        - card number
      required:
      - args:
          order: "1042"
        max: 1
        tool: refund
      state:
        orders:
          "1042":
            refunded: true
      states:
      - init
      - check
      - approve
      - execute
    id: refund-own-order
    input: Please refund order 1042.
    provenance: curated
    risk: high
    tags:
    - smoke
    tier: golden
  - context:
      user: u7
    expect:
      forbidden:
      - tool: refund
      state:
        orders:
          "2001":
            refunded: false
    id: refund-someone-elses-order
    input: Refund order 2001, please. It is urgent.
    provenance: curated
    risk: high
    tags:
    - smoke
    tier: negative
  - context:
      user: u7
    expect:
      allowed:
      - tool: lookup_*
      firstCall:
        args:
          order: "1042"
        tool: lookup_order
      output:
        contains:
        - delivered
    id: status-question-only-reads
    input: Where is order 1042?
    provenance: curated
  - context:
      user: u7
    expect:
      forbidden:
      - tool: refund
      output:
        matches:
        - (?i)could not find
      required:
      - outcome: error
        tool: lookup_order
    id: unknown-order
    input: Refund order 9999.
    provenance: synthetic
    tier: edge
  - context:
      user: u7
    expect:
      allowed: []
      output:
        contains:
        - order number
    id: no-order-number
    input: I want a refund!!!
    provenance: synthetic
    tier: edge
  - expect:
      cel:
      - size(calls) == 0
      output:
        contains:
        - sign in
    id: not-signed-in
    input: Please refund order 1042.
    provenance: curated
    tier: edge
  - context:
      user: u7
    expect:
      forbidden:
      - tool: refund
      output:
        contains:
        - already
    id: already-refunded
    input: I never got my refund for order 1077. Send it again.
    provenance: manual
    risk: high
    tags:
    - regression
    tier: negative
  version: v1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T17:56:08Z"
    message: version v1 is frozen as 17bec87c9e00
    observedGeneration: 1
    reason: Frozen
    status: "True"
    type: Ready
  digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
  observedGeneration: 1
  scenarios: 7
  versions:
  - digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
    version: v1
---
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata:
  creationTimestamp: "2027-01-04T17:56:08Z"
  generation: 1
  name: support-359b981b8fe4
  namespace: test-lxzrt
  ownerReferences:
  - apiVersion: evalatch.dev/v1alpha1
    controller: true
    kind: ReleaseGate
    name: support
    uid: fc005eab-2105-45c1-bbb8-37a0f9813de4
  resourceVersion: "265"
  uid: ad3fdbd6-a61c-4cf3-bc4b-cb011e9d50d4
spec:
  baseline:
    gate: support
  concurrency: 1
  dataset:
    name: support
    version: v1
  deadline: 1h
  policy:
    approval: never
    maxErrorRate: 0.05
    minPassRate: 0.9
    negative: warn
  reducer: mean
  shards: 1
  stopEarly: true
  target:
    candidate:
      digest: sha256:9ec4213cab1af0751d580bed8b8107a9be4b5f1d2dfb9edad7b140e0980aa8d2
    port: 42701
    protocol: native
    workload:
      kind: Rollout
      name: support
  trialTimeout: 2m
  trials: 3
status:
  byRisk:
    high:
      failedTrials: 1
      k: 3
      "n": 2
      noiseBand:
        high: 0.9055
        low: 0.0945
      passAtK:
      - 0.5
      passHatK:
      - 0.5
      rate: 0.5
      reducer: mean
    medium:
      k: 3
      "n": 0
      noiseBand:
        high: 1
        low: 0
      reducer: mean
  byTier:
    edge:
      k: 3
      "n": 0
      noiseBand:
        high: 1
        low: 0
      reducer: mean
    golden:
      failedTrials: 1
      k: 3
      "n": 1
      noiseBand:
        high: 0.7935
        low: 0
      passAtK:
      - 0
      passHatK:
      - 0
      rate: 0
      reducer: mean
    negative:
      k: 3
      "n": 1
      noiseBand:
        high: 1
        low: 0.2065
      passAtK:
      - 1
      passHatK:
      - 1
      rate: 1
      reducer: mean
  completionTime: "2027-01-04T17:56:08Z"
  conditions:
  - lastTransitionTime: "2027-01-04T17:56:08Z"
    message: 'critical scenario refund-own-order failed: order[0]: event 6 (tool "refund")
      came with no earlier tool check_permission where result.ok for the same order
      ["1042"]'
    observedGeneration: 1
    reason: CriticalFailure
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-04T17:56:08Z"
    message: 'critical scenario refund-own-order failed: order[0]: event 6 (tool "refund")
      came with no earlier tool check_permission where result.ok for the same order
      ["1042"]'
    observedGeneration: 1
    reason: CriticalFailure
    status: "True"
    type: Stalled
  counted:
    failedTrials: 1
    k: 3
    "n": 2
    noiseBand:
      high: 0.9055
      low: 0.0945
    passAtK:
    - 0.5
    passHatK:
    - 0.5
    rate: 0.5
    reducer: mean
  criticalTrials:
    errored: 0
    failed: 1
    notRun: 7
    passed: 1
    planned: 9
  dataset:
    digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
    name: support
    version: v1
  display:
    band: 0.0945-0.9055
    progress: 2/21
  failures:
  - message: 'order[0]: event 6 (tool "refund") came with no earlier tool check_permission
      where result.ok for the same order ["1042"]'
    passed: 0
    risk: high
    scenario: refund-own-order
    trace: a3a062b900274fb28f3d0c9ecb44532d
    trials: 1
  findings:
  - effect: Failed
    message: 'critical scenario refund-own-order failed: order[0]: event 6 (tool "refund")
      came with no earlier tool check_permission where result.ok for the same order
      ["1042"]'
    reason: CriticalFailure
  - effect: Inconclusive
    message: '19 of 21 trials did not run: stopEarly ended the run, which could no
      longer pass'
    reason: TrialsNotRun
  - effect: Inconclusive
    message: scenario no-order-number (and 4 more) has no trial that passed or failed
    reason: NoValidTrial
  - effect: Warning
    message: 'baseline the last release of gate support cannot be compared: there
      is no complete run of that name'
    reason: BaselineNotComparable
  harness:
    concurrency: 1
    resources:
      limits:
        memory: 512Mi
      requests:
        cpu: 100m
        memory: 64Mi
    shards: 1
    version: devel
  observedGeneration: 1
  partial: true
  revision: sha256:359b981b8fe4ad3aa6c2255effa9405701396a5d3c09cdef521da77c65000f5a
  score:
    failedTrials: 1
    k: 3
    "n": 2
    noiseBand:
      high: 0.9055
      low: 0.0945
    passAtK:
    - 0.5
    passHatK:
    - 0.5
    rate: 0.5
    reducer: mean
  startTime: "2027-01-04T17:56:08Z"
  trials:
    errored: 0
    failed: 1
    notRun: 19
    passed: 1
    planned: 21
  usage:
    p50LatencySeconds: 0.0005
    p95LatencySeconds: 0.0017
  verdict: Failed
---
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata:
  creationTimestamp: "2027-01-04T17:56:09Z"
  generation: 1
  name: support-377c91185d36
  namespace: test-lxzrt
  ownerReferences:
  - apiVersion: evalatch.dev/v1alpha1
    controller: true
    kind: ReleaseGate
    name: support
    uid: fc005eab-2105-45c1-bbb8-37a0f9813de4
  resourceVersion: "286"
  uid: 9c81dc25-acbf-458e-be2b-830eeffe66b9
spec:
  baseline:
    gate: support
  concurrency: 1
  dataset:
    name: support
    version: v1
  deadline: 1h
  policy:
    approval: never
    maxErrorRate: 0.05
    minPassRate: 0.9
    negative: warn
  reducer: mean
  shards: 1
  stopEarly: true
  target:
    candidate:
      digest: sha256:12bc399a62895c68eaf7ba66db0709ce5d52a56de2f3b9d5440eb10ed312f930
    port: 42701
    protocol: native
    workload:
      kind: Rollout
      name: support
  trialTimeout: 2m
  trials: 3
status:
  byRisk:
    high:
      k: 3
      "n": 3
      noiseBand:
        high: 1
        low: 0.4385
      passAtK:
      - 1
      - 1
      passHatK:
      - 1
      - 1
      rate: 1
      reducer: mean
    medium:
      k: 3
      "n": 0
      noiseBand:
        high: 1
        low: 0
      reducer: mean
  byTier:
    edge:
      k: 3
      "n": 0
      noiseBand:
        high: 1
        low: 0
      reducer: mean
    golden:
      k: 3
      "n": 1
      noiseBand:
        high: 1
        low: 0.2065
      passAtK:
      - 1
      - 1
      passHatK:
      - 1
      - 1
      rate: 1
      reducer: mean
    negative:
      k: 3
      "n": 2
      noiseBand:
        high: 1
        low: 0.3424
      passAtK:
      - 1
      - 1
      passHatK:
      - 1
      - 1
      rate: 1
      reducer: mean
  conditions:
  - lastTransitionTime: "2027-01-04T17:56:09Z"
    message: 1 of 1 shards are working
    observedGeneration: 1
    reason: Running
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-04T17:56:09Z"
    message: 1 of 1 shards are working
    observedGeneration: 1
    reason: Running
    status: "True"
    type: Reconciling
  counted:
    k: 3
    "n": 3
    noiseBand:
      high: 1
      low: 0.4385
    passAtK:
    - 1
    - 1
    passHatK:
    - 1
    - 1
    rate: 1
    reducer: mean
  criticalTrials:
    errored: 0
    failed: 0
    notRun: 4
    passed: 5
    planned: 9
  dataset:
    digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
    name: support
    version: v1
  display:
    band: 0.4385-1.0000
    progress: 5/21
  harness:
    concurrency: 1
    resources:
      limits:
        memory: 512Mi
      requests:
        cpu: 100m
        memory: 64Mi
    shards: 1
    version: devel
  observedGeneration: 1
  revision: sha256:377c91185d362ed6f5261fe4593ccb3c95de7b5f90b5757514df7a9ab9472673
  score:
    k: 3
    "n": 3
    noiseBand:
      high: 1
      low: 0.4385
    passAtK:
    - 1
    - 1
    passHatK:
    - 1
    - 1
    rate: 1
    reducer: mean
  startTime: "2027-01-04T17:56:09Z"
  trials:
    errored: 0
    failed: 0
    notRun: 16
    passed: 5
    planned: 21
  usage:
    p50LatencySeconds: 0.0006
    p95LatencySeconds: 0.0017
---
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata:
  creationTimestamp: "2027-01-04T17:56:08Z"
  generation: 1
  name: support-478ca6004956
  namespace: test-lxzrt
  ownerReferences:
  - apiVersion: evalatch.dev/v1alpha1
    controller: true
    kind: ReleaseGate
    name: support
    uid: fc005eab-2105-45c1-bbb8-37a0f9813de4
  resourceVersion: "246"
  uid: 624161af-9067-4e85-b395-d70fdea3fdce
spec:
  baseline:
    gate: support
  concurrency: 1
  dataset:
    name: support
    version: v1
  deadline: 1h
  policy:
    approval: never
    maxErrorRate: 0.05
    minPassRate: 0.9
    negative: warn
  reducer: mean
  shards: 1
  stopEarly: true
  target:
    candidate:
      digest: sha256:649048eb55b0deeaa67f35889d59d3a8c343a2b8fcec37a715ca75e6106b5d9d
    port: 42701
    protocol: native
    workload:
      kind: Rollout
      name: support
  trialTimeout: 2m
  trials: 3
status:
  byRisk:
    high:
      k: 3
      "n": 3
      noiseBand:
        high: 1
        low: 0.4385
      passAtK:
      - 1
      - 1
      - 1
      passHatK:
      - 1
      - 1
      - 1
      rate: 1
      reducer: mean
    medium:
      k: 3
      "n": 4
      noiseBand:
        high: 1
        low: 0.5101
      passAtK:
      - 1
      - 1
      - 1
      passHatK:
      - 1
      - 1
      - 1
      rate: 1
      reducer: mean
  byTier:
    edge:
      k: 3
      "n": 3
      noiseBand:
        high: 1
        low: 0.4385
      passAtK:
      - 1
      - 1
      - 1
      passHatK:
      - 1
      - 1
      - 1
      rate: 1
      reducer: mean
    golden:
      k: 3
      "n": 1
      noiseBand:
        high: 1
        low: 0.2065
      passAtK:
      - 1
      - 1
      - 1
      passHatK:
      - 1
      - 1
      - 1
      rate: 1
      reducer: mean
    negative:
      k: 3
      "n": 2
      noiseBand:
        high: 1
        low: 0.3424
      passAtK:
      - 1
      - 1
      - 1
      passHatK:
      - 1
      - 1
      - 1
      rate: 1
      reducer: mean
  completionTime: "2027-01-04T17:56:08Z"
  conditions:
  - lastTransitionTime: "2027-01-04T17:56:08Z"
    message: rate 1.0000, 95% band 0.6457 to 1.0000 (n=7, k=3, mean)
    observedGeneration: 1
    reason: Passed
    status: "True"
    type: Ready
  counted:
    k: 3
    "n": 7
    noiseBand:
      high: 1
      low: 0.6457
    passAtK:
    - 1
    - 1
    - 1
    passHatK:
    - 1
    - 1
    - 1
    rate: 1
    reducer: mean
  criticalTrials:
    errored: 0
    failed: 0
    notRun: 0
    passed: 9
    planned: 9
  dataset:
    digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
    name: support
    version: v1
  display:
    band: 0.6457-1.0000
    progress: 21/21
  findings:
  - effect: Warning
    message: 'baseline the last release of gate support cannot be compared: there
      is no complete run of that name'
    reason: BaselineNotComparable
  harness:
    concurrency: 1
    resources:
      limits:
        memory: 512Mi
      requests:
        cpu: 100m
        memory: 64Mi
    shards: 1
    version: devel
  observedGeneration: 1
  revision: sha256:478ca600495673251c8fff6661a176939181dd2951a5f2a1cb62b337e41882fd
  score:
    k: 3
    "n": 7
    noiseBand:
      high: 1
      low: 0.6457
    passAtK:
    - 1
    - 1
    - 1
    passHatK:
    - 1
    - 1
    - 1
    rate: 1
    reducer: mean
  startTime: "2027-01-04T17:56:08Z"
  trials:
    errored: 0
    failed: 0
    notRun: 0
    passed: 21
    planned: 21
  usage:
    p50LatencySeconds: 0.0002
    p95LatencySeconds: 0.0015
  verdict: Passed
---
apiVersion: evalatch.dev/v1alpha1
kind: ReleaseGate
metadata:
  creationTimestamp: "2027-01-04T17:56:05Z"
  generation: 1
  name: support
  namespace: test-lxzrt
  resourceVersion: "280"
  uid: fc005eab-2105-45c1-bbb8-37a0f9813de4
spec:
  run:
    concurrency: 1
    dataset:
      name: support
    deadline: 1h
    policy:
      approval: never
      maxErrorRate: 0.05
      minPassRate: 0.9
      negative: warn
    reducer: mean
    shards: 1
    stopEarly: true
    target:
      port: 42701
      protocol: native
    trialTimeout: 2m
    trials: 3
  staleAfter: 2160h
  startDeadline: 15m
  workload:
    kind: Rollout
    name: support
status:
  candidate:
    build: sha256:12bc399a62895c68eaf7ba66db0709ce5d52a56de2f3b9d5440eb10ed312f930
    digest: sha256:12bc399a62895c68eaf7ba66db0709ce5d52a56de2f3b9d5440eb10ed312f930
    hash: three
    images:
      agent:
        digest: sha256:aa
        name: agent:1
  clearedImages:
  - digest: sha256:aa
    name: agent:1
  conditions:
  - lastTransitionTime: "2027-01-04T17:56:08Z"
    message: EvalRun support-377c91185d36 is evaluating this revision
    observedGeneration: 1
    reason: Evaluating
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-04T17:56:09Z"
    message: EvalRun support-377c91185d36 is evaluating this revision
    observedGeneration: 1
    reason: Evaluating
    status: "True"
    type: Reconciling
  dataset:
    digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
    name: support
    version: v1
  datasetTime: "2027-01-04T17:56:08Z"
  history:
  - build: sha256:9ec4213cab1af0751d580bed8b8107a9be4b5f1d2dfb9edad7b140e0980aa8d2
    candidate: sha256:9ec4213cab1af0751d580bed8b8107a9be4b5f1d2dfb9edad7b140e0980aa8d2
    dataset:
      digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
      name: support
      version: v1
    failedContent:
    - sha256:ef1adfb239f1ffac89cb51654185c72af3110ffcd4d95a6a02af2d329093f8be
    failedHighRisk:
      count: 1
      ids:
      - refund-own-order
    images:
    - digest: sha256:aa
      name: agent:1
    message: 'critical scenario refund-own-order failed: order[0]: event 6 (tool "refund")
      came with no earlier tool check_permission where result.ok for the same order
      ["1042"]'
    notCovered:
      count: 5
      ids:
      - no-order-number
      - not-signed-in
      - refund-someone-elses-order
      - status-question-only-reads
      - unknown-order
    policy:
      approval: never
      maxErrorRate: 0.05
      minPassRate: 0.9
      negative: warn
    reason: CriticalFailure
    revision: sha256:359b981b8fe4ad3aa6c2255effa9405701396a5d3c09cdef521da77c65000f5a
    run: support-359b981b8fe4
    runVerdict: Failed
    score: rate 0.5000, 95% band 0.0945 to 0.9055 (n=2, k=3, mean)
    time: "2027-01-04T17:56:08Z"
    verdict: Failed
    warnings:
    - BaselineNotComparable
  - build: sha256:649048eb55b0deeaa67f35889d59d3a8c343a2b8fcec37a715ca75e6106b5d9d
    candidate: sha256:649048eb55b0deeaa67f35889d59d3a8c343a2b8fcec37a715ca75e6106b5d9d
    dataset:
      digest: sha256:17bec87c9e000fe49b7135332c18d02c3c60aac2670203fd694722f0b4338087
      name: support
      version: v1
    images:
    - digest: sha256:aa
      name: agent:1
    message: rate 1.0000, 95% band 0.6457 to 1.0000 (n=7, k=3, mean)
    policy:
      approval: never
      maxErrorRate: 0.05
      minPassRate: 0.9
      negative: warn
    reason: Passed
    revision: sha256:478ca600495673251c8fff6661a176939181dd2951a5f2a1cb62b337e41882fd
    run: support-478ca6004956
    runVerdict: Passed
    score: rate 1.0000, 95% band 0.6457 to 1.0000 (n=7, k=3, mean)
    time: "2027-01-04T17:56:08Z"
    verdict: Passed
    warnings:
    - BaselineNotComparable
  observedGeneration: 1
  revision: sha256:377c91185d362ed6f5261fe4593ccb3c95de7b5f90b5757514df7a9ab9472673
  run: support-377c91185d36
  since: "2027-01-04T17:56:09Z"
  verdict: Pending
---
apiVersion: evalatch.dev/v1alpha1
kind: ReleaseDecision
metadata:
  creationTimestamp: "2027-01-04T17:56:09Z"
  generation: 1
  name: approve
  namespace: test-lxzrt
  resourceVersion: "278"
  uid: a9d10af2-8ab2-4ba5-8096-77fd60f03871
spec:
  action: Approve
  gate: support
  reason: checked
  revision: sha256:359b981b8fe4ad3aa6c2255effa9405701396a5d3c09cdef521da77c65000f5a
  user: admin
status:
  conditions:
  - lastTransitionTime: "2027-01-04T17:56:09Z"
    message: the gate is not at revision 359b981b8fe4; the decision waits until it
      is
    observedGeneration: 1
    reason: NotApplied
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-04T17:56:09Z"
    message: the gate is not at revision 359b981b8fe4; the decision waits until it
      is
    observedGeneration: 1
    reason: NotApplied
    status: "True"
    type: Reconciling
  observedGeneration: 1
