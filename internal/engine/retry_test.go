package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
)

func TestWhatIsTriedAgain(t *testing.T) {
	failed, errored := counts{Failed: 1}, counts{Errored: 1}
	throttled := reaction{cause: target.Throttled}
	for name, c := range map[string]struct {
		// script must be used up. A call beyond it would pass.
		script []reaction
		want   counts
	}{
		"a broken check":        {[]reaction{{reply: bad}}, failed},
		"a 500":                 {[]reaction{{cause: target.AgentError, retryAfter: time.Second}}, failed},
		"a timeout":             {[]reaction{{cause: target.TimedOut}}, failed},
		"an unreadable reply":   {[]reaction{{cause: target.Unreadable}}, errored},
		"uncaptured events":     {[]reaction{{reply: `{"output": "done"}`}}, errored},
		"the transport, twice":  {[]reaction{{cause: target.NoConnection}, {cause: target.Dropped}, {reply: good}}, counts{Passed: 1, Retried: 1}},
		"the transport, thrice": {[]reaction{{cause: target.Unavailable}, {cause: target.Dropped}, {cause: target.NoConnection}}, errored},
		"a failure on a retry":  {[]reaction{{cause: target.Unavailable}, {reply: bad}}, counts{Failed: 1, Retried: 1}},
		"throttling, no error":  {[]reaction{throttled, throttled, throttled, throttled, {reply: good}}, counts{Passed: 1}},
		"lost spans, no error":  {[]reaction{{cause: target.SpansLost}, {reply: good}}, counts{Passed: 1, Reissued: 1}},
		"lost spans, thrice":    {slices.Repeat([]reaction{{cause: target.SpansLost}}, 3), counts{Errored: 1, Reissued: 2}},
		"too long a wait":       {[]reaction{{cause: target.Throttled, retryAfter: time.Hour}}, errored},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, []string{"a"}, nil, func(t *testing.T, r *rig) {
				agent := &agent{react: func(v visit) reaction { return append(c.script, reaction{reply: good})[v.earlier] }}
				must(t, r.work(t.Context(), 2, agent))
				c.want.Planned = 1
				equal(t, "trials", c.want, *r.status().Trials)
				sessions := map[target.Session]bool{}
				for _, v := range agent.visits {
					sessions[v.Session] = true
				}
				n := len(c.script)
				equal(t, "calls, sessions and stored attempts", []int{n, n, n}, []int{len(agent.visits), len(sessions), len(r.stored("a"))})
			})
		})
	}
}

func TestRetryAfterIsWaitedOut(t *testing.T) {
	for _, cause := range []target.Cause{target.Throttled, target.Unavailable} {
		t.Run(string(cause), func(t *testing.T) {
			withRig(t, []string{"a", "b"}, func(s *spec) { s.Concurrency = 1 }, func(t *testing.T, r *rig) {
				agent := &agent{react: func(v visit) reaction {
					if v.Scenario == "a" && v.earlier == 0 {
						return reaction{cause: cause, retryAfter: 40 * time.Second}
					}
					return reaction{reply: good}
				}}
				must(t, r.work(t.Context(), 1, agent))
				equal(t, "verdict", v1alpha1.VerdictPassed, r.status().Verdict)
				if wait := agent.visits[1].at.Sub(agent.visits[0].at); wait < 40*time.Second {
					t.Errorf("the agent was called again after %s", wait)
				}
			})
		})
	}
}

func TestAnAgentThatLetsLittleThroughStillPasses(t *testing.T) {
	withRig(t, numbered("s", 20), nil, func(t *testing.T, r *rig) {
		var next time.Time
		must(t, r.work(t.Context(), 2, &agent{react: func(v visit) reaction {
			if v.at.Before(next) {
				return reaction{cause: target.Throttled}
			}
			next = v.at.Add(time.Second)
			return reaction{after: 100 * time.Millisecond, reply: good}
		}}))
		r.expect(v1alpha1.VerdictPassed, counts{Planned: 20, Passed: 20})
	})
}

func TestAnAgentThatNeverAnswersEndsTheRun(t *testing.T) {
	for _, cause := range []target.Cause{target.Throttled, target.NoConnection} {
		t.Run(string(cause), func(t *testing.T) {
			withRig(t, numbered("s", 20), nil, func(t *testing.T, r *rig) {
				agent := always(reaction{cause: cause})
				must(t, r.work(t.Context(), 2, agent))
				r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 20, Errored: 20})
				if waited := time.Since(agent.visits[0].at); cause == target.Throttled && waited < time.Minute {
					t.Errorf("gave up after %s, before a limit per minute could lift", waited)
				}
			})
		})
	}
}

func TestRetriedErrorsCountAgainstTheBudget(t *testing.T) {
	withRig(t, numbered("s", 20), nil, func(t *testing.T, r *rig) {
		must(t, r.work(t.Context(), 1, &agent{react: func(v visit) reaction {
			if v.Scenario <= "s0001" && v.earlier == 0 {
				return reaction{cause: target.Dropped}
			}
			return reaction{reply: good}
		}}))
		status := r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 20, Passed: 20, Retried: 2})
		equal(t, "reason", v1alpha1.ReasonTooManyErrors, status.Findings[0].Reason)
	})
}

func TestARestartGivesNoMoreRetries(t *testing.T) {
	withRig(t, []string{"a"}, nil, func(t *testing.T, r *rig) {
		w := r.shard("w")
		for range 3 {
			equal(t, "leased", trials(0), w.call())
			w.call(fault(0, target.Unavailable))
			r.restart(false)
		}
		r.expect(v1alpha1.VerdictInconclusive, counts{Planned: 1, Errored: 1})
	})
}
