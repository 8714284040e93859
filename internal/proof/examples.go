// Package proof finds out whether a dataset's checks accept good work and reject bad work. It does no I/O.
package proof

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// Examples says how a scenario's examples contradict its checks. Each message is empty if none does.
// Only a broken check rejects a reference, and a counterexample that a judge has yet to see is not accepted.
func Examples(suite *check.Suite, scenario *v1alpha1.Scenario) (rejectedReference, acceptedCounterexample string) {
	if scenario.Reference != nil {
		rejectedReference = replay(suite, scenario.Reference).rejection()
	}
	if scenario.Expect.HasRubrics() {
		return rejectedReference, ""
	}
	for i, native := range scenario.Counterexamples {
		if replay(suite, native).held() {
			return rejectedReference, acceptance(i)
		}
	}
	return rejectedReference, ""
}

func acceptance(counterexample int) string {
	return fmt.Sprintf("counterexamples[%d] passes every check", counterexample)
}

// graded is a written trace with the scores of the code checks.
type graded struct {
	trace  *trace.Trace
	scores []trace.Score
}

func replay(suite *check.Suite, native []byte) graded {
	written, err := trace.ParseNative(native)
	if err != nil {
		return graded{scores: []trace.Score{{Check: "trace", Outcome: trace.TestError, Reason: err.Error()}}}
	}
	return graded{written, suite.Replay(written)}
}

// first is nil if no check ended so.
func (g graded) first(outcome trace.Outcome) *trace.Score {
	for i := range g.scores {
		if g.scores[i].Outcome == outcome {
			return &g.scores[i]
		}
	}
	return nil
}

// held is also true of a scenario that has only rubrics.
func (g graded) held() bool { return g.first(trace.Fail) == nil && g.first(trace.TestError) == nil }

func (g graded) rejection() string {
	if broken := g.first(trace.Fail); broken != nil {
		return fmt.Sprintf("the reference fails %s: %s", broken.Check, broken.Reason)
	}
	return ""
}
