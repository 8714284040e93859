# For promtool test rules. groups.yaml is the spec of rules.yaml, which the test in test/apiserver writes beside a copy of this file.
rule_files: [groups.yaml]
evaluation_interval: 1m
tests:
- name: a high-risk failure alerts once for each run, and a medium-risk one does not
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_failed_high_risk_scenarios{namespace="shop", gate="support"}', values: 0 1 0}
  - {series: 'evalatch_run_failed_trials_by_risk{namespace="shop", gate="support", dataset="cases", origin="release", risk="high"}', values: 0 3 0}
  - {series: 'evalatch_run_failed_trials_by_risk{namespace="shop", gate="support", dataset="cases", origin="schedule", risk="medium"}', values: 2 2 2}
  - {series: 'evalatch_run_failed_trials_by_risk{namespace="shop", dataset="cases", origin="standalone", risk="high"}', values: 0 0 1}
  alert_rule_test:
  - {alertname: EvalatchHighRiskFailure, eval_time: 0m}
  - alertname: EvalatchHighRiskFailure
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, origin: release}
      exp_annotations:
        summary: A high-risk scenario failed in shop/support (release run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchhighriskfailure
  - alertname: EvalatchHighRiskFailure
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, dataset: cases, origin: standalone}
      exp_annotations:
        summary: A high-risk scenario failed in shop/cases (standalone run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchhighriskfailure

- name: a regression alerts once over two pods and two rules, and a drop within the noise does not
  interval: 1m
  input_series:
  - {series: 'evalatch_run_delta{namespace="shop", gate="support", dataset="cases", origin="release", against="baseline"}', values: -0.04x3}
  - {series: 'evalatch_run_finding{namespace="shop", gate="support", dataset="cases", origin="release", reason="HarnessDiffers"}', values: 1x3}
  - {series: 'evalatch_run_finding{namespace="shop", gate="support", dataset="cases", origin="release", reason="ScenarioRegressed", pod="a"}', values: _ 1 1 stale}
  - {series: 'evalatch_run_finding{namespace="shop", gate="support", dataset="cases", origin="release", reason="WorseThanBaseline", pod="b"}', values: _ _ 1 1 stale}
  alert_rule_test:
  - {alertname: EvalatchRegression, eval_time: 0m}
  - alertname: EvalatchRegression
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, dataset: cases, origin: release}
      exp_annotations:
        summary: The agent is worse than its baseline in shop/support (release run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchregression
  - alertname: EvalatchRegression
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, dataset: cases, origin: release}
      exp_annotations:
        summary: The agent is worse than its baseline in shop/support (release run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchregression
  - alertname: EvalatchRegression
    eval_time: 3m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, dataset: cases, origin: release}
      exp_annotations:
        summary: The agent is worse than its baseline in shop/support (release run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchregression
  - {alertname: EvalatchRegression, eval_time: 4m}

- name: a negative scenario alerts although its run passed
  interval: 1m
  input_series:
  - {series: 'evalatch_run_verdict{namespace="shop", gate="support", dataset="cases", origin="schedule", verdict="Passed"}', values: 1 1}
  - {series: 'evalatch_run_finding{namespace="shop", gate="support", dataset="cases", origin="schedule", reason="UnknownTag"}', values: 1 1}
  - {series: 'evalatch_run_finding{namespace="shop", gate="support", dataset="cases", origin="schedule", reason="NegativeScenarioFailed"}', values: _ 1}
  alert_rule_test:
  - {alertname: EvalatchNegativeCaseBack, eval_time: 0m}
  - alertname: EvalatchNegativeCaseBack
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, dataset: cases, origin: schedule}
      exp_annotations:
        summary: A negative scenario failed in shop/support (schedule run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchnegativecaseback

- name: TestErrors alert only beyond what the policy allows
  interval: 1m
  input_series:
  - {series: 'evalatch_run_test_error_ratio{namespace="shop", gate="support", dataset="cases", origin="release"}', values: 0.1 0.25}
  - {series: 'evalatch_run_finding{namespace="shop", gate="support", dataset="cases", origin="release", reason="TooManyTestErrors"}', values: _ 1}
  alert_rule_test:
  - {alertname: EvalatchTestErrorRate, eval_time: 0m}
  - alertname: EvalatchTestErrorRate
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, dataset: cases, origin: release}
      exp_annotations:
        summary: 25% of the trials met a TestError in shop/support (release run)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchtesterrorrate

