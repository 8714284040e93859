package engine

import (
	"slices"

	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/verdict"
)

// history is what the run adds to its dataset's. A regrade executes nothing, and so adds nothing.
func (s *runState) history() proof.History {
	if s.run.Spec.Target.Regrade != nil {
		return proof.History{}
	}
	evidence := &s.ledger.evidence
	executed, passed := make([]proof.Key, 0, len(evidence.Scenarios)), make([]proof.Key, 0, len(evidence.Scenarios))
	for i := range evidence.Scenarios {
		tally := &evidence.Scenarios[i]
		if tally.Explores || tally.Passed+tally.Failed == 0 {
			continue
		}
		key := proof.KeyOf(evidence.Content(i))
		if executed = append(executed, key); tally.Passed > 0 || slices.Contains(tally.Extra, verdict.Passed) {
			passed = append(passed, key)
		}
	}
	return proof.History{Executed: proof.NewKeys(executed), Passed: proof.NewKeys(passed)}
}
