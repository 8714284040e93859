package verdict_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

func named(name string, scenarios []scenario) verdict.NamedBaseline {
	return verdict.NamedBaseline{Name: name, Baseline: evidence(scenarios...).Baseline()}
}

// against is evidence that only its comparison with "old" can block.
func against(before, now []scenario) *verdict.Evidence {
	e := evidence(now...)
	e.Policy.MinPassRate, e.Policy.MaxErrorRate = new(0.0), new(1.0)
	e.Baselines = []verdict.NamedBaseline{named("old", before)}
	return e
}

// hundred is one scenario with these trials, among 99 that always pass.
func hundred(trials string) []scenario {
	return append(alike(1, trials), alike(99, strings.Repeat("p", len(trials)))...)
}

func extra(letters string) func(*verdict.Evidence) {
	return func(e *verdict.Evidence) {
		e.Scenarios[0].Extra, e.Scenarios[0].ExtraError = standings(letters), &verdict.Example{Message: "no route"}
	}
}

func TestTheRulesOfABaseline(t *testing.T) {
	fails := func(count int) string { return strings.Repeat("f", count) }
	for name, test := range map[string]struct {
		before, now []scenario
		change      func(*verdict.Evidence)
		verdict     v1alpha1.Verdict
		reasons     string
		says        string
	}{
		"nothing changed":           {before: hundred("pfp"), now: hundred("ppf"), verdict: passed},
		"better":                    {before: alike(6, "pff"), now: alike(6, "ppp"), verdict: passed},
		"five losses prove nothing": {before: alike(10, "ppp"), now: amongPasses(alike(5, "ppf")...), verdict: passed},
		"six losses do": {
			before: alike(10, "ppp"), now: amongPasses(alike(6, "ppf")...), verdict: failed, reasons: "WorseThanBaseline",
			says: "worse than old: delta -0.2000, 95% band -0.4162 to +0.0828 (n=10: 0 better, 6 worse, 4 tied; p=0.0313)",
		},
		"low-risk losses never block": {
			before: alike(10, "ppp"), now: amongPasses(slices.Repeat([]scenario{{low, "", "fff"}}, 8)...), verdict: passed,
		},
		"worse, whatever the missing trials would do": {
			before: alike(10, "ppp"), now: alike(10, "f--"), verdict: failed, reasons: "WorseThanBaseline TrialsNotRun",
		},
		"worse only so far": {before: alike(10, "pff"), now: alike(10, "f--"), verdict: inconclusive, reasons: "TrialsNotRun"},

		"a suspect that has not been tried again": {
			before: hundred("ppp"), now: hundred("fff"), change: func(e *verdict.Evidence) { e.Interruption = new(verdict.DeadlinePassed("1h")) },
			verdict: inconclusive, reasons: "SuspectUnsettled", says: "failed 3 of the 17 trials that would rule chance out: the deadline of 1h passed",
		},
		"one failure short": {before: hundred("ppp"), now: hundred("fff"), change: extra(fails(13)), verdict: inconclusive, reasons: "SuspectUnsettled"},
		"seventeen failures": {
			before: hundred("ppp"), now: hundred("fff"), change: extra(fails(14)), verdict: failed, reasons: "ScenarioRegressed",
			says: "scenario s0 passed 3 of 3 trials in old and has now failed 17 of 17: broke a check",
		},
		"a pass at the last moment":         {before: hundred("ppp"), now: hundred("fff"), change: extra(fails(13) + "p"), verdict: passed},
		"a pass after chance was ruled out": {before: hundred("ppp"), now: hundred("fff"), change: extra(fails(14) + "p"), verdict: failed, reasons: "ScenarioRegressed"},
		"a TestError is no failure":         {before: hundred("ppp"), now: hundred("ffe"), change: extra("e" + fails(14)), verdict: inconclusive, reasons: "SuspectUnsettled"},
		"a stray TestError is made up for":  {before: hundred("ppp"), now: hundred("fff"), change: extra("ee" + fails(14)), verdict: failed, reasons: "ScenarioRegressed"},
		"a suspect that cannot be tested": {
			before: hundred("ppp"), now: hundred("fff"), change: extra("feee"), verdict: inconclusive, reasons: "SuspectUnsettled", says: "could not be tested: no route",
		},
		"the planned trials can be enough": {before: hundred("pppppppppp"), now: hundred("ffff"), verdict: failed, reasons: "ScenarioRegressed"},
		"it had failed before":             {before: hundred("pppf"), now: hundred("fff"), verdict: passed},
		"it was unknown before":            {before: hundred("eee"), now: hundred("fff"), verdict: passed},
		"a baseline too thin to confirm with": {
			before: hundred("p"), now: hundred("fff"), verdict: passed, reasons: "SuspectUnconfirmable", says: "scenario s0 passed 1 of 1 trials in old and none now, " +
				"which is too little to tell from chance; make the baseline with trials: 2 or more",
		},

		"it cannot be found": {
			now: hundred("ppp"), change: func(e *verdict.Evidence) { e.Baselines[0].Baseline = nil },
			verdict: inconclusive, reasons: "BaselineNotComparable", says: "baseline old cannot be compared: there is no complete run of that name",
		},
		"it shares no scenario": {now: hundred("ppp"), verdict: inconclusive, reasons: "BaselineNotComparable", says: "none of its scenarios"},
		"it has no valid trial": {before: alike(9, "eee"), now: hundred("ppp"), verdict: inconclusive, reasons: "BaselineNotComparable", says: "in both runs"},
		"it is the run itself": {
			before: hundred("ppp"), now: hundred("ppp"), change: func(e *verdict.Evidence) { e.Origin.UID, e.Baselines[0].Baseline.UID = "u", "u" },
			verdict: inconclusive, reasons: "BaselineNotComparable", says: "own trials",
		},
		"the run inherited its trials": {
			before: hundred("ppp"), now: hundred("ppp"), change: func(e *verdict.Evidence) { e.Origin.Revision, e.Baselines[0].Baseline.Revision = "r", "r" },
			verdict: inconclusive, reasons: "BaselineNotComparable", says: "own trials",
		},
		"an optional one only warns": {
			now: hundred("ppp"), change: func(e *verdict.Evidence) { e.Baselines[0].Optional = true }, verdict: passed, reasons: "BaselineNotComparable",
		},
		"an optional one still blocks": {
			before: alike(6, "ppp"), now: alike(6, "ppf"), change: func(e *verdict.Evidence) { e.Baselines[0].Optional = true }, verdict: failed, reasons: "WorseThanBaseline",
		},
		"nothing has been released yet": {
			now: hundred("ppp"), change: func(e *verdict.Evidence) { e.Baselines[0] = verdict.NamedBaseline{Optional: true} }, verdict: passed,
		},
		"another harness": {
			before: hundred("ppp"), now: hundred("ppp"), change: func(e *verdict.Evidence) {
				e.Origin.Harness.Concurrency, e.Origin.Harness.Resources = 8, &v1alpha1.Resources{Limits: v1alpha1.ResourceAmounts{Memory: "1Gi"}}
			},
			verdict: passed, reasons: "HarnessDiffers", says: "concurrency 0, now 8; resources none, now",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := against(test.before, test.now)
			if test.change != nil {
				test.change(e)
			}
			wantVerdict(t, verdict.Decide(e), test.verdict, test.reasons, test.says)
		})
	}
}