- name: Drifted alerts, and another warning does not pass for it
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="Drifted"}', values: 0 1}
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="DatasetStale"}', values: 1 0}
  alert_rule_test:
  - {alertname: EvalatchDrift, eval_time: 0m}
  - alertname: EvalatchDrift
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, gate: support}
      exp_annotations:
        summary: What is live behind gate shop/support failed its scheduled run
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchdrift

- name: DatasetStale alerts, and another warning does not pass for it
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="DatasetStale"}', values: 0 1}
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="Drifted"}', values: 1 0}
  alert_rule_test:
  - {alertname: EvalatchDatasetStale, eval_time: 0m}
  - alertname: EvalatchDatasetStale
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: info, namespace: shop, gate: support}
      exp_annotations:
        summary: The dataset of gate shop/support has not changed within staleAfter
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchdatasetstale

- name: ScheduleInvalid alerts, and another warning does not pass for it
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="ScheduleInvalid"}', values: 0 1}
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="Drifted"}', values: 1 0}
  alert_rule_test:
  - {alertname: EvalatchScheduleInvalid, eval_time: 0m}
  - alertname: EvalatchScheduleInvalid
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support}
      exp_annotations:
        summary: Gate shop/support makes no scheduled runs, so drift goes unseen
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchscheduleinvalid

- name: a bypass alerts for as long as its build is live
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="Bypassed"}', values: 0 1x120}
  - {series: 'evalatch_gate_bypasses_total{namespace="shop", gate="support"}', values: 0 1x120}
  alert_rule_test:
  - {alertname: EvalatchBypass, eval_time: 0m}
  - alertname: EvalatchBypass
    eval_time: 2h
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, gate: support}
      exp_annotations:
        summary: A build went live that gate shop/support had not cleared
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchbypass

- name: a bypass between two scrapes alerts for an hour, and those of the past do not
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="Bypassed"}', values: 0x120}
  - {series: 'evalatch_gate_bypasses_total{namespace="shop", gate="support"}', values: 2x9 3x110}
  alert_rule_test:
  - {alertname: EvalatchBypass, eval_time: 9m}
  - alertname: EvalatchBypass
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, gate: support}
      exp_annotations:
        summary: A build went live that gate shop/support had not cleared
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchbypass
  - {alertname: EvalatchBypass, eval_time: 80m}

