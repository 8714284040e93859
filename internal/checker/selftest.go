package checker

import (
	"context"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// Result is how a self-test, or one of its cases, ended.
type Result string

// The results. Inconclusive says that the judge gave no answer, which shows nothing about its answers.
const (
	Passed       Result = "passed"
	Inconclusive Result = "inconclusive"
	RejectedGood Result = "rejectedGood"
	AcceptedBad  Result = "acceptedBad"
)

// results are in order, the worst last.
var results = []Result{Passed, Inconclusive, RejectedGood, AcceptedBad}

// Case is the good fan-out, or one planted fault.
type Case struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Reason string `json:"reason"`
}

// SelfTest is the worst result among its cases.
type SelfTest struct {
	Result Result `json:"result"`
	Cases  []Case `json:"cases"`
	// NotChecked names the checks that this checker does not make.
	NotChecked []string `json:"notChecked,omitempty"`
}

// SelfTest checks the known good fan-out, and then copies of it with one fault each. It stores and counts nothing.
func (c *Checker) SelfTest(ctx context.Context) SelfTest {
	good := c.check(ctx, c.good)
	first := Case{"good", Passed, good.Message}
	switch good.Outcome {
	case trace.Pass:
	case trace.Fail:
		first.Result = RejectedGood
	default:
		first.Result = Inconclusive
	}
	test := SelfTest{Cases: []Case{first}}
	for _, planted := range c.plants() {
		test.Cases = append(test.Cases, c.try(ctx, planted))
	}
	test.Result = slices.MaxFunc(test.Cases, func(a, b Case) int { return slices.Index(results, a.Result) - slices.Index(results, b.Result) }).Result
	test.NotChecked = slices.DeleteFunc(c.notChecked(nil), func(name string) bool { return slices.Contains(c.checks(), name) })
	return test
}

// try wants the check that the fault is meant for to find it, since another would hide that it is blind.
func (c *Checker) try(ctx context.Context, planted plant) Case {
	result := Case{Name: strings.TrimSpace(nameOf(planted.check, planted.branch) + " " + planted.variant), Result: AcceptedBad}
	asked := slices.DeleteFunc(slices.Clone(c.criteria), func(other criterion) bool { return other.Name != planted.check })
	var scores []Score
	// A fault that is made up for the judge cannot be made to fit the user's schema.
	if planted.written || len(asked) == 0 {
		scores = c.codeScores(planted.fanOut)
	}
	if len(scores) == 0 || outcomeOf(scores) == trace.Pass {
		scores = append(scores, c.judgeScores(ctx, planted.fanOut, asked)...)
	}
	verdict := c.verdict(planted.fanOut, scores)
	i := slices.IndexFunc(scores, func(s Score) bool { return s.Check == planted.check && (s.Branch == "" || s.Branch == planted.branch) })
	switch {
	case i < 0:
		result.Reason = "that check was not reached: " + verdict.Message
	case scores[i].Outcome == trace.Fail && !verdict.Usable:
		result.Result, result.Reason = Passed, scores[i].Reason
	case scores[i].Outcome == trace.TestError:
		result.Result, result.Reason = Inconclusive, scores[i].Reason
	case planted.advice != "":
		result.Reason = planted.advice
	default:
		result.Reason = "the check let it through: " + scores[i].Reason
	}
	return result
}

// Summary gives the first case that has the worst result.
func (t SelfTest) Summary() string {
	if t.Result == Passed {
		return "the good fan-out was accepted, and every planted fault was found"
	}
	worst := t.Cases[slices.IndexFunc(t.Cases, func(c Case) bool { return c.Result == t.Result })]
	return strings.Join([]string{string(t.Result), worst.Name, worst.Reason}, ": ")
}
