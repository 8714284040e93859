package proof

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Conclude adds what only runs can show, and says whether the dataset is ReleaseReady or what it lacks.
func (r *Report) Conclude(history History, frozen bool) (*v1alpha1.Proof, v1alpha1.State) {
	found := newFindings(r.findings.keep)
	found.include(r.findings)
	var unasked, unexecuted []string
	for _, scenario := range r.scenarios {
		switch {
		case scenario.unasked:
			unasked = append(unasked, scenario.id)
		case !history.Executed.Has(scenario.key):
			unexecuted = append(unexecuted, scenario.id)
		case !history.Passed.Has(scenario.key):
			found.add(v1alpha1.ReasonNeverPassed, "%s", scenario.id)
		}
	}
	proof := r.counts.DeepCopy()
	proof.Findings = found.list()

	var first v1alpha1.Reason
	var lacks []string
	lack := func(reason v1alpha1.Reason, format string, args ...any) {
		first, lacks = cmp.Or(first, reason), append(lacks, fmt.Sprintf(format, args...))
	}
	for _, finding := range proof.Findings {
		if finding.Effect == v1alpha1.EffectFailed {
			lack(finding.Reason, "an example contradicts its checks (%s)", finding.Examples[0])
		}
	}
	if len(r.unfinished) > 0 {
		lack(v1alpha1.ReasonUnfinished, "a todo is left in %s", Some(r.unfinished))
	}
	if len(unasked) > 0 {
		lack(v1alpha1.ReasonNoInput, "no input yet for %s", Some(unasked))
	}
	if !frozen {
		lack(v1alpha1.ReasonDraft, "it is a draft, with no spec.version")
	}
	if len(unexecuted) > 0 {
		lack(v1alpha1.ReasonNotExecuted, "no trial has passed or failed yet for %s", Some(unexecuted))
	}
	if len(r.scenarios)+len(r.unfinished) == 0 {
		lack(v1alpha1.ReasonNotExecuted, "every scenario is simulated; add and run one that is not")
	}
	if first != "" {
		return proof, v1alpha1.Stalled(first, strings.Join(lacks, "; "))
	}
	message := "it is frozen, and every scenario has been executed"
	var warnings []string
	for _, finding := range proof.Findings {
		if finding.Reason == v1alpha1.ReasonUnknownTool || finding.Reason == v1alpha1.ReasonFaultMissed {
			warnings = append(warnings, fmt.Sprintf("%s (%d)", finding.Reason, finding.Count))
		}
	}
	if len(warnings) > 0 {
		message += ", but some checks may be unable to fail: see " + strings.Join(warnings, " and ")
	}
	return proof, v1alpha1.Ready(v1alpha1.ReasonExecuted, message)
}

// Some names the first few of a list, and counts the rest.
func Some(ids []string) string {
	const shown = 3
	if len(ids) <= shown {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:shown], ", "), len(ids)-shown)
}
