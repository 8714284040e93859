package engine

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

// confirmation follows the scenarios that may have regressed. Each gets one trial at a time, since one pass
// clears it. All of this derives from the ledger, so nothing is stored but the attempts.
type confirmation struct {
	// asOf is the ledger's count of changes when the suspects were found.
	asOf int
	// suspects has, by scenario, one for each baseline that makes it so.
	suspects map[int][]verdict.Suspect
	pending  map[int]bool
	// doomed says that the run is Failed whatever the pending ones do.
	doomed bool
}

// confirm finds the suspects once the planned trials are done, and anew if a late attempt changes one of those.
func (s *runState) confirm() {
	l := s.ledger
	if len(l.evidence.Baselines) == 0 || l.open > 0 || s.confirmation.asOf == l.changes {
		return
	}
	s.confirmation = confirmation{asOf: l.changes, suspects: map[int][]verdict.Suspect{}, pending: map[int]bool{}}
	s.queue.extra = nil
	suspects := l.evidence.Suspects()
	for _, found := range suspects {
		s.confirmation.suspects[found.Scenario] = append(s.confirmation.suspects[found.Scenario], found)
		s.follow(found.Scenario)
	}
	if *s.run.Spec.StopEarly && len(s.confirmation.pending) > 0 {
		s.confirmation.doomed = verdict.Decide(&l.evidence).Verdict == v1alpha1.VerdictFailed
	}
}

// follow asks for a scenario's next trial, if it needs one.
func (s *runState) follow(scenario int) {
	c := &s.confirmation
	delete(c.pending, scenario)
	for i := range c.suspects[scenario] {
		inquiry := c.suspects[scenario][i].Inquiry()
		c.doomed = c.doomed || inquiry.State == verdict.Regressed
		if inquiry.State == verdict.Pending {
			c.pending[scenario] = true
			s.queue.extra = append(s.queue.extra, s.ledger.index(scenario, inquiry.Next))
		}
	}
}
