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
  - {series: 'evalatch_build_info{version="1", pod="a"}', values: 1 1 stale}
  - {series: 'evalatch_build_info{version="1", pod="b"}', values: _ _ _ _ _ 1x4 stale}
  alert_rule_test:
  - {alertname: EvalatchOperatorDown, eval_time: 4m}
  - {alertname: EvalatchOperatorDown, eval_time: 9m}
  - alertname: EvalatchOperatorDown
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: The evalatch operator is not being scraped; while it is down, no gate opens
        runbook_url: https://github.com/evalatch/evalatch/blob/main/docs/runbook.md#evalatchoperatordown
