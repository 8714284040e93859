package metrics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func gateMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("evalatch_gate_"+name, help, append([]string{"namespace", "gate"}, labels...), nil)
}

var (
	gateVerdict    = gateMetric("verdict", "1 for the gate's verdict, 0 for the others. It is Pending until the operator has seen the present spec.", "verdict")
	gateSince      = gateMetric("verdict_timestamp_seconds", "When the gate reached its verdict on its revision.")
	gateIdle       = gateMetric("idle", "1 while the gate is Pending only because its workload is scaled to zero, as between Flagger's releases.")
	gateWarning    = gateMetric("warning", "1 while the gate has that warning condition: "+strings.Join(v1alpha1.GateWarnings, ", ")+".", "condition")
	gateBypasses   = gateMetric("bypasses_total", "Candidates that went live without having been cleared.")
	gateOverridden = gateMetric("overridden", "1 while the gate is open by an override.")
	gateOverrides  = gateMetric("overrides", "Overrides among the gate's last 50 decisions.")
	gateHighRisk   = gateMetric("failed_high_risk_scenarios", "High-risk scenarios that the revision last judged has failed.")
	gateDataset    = gateMetric("dataset_timestamp_seconds", "When the content of the gate's dataset was first frozen.")
)

var gateVerdicts = append([]v1alpha1.Verdict{v1alpha1.VerdictPending, v1alpha1.VerdictNeedsApproval}, runVerdicts...)

func collectGate(out sink, gate *v1alpha1.ReleaseGate, runs *runIndex) {
	s := series{out, []string{gate.Namespace, gate.Name}}
	s.gate(gate)

	// While a new revision is evaluated, the last one judged keeps its series, and so its alerts.
	history := gate.Status.History
	var failedHighRisk int32
	if i := slices.IndexFunc(history, func(record v1alpha1.ReleaseRecord) bool { return record.RunVerdict != "" }); i >= 0 {
		record := &history[i]
		if record.FailedHighRisk != nil {
			failedHighRisk = record.FailedHighRisk.Count
		}
		status := recalled(&gate.Status, record)
		if run := runs.behind(gate.Namespace, record); run != nil {
			status = &run.Status
		}
		runSeries(out, gate.Namespace, gate.Name, string(record.Dataset.Name), originRelease).run(status)
	}
	s.set(gateHighRisk, float64(failedHighRisk))

	if run := runs.ofLive(gate); run != nil {
		runSeries(out, gate.Namespace, gate.Name, string(run.Spec.Dataset.Name), originSchedule).run(&run.Status)
	}
}

func (s series) gate(gate *v1alpha1.ReleaseGate) {
	status := &gate.Status
	verdict, reason := status.Verdict, status.State().Reason
	if verdict == "" || status.ObservedGeneration != gate.Generation {
		verdict, reason = v1alpha1.VerdictPending, "" // the status is about another spec
	}
	s.verdict(gateVerdict, verdict, gateVerdicts)
	s.moment(gateSince, cmp.Or(status.Since, &gate.CreationTimestamp))
	s.flag(gateIdle, verdict == v1alpha1.VerdictPending && reason == v1alpha1.ReasonScaledToZero)
	s.moment(gateDataset, status.DatasetTime)
	for _, condition := range v1alpha1.GateWarnings {
		s.flag(gateWarning, meta.IsStatusConditionTrue(status.Conditions, condition), condition)
	}
	s.out.send(gateBypasses, prometheus.CounterValue, float64(status.Bypasses), s.labels...)

	var overrides float64
	for i := range status.History {
		if status.History[i].Reason == v1alpha1.ReasonOverridden {
			overrides++
		}
	}
	s.set(gateOverrides, overrides)
	s.flag(gateOverridden, reason == v1alpha1.ReasonOverridden)
}

// recalled is what a gate still knows of a run whose EvalRun is gone, so that deleting one silences no alert.
func recalled(gate *v1alpha1.ReleaseGateStatus, record *v1alpha1.ReleaseRecord) *v1alpha1.EvalRunStatus {
	status := &v1alpha1.EvalRunStatus{Verdict: record.RunVerdict, CompletionTime: &record.Time}
	if gate.Run == record.Run {
		status.Score = gate.Score
	}
	for _, reason := range record.Warnings {
		status.Findings = append(status.Findings, v1alpha1.Finding{Reason: reason})
	}
	// The record of an override gives no rule, but one from before it may.
	for i := range gate.History {
		past := &gate.History[i]
		if past.Revision == record.Revision && past.Verdict == record.RunVerdict && past.Verdict != v1alpha1.VerdictPassed {
			status.Findings = append(status.Findings, v1alpha1.Finding{Reason: past.Reason})
		}
	}
	return status
}