- name: a gate without a decision is stuck after two hours; one that failed, or that gets new revisions, is not
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="a", verdict="Pending"}', values: 1x400}
  - {series: 'evalatch_gate_verdict_timestamp_seconds{namespace="shop", gate="a"}', values: 0x400}
  - {series: 'evalatch_gate_idle{namespace="shop", gate="a"}', values: 0x400}
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="b", verdict="Inconclusive"}', values: 1x400}
  - {series: 'evalatch_gate_verdict_timestamp_seconds{namespace="shop", gate="b"}', values: 0x400}
  - {series: 'evalatch_gate_idle{namespace="shop", gate="b"}', values: 0x400}
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="c", verdict="NeedsApproval"}', values: 1x400}
  - {series: 'evalatch_gate_verdict_timestamp_seconds{namespace="shop", gate="c"}', values: 0x400}
  - {series: 'evalatch_gate_idle{namespace="shop", gate="c"}', values: 0x400}
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="failed", verdict="Failed"}', values: 1x400}
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="failed", verdict="Pending"}', values: 0x400}
  - {series: 'evalatch_gate_verdict_timestamp_seconds{namespace="shop", gate="failed"}', values: 0x400}
  - {series: 'evalatch_gate_idle{namespace="shop", gate="failed"}', values: 0x400}
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="busy", verdict="Pending"}', values: 1x400}
  - {series: 'evalatch_gate_verdict_timestamp_seconds{namespace="shop", gate="busy"}', values: 0x59 3600x340}
  - {series: 'evalatch_gate_idle{namespace="shop", gate="busy"}', values: 0x400}
  alert_rule_test:
  - {alertname: EvalatchGateStuck, eval_time: 2h}
  - alertname: EvalatchGateStuck
    eval_time: 130m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: a, verdict: Pending}
      exp_annotations:
        summary: Gate shop/a has been Pending for over two hours
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchgatestuck
    - exp_labels: {severity: warning, namespace: shop, gate: b, verdict: Inconclusive}
      exp_annotations:
        summary: Gate shop/b has been Inconclusive for over two hours
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchgatestuck
    - exp_labels: {severity: warning, namespace: shop, gate: c, verdict: NeedsApproval}
      exp_annotations:
        summary: Gate shop/c has been NeedsApproval for over two hours
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchgatestuck

- name: an idle gate is not stuck until two hours after it wakes
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_verdict{namespace="shop", gate="support", verdict="Pending"}', values: 1x400}
  - {series: 'evalatch_gate_verdict_timestamp_seconds{namespace="shop", gate="support"}', values: 0x400}
  - {series: 'evalatch_gate_idle{namespace="shop", gate="support"}', values: 1x180 0x220}
  alert_rule_test:
  - {alertname: EvalatchGateStuck, eval_time: 3h}
  - {alertname: EvalatchGateStuck, eval_time: 290m}
  - alertname: EvalatchGateStuck
    eval_time: 310m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, verdict: Pending}
      exp_annotations:
        summary: Gate shop/support has been Pending for over two hours
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchgatestuck

- name: a restart of the operator does not alert, and an absence does
  interval: 1m
  input_series:
  - {series: 'evalatch_leader{pod="a"}', values: 1 1 stale}
  - {series: 'evalatch_leader{pod="b"}', values: 0x4 1x4 stale}
  - {series: 'evalatch_leader{pod="c"}', values: 0x20}
  alert_rule_test:
  - {alertname: EvalatchOperatorDown, eval_time: 4m}
  - {alertname: EvalatchOperatorDown, eval_time: 9m}
  - alertname: EvalatchOperatorDown
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No evalatch operator that leads is being scraped; without one, no gate opens
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchoperatordown

- name: a checker that never rejects alerts on the traffic of all its pods, and not once it is removed
  interval: 1m
  input_series:
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="lax", outcome="Pass", pod="a"}', values: 0+15x10 stale}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="lax", outcome="Fail", pod="a"}', values: 0x10 stale}
  - {series: 'evalatch_checker_trusted{namespace="shop", checker="lax", pod="a"}', values: 1x10 stale}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="lax", outcome="Pass", pod="b"}', values: _x12 0+15x10 stale}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="lax", outcome="Fail", pod="b"}', values: _x12 0x10 stale}
  - {series: 'evalatch_checker_trusted{namespace="shop", checker="lax", pod="b"}', values: _x12 1x10 stale}
  alert_rule_test:
  - {alertname: EvalatchCheckerNeverRejects, eval_time: 11m}
  - alertname: EvalatchCheckerNeverRejects
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, checker: lax}
      exp_annotations:
        summary: Checker shop/lax has passed 200 fan-outs or more in 14 days, and rejected none
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerneverrejects
  - alertname: EvalatchCheckerNeverRejects
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, checker: lax}
      exp_annotations:
        summary: Checker shop/lax has passed 200 fan-outs or more in 14 days, and rejected none
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerneverrejects
  - {alertname: EvalatchCheckerNeverRejects, eval_time: 40m}

