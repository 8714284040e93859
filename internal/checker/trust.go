package checker

import "time"

const (
	// passesToRecover keeps a judge that catches a fault now and then from being trusted again on one lucky roll.
	passesToRecover = 3
	firstRetest     = 5 * time.Second
	longestRetest   = 5 * time.Minute
)

// trust is what the self-tests so far allow.
type trust struct {
	// owed is how many must still pass before anything is called usable.
	owed int
	// doubt says why, while any is owed.
	doubt string
	// retest is the wait for the next one if it is to come early, and otherwise zero.
	retest time.Duration
}

func untested() trust { return trust{owed: 1, doubt: "the first self-test has not ended"} }

// after withdraws trust only for a bad output that got through. A judge that is away or too strict opens nothing,
// and taking the pods out of service for it would only cost the callers their reasons.
func (t trust) after(test SelfTest) trust {
	switch {
	case test.Result == Passed && t.owed <= 1:
		return trust{}
	case test.Result == Passed:
		return trust{t.owed - 1, t.doubt, firstRetest}
	case test.Result == AcceptedBad:
		t.owed = passesToRecover
	}
	t.doubt, t.retest = test.Summary(), min(max(2*t.retest, firstRetest), longestRetest)
	return t
}
