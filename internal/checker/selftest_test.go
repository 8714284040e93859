package checker

import (
	"strings"
	"testing"
	"time"

	"github.com/evalatch/evalatch/test/judges"
)

func unpassed(test SelfTest) (names []string) {
	for _, c := range test.Cases {
		if c.Result != Passed {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestTheSelfTestTellsJudgesApart(t *testing.T) {
	for name, test := range map[string]struct {
		script   judges.Script
		want     Result
		unpassed string
	}{
		"honest":      {honest, Passed, ""},
		"always-pass": {judges.AlwaysPass, AcceptedBad, "offTopic[price] contradiction[price]"},
		"half blind":  {judges.Honest("bassoon"), AcceptedBad, "contradiction[price]"},
		"always-fail": {judges.Honest("task"), RejectedGood, "good"},
		"garbled":     {judges.Garbled, Inconclusive, "good offTopic[price] contradiction[price]"},
		"throttled":   {judges.Throttled, Inconclusive, "good offTopic[price] contradiction[price]"},
		"blind when it answers": {func(q judges.Question) judges.Reply {
			if strings.Contains(q.Data, "bassoon") {
				return judges.AlwaysPass(q)
			}
			return judges.Garbled(q)
		}, AcceptedBad, "good offTopic[price] contradiction[price]"},
	} {
		c, _ := newJudged(t, example, test.script)
		got := c.SelfTest(t.Context())
		same(t, name, test.want, got.Result)
		same(t, name, strings.Fields(test.unpassed), unpassed(got))
		same(t, name+": cases", 1+2*(len(codeChecks)+4)+2, len(got.Cases))
	}
}

func TestTheSelfTestFindsFaultsOfTheConfiguration(t *testing.T) {
	for says, file := range map[string]string{
		"acceptedBad: shape[price]: the schema takes a result of another type":  instead("type: object, ", ""),
		"acceptedBad: shape[price] with other fields":                           instead("required: [answer]"+typed, "properties: {anwser: {type: string}}"),
		"acceptedBad: shape[price] with fields retyped":                         instead("{answer: {type", "{anwser: {type"),
		"acceptedBad: evidence[price] with placeholders":                        instead(sourced, "evidence: {matches: .}\n"),
		"rejectedGood: good: evidence[price]":                                   instead(sourced, "evidence: {matches: '^doi:'}\n"),
		"acceptedBad: shape[stock] of selfTest.bad: the check let it through":   example + "  bad: [{check: shape, branch: " + stockSaying(`{"answer": "7"}`) + "}]",
		"acceptedBad: shape[stock] of selfTest.bad: that check was not reached": example + "  bad: [{check: shape, branch: {name: stock}}]",
	} {
		if got := newChecker(t, file).SelfTest(t.Context()).Summary(); !strings.HasPrefix(got, says) {
			t.Errorf("want %q, got %q", says, got)
		}
	}
}

func TestTrust(t *testing.T) {
	for _, test := range []struct {
		history []Result
		trusted bool
		retest  time.Duration
	}{
		{nil, false, 0},
		{[]Result{Passed}, true, 0},
		{[]Result{Inconclusive}, false, 5 * time.Second},
		{[]Result{RejectedGood}, false, 5 * time.Second},
		{[]Result{Inconclusive, Passed}, true, 0},
		{[]Result{Passed, Inconclusive, Inconclusive}, true, 10 * time.Second},
		{[]Result{Passed, RejectedGood}, true, 5 * time.Second},
		{[]Result{Passed, AcceptedBad, Inconclusive}, false, 10 * time.Second},
		{[]Result{AcceptedBad, Passed, Passed}, false, 5 * time.Second},
		{[]Result{AcceptedBad, Passed, Passed, AcceptedBad, Passed}, false, 5 * time.Second},
		{[]Result{AcceptedBad, Passed, Passed, Passed}, true, 0},
		{[]Result{AcceptedBad, AcceptedBad, AcceptedBad, AcceptedBad, AcceptedBad, AcceptedBad, AcceptedBad, AcceptedBad}, false, 5 * time.Minute},
	} {
		now := untested()
		for _, result := range test.history {
			now = now.after(SelfTest{Result: result, Cases: []Case{{Result: result}}})
		}
		if trusted := now.owed == 0; trusted != test.trusted || now.retest != test.retest {
			t.Errorf("after %v: trusted %t, retest in %s", test.history, trusted, now.retest)
		}
	}
}