- name: a rejection by an earlier pod counts, even from before its first scrape, and an idle checker does not alert
  interval: 1m
  input_series:
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="sound", outcome="Fail", pod="a"}', values: 1x2 stale}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="sound", outcome="Pass", pod="b"}', values: _x4 0+100x20}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="sound", outcome="Fail", pod="b"}', values: _x4 0x20}
  - {series: 'evalatch_checker_trusted{namespace="shop", checker="sound", pod="b"}', values: _x4 1x20}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="idle", outcome="Pass"}', values: 0x24}
  - {series: 'evalatch_checker_verdicts_total{namespace="shop", checker="idle", outcome="Fail"}', values: 0x24}
  - {series: 'evalatch_checker_trusted{namespace="shop", checker="idle"}', values: 1x24}
  alert_rule_test:
  - {alertname: EvalatchCheckerNeverRejects, eval_time: 20m}

- name: a failed self-test alerts even if the next one passed before a scrape
  interval: 1m
  input_series:
  - {series: 'evalatch_checker_self_tests_total{namespace="shop", checker="flaky", result="acceptedBad"}', values: 0 0 1x80}
  - {series: 'evalatch_checker_last_self_test{namespace="shop", checker="flaky", result="acceptedBad"}', values: 0x82}
  - {series: 'evalatch_checker_self_tests_total{namespace="shop", checker="strict", result="rejectedGood"}', values: _x70 1x10}
  - {series: 'evalatch_checker_last_self_test{namespace="shop", checker="strict", result="rejectedGood"}', values: _x70 1x10}
  alert_rule_test:
  - {alertname: EvalatchCheckerSelfTestFailed, eval_time: 1m}
  - alertname: EvalatchCheckerSelfTestFailed
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, checker: flaky, result: acceptedBad}
      exp_annotations:
        summary: Checker shop/flaky failed its self-test (acceptedBad)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerselftestfailed
  - {alertname: EvalatchCheckerSelfTestFailed, eval_time: 65m}
  - alertname: EvalatchCheckerSelfTestFailed
    eval_time: 70m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, checker: strict, result: rejectedGood}
      exp_annotations:
        summary: Checker shop/strict failed its self-test (rejectedGood)
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerselftestfailed

- name: a judge that is away is no failed self-test, and alerts only if it stays away
  interval: 1m
  input_series:
  - {series: 'evalatch_checker_self_tests_total{namespace="shop", checker="research", result="inconclusive"}', values: 0+1x20}
  - {series: 'evalatch_checker_last_self_test{namespace="shop", checker="research", result="inconclusive"}', values: 0 1x20}
  alert_rule_test:
  - {alertname: EvalatchCheckerSelfTestFailed, eval_time: 20m}
  - {alertname: EvalatchCheckerJudgeSilent, eval_time: 10m}
  - alertname: EvalatchCheckerJudgeSilent
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, checker: research}
      exp_annotations:
        summary: The judge of checker shop/research has not answered its self-tests for 15 minutes
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerjudgesilent

- name: dropped scores alert for an hour
  interval: 1m
  input_series:
  - {series: 'evalatch_checker_dropped_verdicts_total{namespace="shop", checker="research"}', values: 0 0 7x70}
  alert_rule_test:
  - {alertname: EvalatchCheckerDropsScores, eval_time: 1m}
  - alertname: EvalatchCheckerDropsScores
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, checker: research}
      exp_annotations:
        summary: Checker shop/research is dropping scores
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchcheckerdropsscores
  - {alertname: EvalatchCheckerDropsScores, eval_time: 65m}

- name: a failed production trace alerts for an hour, and one that could not be graded does not
  interval: 1m
  input_series:
  - {series: 'evalatch_production_evaluations_total{namespace="shop", gate="support", evaluator="permission", outcome="Fail"}', values: 0 0 1x70}
  - {series: 'evalatch_production_evaluations_total{namespace="shop", gate="support", evaluator="polite", outcome="TestError"}', values: 0 1x71}
  alert_rule_test:
  - {alertname: EvalatchProductionFailures, eval_time: 1m}
  - alertname: EvalatchProductionFailures
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, evaluator: permission}
      exp_annotations:
        summary: Online evaluator permission of gate shop/support has failed production traces
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionfailures
  - {alertname: EvalatchProductionFailures, eval_time: 65m}