func wantVerdict(t *testing.T, status v1alpha1.EvalRunStatus, want v1alpha1.Verdict, wantReasons, says string) {
	t.Helper()
	if status.Verdict != want || reasons(status) != wantReasons {
		t.Fatalf("got %s for %q, want %s for %q", status.Verdict, reasons(status), want, wantReasons)
	}
	if says != "" && !strings.Contains(status.Findings[0].Message, says) {
		t.Errorf("got %q, want %q in it", status.Findings[0].Message, says)
	}
}

func TestPairsHaveOneContentAndEquallyManyTrials(t *testing.T) {
	e := against(nil, []scenario{
		{medium, "", "ppf"}, // cut to the baseline's two trials: a tie
		{medium, "", "efp"}, // the first two valid ones on each side: a win
		{medium, "", "ppp"}, // its content has changed
		{high, "", "ppp"},   // renamed: a win
		{medium, "", "fff"}, // a twin of the next, which has the better claim
		{medium, "", "ppp"}, // a tie
	})
	e.Content = func(i int) v1alpha1.Digest { return []v1alpha1.Digest{"a", "b", "c2", "d", "e", "e"}[i] }
	e.Baselines[0].Baseline.Scenarios = []verdict.BaselineScenario{
		{ID: "old-name", Content: "d", Trials: standings("fff")},
		{ID: "s0", Content: "a", Trials: standings("pp")},
		{ID: "s1", Content: "b", Trials: standings("feffpp")},
		{ID: "s2", Content: "c1", Trials: standings("fff")},
		{ID: "s5", Content: "e", Trials: standings("ppp")},
	}
	if got := verdict.Decide(e).Comparison; got.N != 4 || got.Wins != 2 || got.Ties != 2 || got.Delta != 0.375 {
		t.Errorf("got %+v", got)
	}
}

