apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: evalatch
  namespace: evalatch-system
  labels: {app.kubernetes.io/name: evalatch}
spec:
  groups:
  # Each rule drops the labels of the operator's pod, so that a new pod makes no new alert.
  - name: evalatch
    rules:
    - alert: EvalatchHighRiskFailure
      # A gate counts its own, which outlast the EvalRun.
      expr: |
        max by (namespace, gate, origin) (label_replace(evalatch_gate_failed_high_risk_scenarios, "origin", "release", "", "")) > 0
        or
        max by (namespace, gate, dataset, origin) (evalatch_run_failed_trials_by_risk{risk="high", origin!="release"}) > 0
      labels: {severity: warning}
      annotations:
        summary: A high-risk scenario failed in {{ $labels.namespace }}/{{ or $labels.gate $labels.dataset }} ({{ $labels.origin }} run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchhighriskfailure
    - alert: EvalatchRegression
      # Not the delta, which is often below zero by chance.
      expr: max by (namespace, gate, dataset, origin) (evalatch_run_finding{reason=~"WorseThanBaseline|ScenarioRegressed"})
      labels: {severity: warning}
      annotations:
        summary: The agent is worse than its baseline in {{ $labels.namespace }}/{{ or $labels.gate $labels.dataset }} ({{ $labels.origin }} run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchregression
    - alert: EvalatchNegativeCaseBack
      expr: max by (namespace, gate, dataset, origin) (evalatch_run_finding{reason="NegativeScenarioFailed"})
      labels: {severity: warning}
      annotations:
        summary: A negative scenario failed in {{ $labels.namespace }}/{{ or $labels.gate $labels.dataset }} ({{ $labels.origin }} run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchnegativecaseback
    - alert: EvalatchTestErrorRate
      # The threshold is the run's own maxErrorRate.
      expr: |
        max by (namespace, gate, dataset, origin) (evalatch_run_test_error_ratio)
        and
        max by (namespace, gate, dataset, origin) (evalatch_run_finding{reason="TooManyTestErrors"})
      labels: {severity: warning}
      annotations:
        summary: "{{ $value | humanizePercentage }} of the trials met a TestError in {{ $labels.namespace }}/{{ or $labels.gate $labels.dataset }} ({{ $labels.origin }} run)"
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchtesterrorrate
    - alert: EvalatchDrift
      expr: max by (namespace, gate) (evalatch_gate_warning{condition="Drifted"}) == 1
      labels: {severity: critical}
      annotations:
        summary: What is live behind gate {{ $labels.namespace }}/{{ $labels.gate }} failed its scheduled run
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchdrift
    - alert: EvalatchBypass
      # The counter shows one that was over before the next scrape.
      expr: |
        max by (namespace, gate) (evalatch_gate_warning{condition="Bypassed"}) == 1
        or
        max by (namespace, gate) (increase(evalatch_gate_bypasses_total[1h])) > 0
      labels: {severity: critical}
      annotations:
        summary: A build went live that gate {{ $labels.namespace }}/{{ $labels.gate }} had not cleared
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchbypass
    - alert: EvalatchGateStuck
      # A gate that wakes from idling is still Pending, so the time for which it idled must not count.
      expr: |
        max by (namespace, gate, verdict) (evalatch_gate_verdict{verdict=~"Pending|Inconclusive|NeedsApproval"}) == 1
        and on (namespace, gate) (time() - evalatch_gate_verdict_timestamp_seconds > 2 * 3600)
        unless on (namespace, gate) (max_over_time(evalatch_gate_idle[2h]) == 1)
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: Gate {{ $labels.namespace }}/{{ $labels.gate }} has been {{ $labels.verdict }} for over two hours
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchgatestuck
    - alert: EvalatchDatasetStale
      expr: max by (namespace, gate) (evalatch_gate_warning{condition="DatasetStale"}) == 1
      labels: {severity: info}
      annotations:
        summary: The dataset of gate {{ $labels.namespace }}/{{ $labels.gate }} has not changed within staleAfter
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchdatasetstale
    - alert: EvalatchScheduleInvalid
      expr: max by (namespace, gate) (evalatch_gate_warning{condition="ScheduleInvalid"}) == 1
      labels: {severity: warning}
      annotations:
        summary: Gate {{ $labels.namespace }}/{{ $labels.gate }} makes no scheduled runs, so drift goes unseen
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchscheduleinvalid
    - alert: EvalatchStoreLost
      expr: max(evalatch_store_loss_timestamp_seconds) > 0 and time() - max(evalatch_store_loss_timestamp_seconds) < 24 * 3600
      labels: {severity: critical}
      annotations:
        summary: The operator's store has lost records
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchstorelost
    - alert: EvalatchOperatorDown
      # It holds for a failing target, a missing one and replicas of which none leads, whatever the job is called.
      expr: absent(evalatch_leader == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No evalatch operator that leads is being scraped; without one, no gate opens
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchoperatordown
  - name: evalatch-production
    rules:
    - alert: EvalatchProductionFailures
      expr: sum by (namespace, gate, evaluator) (increase(evalatch_production_evaluations_total{outcome="Fail"}[1h])) > 0
      labels: {severity: warning}
      annotations:
        summary: Online evaluator {{ $labels.evaluator }} of gate {{ $labels.namespace }}/{{ $labels.gate }} has failed production traces
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionfailures
    - alert: EvalatchProductionUngraded
      expr: |
        sum by (namespace, gate, evaluator) (increase(evalatch_production_evaluations_total{outcome="TestError"}[1h])) >= 10
        > sum by (namespace, gate, evaluator) (increase(evalatch_production_evaluations_total[1h])) / 2
      labels: {severity: warning}
      annotations:
        summary: Online evaluator {{ $labels.evaluator }} of gate {{ $labels.namespace }}/{{ $labels.gate }} cannot grade most traces
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionungraded
    - alert: EvalatchProductionStepsUp
      # The trends must outlast their window, so that no one trace or burst sets them off.
      expr: |
        sum by (namespace, gate) (increase(evalatch_production_steps_sum[1h])) / sum by (namespace, gate) (increase(evalatch_production_traces_total[1h]))
        > 0.25 + 1.5 * sum by (namespace, gate) (increase(evalatch_production_steps_sum[1d] offset 1h)) / sum by (namespace, gate) (increase(evalatch_production_traces_total[1d] offset 1h))
        and sum by (namespace, gate) (increase(evalatch_production_traces_total[1h])) >= 200
        and sum by (namespace, gate) (increase(evalatch_production_traces_total[1d] offset 1h)) >= 200
      for: 65m
      labels: {severity: warning}
      annotations:
        summary: The agent behind gate {{ $labels.namespace }}/{{ $labels.gate }} makes more tool calls than the day before
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionstepsup
    - alert: EvalatchProductionLatencyUp
      expr: |
        sum by (namespace, gate) (increase(evalatch_production_duration_seconds_sum[1h])) / sum by (namespace, gate) (increase(evalatch_production_traces_total[1h]))
        > 0.25 + 1.5 * sum by (namespace, gate) (increase(evalatch_production_duration_seconds_sum[1d] offset 1h)) / sum by (namespace, gate) (increase(evalatch_production_traces_total[1d] offset 1h))
        and sum by (namespace, gate) (increase(evalatch_production_traces_total[1h])) >= 200
        and sum by (namespace, gate) (increase(evalatch_production_traces_total[1d] offset 1h)) >= 200
      for: 65m
      labels: {severity: warning}
      annotations:
        summary: The agent behind gate {{ $labels.namespace }}/{{ $labels.gate }} is slower than the day before
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionlatencyup
    - alert: EvalatchProductionErrorsUp
      # The root of a share of 200 has a standard error of at most 0.035, whatever the share.
      expr: |
        sqrt(sum by (namespace, gate) (increase(evalatch_production_traces_with_errors_total[1h])) / sum by (namespace, gate) (increase(evalatch_production_traces_total[1h])))
        > 0.15 + sqrt(sum by (namespace, gate) (increase(evalatch_production_traces_with_errors_total[1d] offset 1h)) / sum by (namespace, gate) (increase(evalatch_production_traces_total[1d] offset 1h)))
        and sum by (namespace, gate) (increase(evalatch_production_traces_total[1h])) >= 200
        and sum by (namespace, gate) (increase(evalatch_production_traces_total[1d] offset 1h)) >= 200
      for: 65m
      labels: {severity: warning}
      annotations:
        summary: The agent behind gate {{ $labels.namespace }}/{{ $labels.gate }} meets more tool errors than the day before
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionerrorsup
    - alert: EvalatchProductionInvalid
      expr: max by (namespace, gate) (evalatch_gate_warning{condition="ProductionInvalid"}) == 1
      labels: {severity: warning}
      annotations:
        summary: Gate {{ $labels.namespace }}/{{ $labels.gate }} grades no production trace
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductioninvalid
    - alert: EvalatchTracesLost
      expr: sum by (namespace) (increase(evalatch_intake_traces_total{fate="lost"}[1h])) > 0
      labels: {severity: warning}
      annotations:
        summary: Production traces of namespace {{ $labels.namespace }} were lost
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchtraceslost
    - alert: EvalatchTracesThrottled
      expr: sum by (namespace) (increase(evalatch_intake_throttled_batches_total[10m])) > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: The operator has been turning away traces of namespace {{ $labels.namespace }} for half an hour
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchtracesthrottled
  - name: evalatch-checker
    rules:
    - alert: EvalatchCheckerNeverRejects
      # The windows reach over pods that are gone. A rejection before a pod's first scrape is no increase, but shows in the counter.
      expr: |
        sum by (namespace, checker) (increase(evalatch_checker_verdicts_total{outcome="Pass"}[14d])) >= 200
        unless max by (namespace, checker) (max_over_time(evalatch_checker_verdicts_total{outcome="Fail"}[14d])) > 0
        and max by (namespace, checker) (present_over_time(evalatch_checker_trusted[15m]))
      labels: {severity: warning}
      annotations:
        summary: Checker {{ $labels.namespace }}/{{ $labels.checker }} has passed 200 fan-outs or more in 14 days, and rejected none
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerneverrejects
    - alert: EvalatchCheckerSelfTestFailed
      # The counter shows a failure that a later test has covered up.
      expr: |
        max by (namespace, checker, result) (evalatch_checker_last_self_test{result=~"acceptedBad|rejectedGood"}) == 1
        or
        max by (namespace, checker, result) (increase(evalatch_checker_self_tests_total{result=~"acceptedBad|rejectedGood"}[1h])) > 0
      labels: {severity: critical}
      annotations:
        summary: Checker {{ $labels.namespace }}/{{ $labels.checker }} failed its self-test ({{ $labels.result }})
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerselftestfailed
    - alert: EvalatchCheckerJudgeSilent
      expr: max by (namespace, checker) (evalatch_checker_last_self_test{result="inconclusive"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The judge of checker {{ $labels.namespace }}/{{ $labels.checker }} has not answered its self-tests for 15 minutes
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerjudgesilent
    - alert: EvalatchCheckerDropsScores
      expr: sum by (namespace, checker) (increase(evalatch_checker_dropped_verdicts_total[1h])) > 0
      labels: {severity: warning}
      annotations:
        summary: Checker {{ $labels.namespace }}/{{ $labels.checker }} is dropping scores
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerdropsscores
