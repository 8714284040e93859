package verdict

import "github.com/evalatch/evalatch/internal/stats"

// maxConfirmationErrors lets a stray TestError be made up for. That favours neither side: only a pass clears a suspect.
const maxConfirmationErrors = 3

// MaxExtraTrials is the most trials that one scenario can get beyond the planned ones.
const MaxExtraTrials = stats.MaxFailuresToConfirm + maxConfirmationErrors

// Suspect is a scenario that passed all its trials in a baseline and failed all its planned ones in this run.
type Suspect struct {
	// Scenario is its place in the evidence.
	Scenario int

	tally        *Tally
	passedBefore int32
	// needed is how many failures in all rule chance out, or 0 if that would take too many.
	needed int32
}

// Suspects lists those of each baseline. There are none until every planned trial has finished.
func (e *Evidence) Suspects() (suspects []Suspect) {
	for _, c := range e.comparisons() {
		suspects = append(suspects, c.suspects...)
	}
	return suspects
}

// SuspectState says what has come of a suspect.
type SuspectState uint8

// The states of a suspect.
const (
	// Pending needs another trial.
	Pending SuspectState = iota
	// Cleared passed once.
	Cleared
	// Regressed failed until chance was ruled out.
	Regressed
	// Untestable met too many TestErrors.
	Untestable
	// Unconfirmable is not tried again, because its baseline has too few trials.
	Unconfirmable
)

// Inquiry is how far the confirmation of a suspect is.
type Inquiry struct {
	State SuspectState
	// Next is the number of the trial to run while it is Pending.
	Next int32

	failures, trials int32
}

// Inquiry reads the scenario's extra trials as they stand now.
func (s *Suspect) Inquiry() Inquiry {
	if s.needed == 0 {
		return Inquiry{State: Unconfirmable}
	}
	extra := s.tally.Extra
	inquiry, next, errors := Inquiry{failures: s.tally.Failed}, len(extra), 0
	for i := 0; i < len(extra) && inquiry.failures < s.needed; i++ {
		switch extra[i] {
		case Open:
			next = min(next, i) // inherited trials can have gaps
			continue
		case Passed:
			inquiry.State = Cleared
			inquiry.trials++
			return inquiry
		case Failed:
			inquiry.failures++
		case Errored:
			errors++
		}
		inquiry.trials++
	}
	switch {
	case inquiry.failures >= s.needed:
		inquiry.State = Regressed
	case errors >= maxConfirmationErrors:
		inquiry.State = Untestable
	default:
		inquiry.Next = int32(len(s.tally.Trials) + next)
	}
	return inquiry
}

// RecordExtra takes in the result of a trial beyond the planned ones.
func (t *Tally) RecordExtra(trial int32, standing Standing) {
	place := int(trial) - len(t.Trials)
	if missing := place + 1 - len(t.Extra); missing > 0 {
		t.Extra = append(t.Extra, make(Standings, missing)...)
	}
	t.Extra[place] = max(t.Extra[place], standing)
}

// Standing is that of a planned or an extra trial.
func (t *Tally) Standing(trial int32) Standing {
	switch place := int(trial) - len(t.Trials); {
	case place < 0:
		return t.Trials[trial]
	case place < len(t.Extra):
		return t.Extra[place]
	default:
		return Open
	}
}