func TestAPinnedRunCatchesSmallDropsThatAddUp(t *testing.T) {
	e := against(amongPasses(alike(3, "ppf")...), amongPasses(alike(6, "ppf")...))
	e.Baselines = append(e.Baselines, named("launch", alike(10, "ppp")))
	status := verdict.Decide(e)
	wantVerdict(t, status, failed, "WorseThanBaseline", "worse than launch")
	if status.Comparison.Outcome != v1alpha1.WithinNoise || status.PinnedComparison.Outcome != v1alpha1.Worse {
		t.Errorf("got %+v and %+v", status.Comparison, status.PinnedComparison)
	}
}

func TestRegressedNamesTheFirstTwenty(t *testing.T) {
	status := verdict.Decide(against(alike(30, "pppppppppp"), alike(30, "ffff")))
	if got := status.Comparison.Regressed; len(got) != 20 || !strings.Contains(status.Findings[1].Message, "s0 (and 29 more)") {
		t.Errorf("got %v and %v", got, status.Findings)
	}
}

// Confirmation must end within the room that a coordinator has for it, and leave the scores alone.
func TestConfirmationEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 8).Draw(t, "n")
		e := against(alike(n, rapid.StringMatching("p{1,4}").Draw(t, "before")), alike(n, rapid.StringMatching("f[fe]{0,2}").Draw(t, "now")))
		scores := verdict.Summarize(e)
		extra(rapid.StringMatching("[-f]{0,5}").Draw(t, "inherited"))(e)
		agent := standings(rapid.StringMatching("f{0,90}e?f{0,9}e?[fep]").Draw(t, "agent"))
		confirm(e, func(_ int, trial int32) verdict.Standing {
			if trial >= e.K+verdict.MaxExtraTrials {
				t.Fatalf("trial %d was asked for", trial)
			}
			return agent[min(int(trial), len(agent)-1)]
		})
		if diff := cmp.Diff(scores, verdict.Summarize(e)); diff != "" {
			t.Fatalf("the extra trials changed the summary:\n%s", diff)
		}
	})
}

// confirm runs the trials that the suspects ask for, as a coordinator does, and returns how many those were.
func confirm(e *verdict.Evidence, try func(scenario int, trial int32) verdict.Standing) (calls int) {
	for _, suspect := range e.Suspects() {
		for inquiry := suspect.Inquiry(); inquiry.State == verdict.Pending; inquiry = suspect.Inquiry() {
			e.Scenarios[suspect.Scenario].RecordExtra(inquiry.Next, try(suspect.Scenario, inquiry.Next))
			calls++
		}
	}
	return calls
}