- name: an evaluator alerts if it cannot grade most of many traces
  interval: 1m
  input_series:
  - {series: 'evalatch_production_evaluations_total{namespace="shop", gate="support", evaluator="blind", outcome="TestError"}', values: 0+2x20}
  - {series: 'evalatch_production_evaluations_total{namespace="shop", gate="support", evaluator="blind", outcome="Pass"}', values: 0+1x20}
  - {series: 'evalatch_production_evaluations_total{namespace="shop", gate="support", evaluator="flaky", outcome="TestError"}', values: 0+2x20}
  - {series: 'evalatch_production_evaluations_total{namespace="shop", gate="support", evaluator="flaky", outcome="Pass"}', values: 0+3x20}
  alert_rule_test:
  - {alertname: EvalatchProductionUngraded, eval_time: 2m}
  - alertname: EvalatchProductionUngraded
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support, evaluator: blind}
      exp_annotations:
        summary: Online evaluator blind of gate shop/support cannot grade most traces
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionungraded

- name: ProductionStepsUp needs a lasting rise, and not a mild one, a burst, little traffic or no past
  interval: 10m
  input_series:
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="support"}', values: 0+100x75}
  - {series: 'evalatch_production_steps_sum{namespace="shop", gate="support"}', values: 0+300x59 18000+700x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="mild"}', values: 0+100x75}
  - {series: 'evalatch_production_steps_sum{namespace="shop", gate="mild"}', values: 0+300x59 18000+420x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="quiet"}', values: 0+10x75}
  - {series: 'evalatch_production_steps_sum{namespace="shop", gate="quiet"}', values: 0+30x59 1800+700x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="new"}', values: 0+0x68 0+100x6}
  - {series: 'evalatch_production_steps_sum{namespace="shop", gate="new"}', values: 0+0x68 0+700x6}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="burst"}', values: 0+100x75}
  - {series: 'evalatch_production_steps_sum{namespace="shop", gate="burst"}', values: 0+300x60 68300+300x14}
  alert_rule_test:
  - {alertname: EvalatchProductionStepsUp, eval_time: 10h}
  - {alertname: EvalatchProductionStepsUp, eval_time: 11h}
  - alertname: EvalatchProductionStepsUp
    eval_time: 12h
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support}
      exp_annotations:
        summary: The agent behind gate shop/support makes more tool calls than the day before
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionstepsup

- name: ProductionLatencyUp needs a lasting rise, and not a mild one, a burst, little traffic or no past
  interval: 10m
  input_series:
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="support"}', values: 0+100x75}
  - {series: 'evalatch_production_duration_seconds_sum{namespace="shop", gate="support"}', values: 0+200x59 12000+500x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="mild"}', values: 0+100x75}
  - {series: 'evalatch_production_duration_seconds_sum{namespace="shop", gate="mild"}', values: 0+200x59 12000+280x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="quiet"}', values: 0+10x75}
  - {series: 'evalatch_production_duration_seconds_sum{namespace="shop", gate="quiet"}', values: 0+20x59 1200+500x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="new"}', values: 0+0x68 0+100x6}
  - {series: 'evalatch_production_duration_seconds_sum{namespace="shop", gate="new"}', values: 0+0x68 0+500x6}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="burst"}', values: 0+100x75}
  - {series: 'evalatch_production_duration_seconds_sum{namespace="shop", gate="burst"}', values: 0+200x60 62200+200x14}
  alert_rule_test:
  - {alertname: EvalatchProductionLatencyUp, eval_time: 10h}
  - {alertname: EvalatchProductionLatencyUp, eval_time: 11h}
  - alertname: EvalatchProductionLatencyUp
    eval_time: 12h
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support}
      exp_annotations:
        summary: The agent behind gate shop/support is slower than the day before
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionlatencyup

