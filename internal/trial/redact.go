package trial

import (
	"bytes"

	"github.com/evalatch/evalatch/internal/trace"
)

// redact comes after all grading, and before a result leaves the process. Of its trace only Native, which is what gets stored, is redacted.
// others are the traces that reasons may quote besides, and unfinished is the last turn if it stopped in mid-answer.
func (r *Runner) redact(scenario *Scenario, result *Result, others []*trace.Trace, unfinished *trace.Reply) {
	session := r.redaction.Begin()
	session.Keep(scenario.body)
	if unfinished != nil {
		session.LearnCutOff(unfinished.Output)
		for i := range unfinished.Events {
			session.LearnCutOff(unfinished.Events[i].Args) // a string, if they are not whole
		}
	}
	for _, other := range others {
		session.Learn(other.Native)
	}
	if result.Trace != nil && result.Trace.Native != nil {
		// Messages go further than the store, so they lose a raw trace's values all the same.
		if native := session.Native(result.Trace.Native); !r.plan.Redact.KeepsRaw() && !bytes.Equal(native, result.Trace.Native) {
			result.Trace = new(*result.Trace)
			result.Trace.Native = native
		}
	}
	for i := range result.Scores {
		session.Score(&result.Scores[i])
	}
	if result.Fault != nil {
		result.Fault = new(*result.Fault)
		result.Fault.Message = session.Fault(result.Fault.Message)
	}
}
