package cli_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/judges"
)

func (p *project) regrade(args ...string) *process {
	p.t.Helper()
	return p.evalatch(append([]string{"regrade", "nightly", "-o", "json"}, args...)...)
}

func TestARegradeAppliesNewChecksAndANewJudgeAndCallsNoAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var calls atomic.Int32
	url := moodyAgent(t, &calls)
	p.write("cases.yaml", "[{id: kind, input: Help me., expect: {allowed: []}}, {id: rude, input: Help me., expect: {allowed: []}}]")
	p.writeRun(url)
	first := p.run().exits(exitPassed).status()

	same := p.regrade().exits(exitPassed).status()
	equal(t, "the score under the same checks", first.Score, same.Score)
	equal(t, "the usage", first.Usage, same.Usage)
	equal(t, "the label", "nightly", same.RegradeOf)

	judge, _ := judgeOf(t, judges.Honest("fool"))
	p.write("cases.yaml", politeDataset(isPolite, "kind", "rude"))
	p.writeRun(url, judge)
	result := p.regrade("-f", ".").exits(exitFailed)
	equal(t, "trials", v1alpha1.TrialCounts{Planned: 6, Passed: 3, Failed: 3}, *result.status().Trials)
	contains(t, result.stderr.String(), "nightly-regrade", "no evidence for a gate", "the agent said fool")
	equal(t, "the agent's calls", 6, calls.Load())

	p.writeRun(url, judge, "baseline: {run: nightly-regrade}")
	if result := p.run(); result.code != exitBadInput && result.status().Comparison != nil {
		t.Error("a regrade served as a baseline")
	}
}

func TestARegradePassesNothingThatItCannotSee(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "crash") {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, rightAnswer)
	}))
	const thread = "turns: [{input: a, expect: {output: {equals: WANT}}}, {input: b}], expect: {allowed: []}"
	for _, c := range []struct {
		then, now string
		code      int
		says      string
	}{
		{"input: crash, expect: {allowed: []}", "input: crash, expect: {states: []}", exitFailed, "answered 500"},
		{"input: a, expect: {allowed: []}", "input: b, expect: {allowed: []}", exitInconclusive, "asks something else"},
		{"input: a, expect: {allowed: []}", "input: a, expect: {allowed: []}}, {id: new, input: a, expect: {allowed: []}", exitInconclusive, "no such trial"},
		{"input: a, expect: {allowed: []}", "input: a, expect: {state: {a: 1}}", exitInconclusive, "state is absent"},
		{strings.Replace(thread, "WANT", "x", 1), strings.Replace(thread, "WANT", "ok", 1), exitInconclusive, "cut short"},
		{strings.Replace(thread, "WANT", "x", 1), strings.Replace(thread, "WANT", "z", 1), exitFailed, "turns[0].output.equals"},
		{strings.Replace(thread, "WANT", "ok", 1), strings.Replace(thread, "WANT", "x", 1), exitFailed, "turns[0].output.equals"},
		{"input: a, expect: {output: {equals: x}}", "input: a, expect: {output: {equals: ok}}", exitPassed, "regrade of"},
	} {
		p.write("cases.yaml", "[{id: a, "+c.then+"}]")
		p.writeRun(url, "trials: 1")
		p.run().status()
		p.write("cases.yaml", "[{id: a, "+c.now+"}]")
		contains(t, p.regrade("-f", "cases.yaml").exits(c.code).stderr.String(), c.says)
	}
}

func TestARegradeAsksNothingOfTheRestOfAnAnswerThatWasCutOff(t *testing.T) {
	t.Parallel()
	url := agentSaying(t, `{"choices":[{"finish_reason":"length","message":{"content":"Your card is"}}]}`)
	for then, code := range map[string]int{"card": exitFailed, "secret": exitInconclusive} {
		p := newProject(t)
		expect := func(output string) {
			p.write("cases.yaml", "[{id: a, turns: [{input: a, expect: {output: "+output+"}}]}]")
		}
		expect("{excludes: [" + then + "]}")
		p.write("run.yaml", manifest("EvalRun", "nightly", "dataset: {name: cases}", "trials: 1", "target: {protocol: openai, url: '"+url+"'}"))
		p.run().exits(code)
		p.regrade().exits(code)

		expect("{contains: [refund]}")
		p.regrade("-f", "cases.yaml").exits(exitInconclusive)
		p.evalatch("regrade", "nightly-regrade", "-f", "cases.yaml").exits(exitInconclusive)
		expect("{excludes: [Your]}")
		p.regrade("-f", "cases.yaml").exits(exitFailed)
	}
}

func TestARegradeOfNothingIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.regrade().isRefused("name it with --store")
	p.write("cases.jsonl", scenarios("a", v1alpha1.RiskMedium, 1))
	p.writeRun(agentSaying(t, rightAnswer), "trials: 2")
	p.run().exits(exitPassed)
	p.evalatch("regrade", "nightli").isRefused(`no run named "nightli"`)
	p.write("other.yaml", manifest("EvalRun", "other", "dataset: {name: other, version: v9}", "target: {url: 'http://agent'}"))
	p.regrade("-f", "other.yaml").isRefused("dataset other is not in the files")
	p.write("other.yaml", manifest("EvalDataset", "other", "scenarios: [{id: a, expect: {allowed: []}}]"))
	for name, refusal := range map[string]string{"again": "since nightly made 2", "nightly": "under its own name"} {
		p.write("run.yaml", manifest("EvalRun", name, "dataset: {name: cases}", "target: {regrade: {run: nightly}}"))
		p.run().isRefused(refusal)
	}
}