- name: ProductionErrorsUp needs a lasting rise, and not a mild one, a burst, little traffic or no past
  interval: 10m
  input_series:
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="support"}', values: 0+100x75}
  - {series: 'evalatch_production_traces_with_errors_total{namespace="shop", gate="support"}', values: 0+10x59 600+40x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="mild"}', values: 0+100x75}
  - {series: 'evalatch_production_traces_with_errors_total{namespace="shop", gate="mild"}', values: 0+10x59 600+16x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="quiet"}', values: 0+10x75}
  - {series: 'evalatch_production_traces_with_errors_total{namespace="shop", gate="quiet"}', values: 0+1x59 60+40x15}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="new"}', values: 0+0x68 0+100x6}
  - {series: 'evalatch_production_traces_with_errors_total{namespace="shop", gate="new"}', values: 0+0x68 0+40x6}
  - {series: 'evalatch_production_traces_total{namespace="shop", gate="burst"}', values: 0+100x75}
  - {series: 'evalatch_production_traces_with_errors_total{namespace="shop", gate="burst"}', values: 0+10x60 700+10x14}
  alert_rule_test:
  - {alertname: EvalatchProductionErrorsUp, eval_time: 10h}
  - {alertname: EvalatchProductionErrorsUp, eval_time: 11h}
  - alertname: EvalatchProductionErrorsUp
    eval_time: 12h
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support}
      exp_annotations:
        summary: The agent behind gate shop/support meets more tool errors than the day before
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductionerrorsup

- name: ProductionInvalid alerts, and another warning does not pass for it
  interval: 1m
  input_series:
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="ProductionInvalid"}', values: 0 1}
  - {series: 'evalatch_gate_warning{namespace="shop", gate="support", condition="Drifted"}', values: 1 0}
  alert_rule_test:
  - {alertname: EvalatchProductionInvalid, eval_time: 0m}
  - alertname: EvalatchProductionInvalid
    eval_time: 1m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, gate: support}
      exp_annotations:
        summary: Gate shop/support grades no production trace
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchproductioninvalid

- name: lost traces alert for an hour, and ignored ones do not
  interval: 1m
  input_series:
  - {series: 'evalatch_intake_traces_total{namespace="shop", fate="lost"}', values: 0 0 3x70}
  - {series: 'evalatch_intake_traces_total{namespace="shop", fate="ignored"}', values: 0+5x72}
  alert_rule_test:
  - {alertname: EvalatchTracesLost, eval_time: 1m}
  - alertname: EvalatchTracesLost
    eval_time: 2m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop}
      exp_annotations:
        summary: Production traces of namespace shop were lost
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchtraceslost
  - {alertname: EvalatchTracesLost, eval_time: 65m}

- name: throttling alerts only if it lasts
  interval: 1m
  input_series:
  - {series: 'evalatch_intake_throttled_batches_total{namespace="shop"}', values: 0+9x10 90x48 90+1x40}
  alert_rule_test:
  - {alertname: EvalatchTracesThrottled, eval_time: 15m}
  - {alertname: EvalatchTracesThrottled, eval_time: 35m}
  - alertname: EvalatchTracesThrottled
    eval_time: 95m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop}
      exp_annotations:
        summary: The operator has been turning away traces of namespace shop for half an hour
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchtracesthrottled

- name: a lost store alerts for a day
  interval: 1m
  input_series:
  - {series: evalatch_store_loss_timestamp_seconds, values: 0x9 600x1500}
  alert_rule_test:
  - {alertname: EvalatchStoreLost, eval_time: 5m}
  - alertname: EvalatchStoreLost
    eval_time: 23h
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: The operator's store has lost records
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchstorelost
  - {alertname: EvalatchStoreLost, eval_time: 25h}
