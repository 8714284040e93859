package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/plan"
	"github.com/evalatch/evalatch/test/judges"
)

func (p *project) plan(flags ...string) (planned plan.Plan) {
	p.t.Helper()
	printed := p.evalatch(append([]string{"plan", "-f", ".", "-o", "json"}, flags...)...).exits(exitPassed).stdout.String()
	must(p.t, json.Unmarshal([]byte(printed), &planned))
	return planned
}

func counting(calls *atomic.Int64, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		handler.ServeHTTP(w, r)
	})
}

func replying(text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
}

func TestAPlanCountsTheCallsThatARunThenMakes(t *testing.T) {
	t.Parallel()
	var agentCalls, judgeCalls, userCalls atomic.Int64
	p := newProject(t)
	p.write("cases.jsonl", `{"id":"one","input":"hi","expect":{"assertions":["It is kind.","It is short."]}}
{"id":"thread","turns":[{"input":"hi"},{"input":"and?"},{"input":"bye"}],"expect":{"output":{"equals":"ok"}}}
{"id":"chat","simulate":{"goal":"Chat.","maxTurns":4},"expect":{"forbidden":[{"tool":"delete"}]}}`)
	p.writeRun(serve(t, counting(&agentCalls, replying(rightAnswer))), "trials: 2",
		fmt.Sprintf("judge: {name: m, samples: 5, price: {input: 1, output: 1}, url: '%s'}", serve(t, counting(&judgeCalls, &judges.Server{Script: judges.AlwaysPass}))),
		fmt.Sprintf("simulator: {name: m, url: '%s'}", serve(t, counting(&userCalls, replying(`{"choices":[{"message":{"role":"assistant","content":"more"},"finish_reason":"stop"}]}`)))))

	calls := p.plan().Calls
	want := plan.Calls{
		Agent: plan.Bounds{Least: 10, Most: 16, Retries: 32}, Judge: plan.Bounds{Least: 12, Most: 20, Retries: 40}, SimulatedUser: plan.Bounds{Least: 4, Most: 8, Retries: 16},
	}
	if files, _ := os.ReadDir(p.dir); calls != want || len(files) != 2 || agentCalls.Load()+judgeCalls.Load()+userCalls.Load() > 0 {
		t.Errorf("the plan is %+v, and left %v", calls, files)
	}
	// This user never gives up, and this judge never wavers.
	status := p.run().exits(exitPassed).status()
	if agentCalls.Load() != calls.Agent.Most || userCalls.Load() != calls.SimulatedUser.Most || judgeCalls.Load() != calls.Judge.Least {
		t.Errorf("the run made %d, %d and %d calls", agentCalls.Load(), judgeCalls.Load(), userCalls.Load())
	}
	if cost := p.plan().Effort.JudgeCostUSD; cost == nil || fmt.Sprintf("%.6f", *cost) != fmt.Sprintf("%.6f", *status.Judging.CostUSD) {
		t.Errorf("the judge would cost %v, and did cost %v", cost, *status.Judging.CostUSD)
	}
}

func TestAPlansBoundsAreReachedByRetriesAndConfirmation(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	p := newProject(t)
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskMedium, 4))
	p.writeRun(agentSaying(t, rightAnswer))
	p.run().exits(exitPassed)
	p.writeRun(serve(t, counting(&calls, replying(wrongAnswer))), "baseline: {run: nightly}", "concurrency: 12")
	bounds := p.plan().Calls.Agent
	if p.run().exits(exitFailed); bounds.Confirmation == 0 || calls.Swap(0) != bounds.Most+bounds.Confirmation {
		t.Errorf("confirmation went otherwise than %+v", bounds)
	}
	p.run("--target", serve(t, counting(&calls, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })))).exits(exitInconclusive)
	if calls.Load() != bounds.Most+bounds.Retries {
		t.Errorf("%d calls, against %+v", calls.Load(), bounds)
	}
}

func TestAGatesPlanNamesItsFlakyScenarios(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", manifest("EvalDataset", "cases", "version: v1", "defaults: {expect: {output: {equals: ok}}}",
		"scenarios: [{id: shaky, risk: high, input: a}, {id: firm, risk: high, input: b}, {id: smoke, input: c}, {id: other, input: d}]"))
	p.writeRun(agent(t, func(_ *http.Request, asked trial) string {
		return map[bool]string{true: wrongAnswer, false: rightAnswer}[asked == trial{"shaky", 1}]
	}))
	p.run().exits(exitFailed)
	p.run().exits(exitFailed)
	p.write("gate.txt", manifest("ReleaseGate", "support", "run: {dataset: {name: cases, version: v1}, select: {ids: [smoke]}, trials: 2, "+
		"target: {protocol: openai, model: {name: m, maxSteps: 5, url: '"+uncalledAgent(t)+"'}}}"))
	p.stdin = p.read("gate.txt")
	contains(t, p.evalatch("plan", "-f", "-", "--drop", "0.05").exits(exitPassed).stdout.String(),
		"ReleaseGate support", "6: 3 scenarios (3 counted, 2 critical), k=2", "6 to 30", "past runs    2", "n=3, k=2 is too few to see any drop",
		"shaky failed 2 of 6: 56% of runs (95% band 18% to 91%)")
	if past := p.plan("--past", "1").PastRuns; len(past) != 1 {
		t.Errorf("--past 1 drew on %v", past)
	}

	for _, drop := range []string{"0", "5", "NaN"} {
		p.evalatch("plan", "-f", ".", "--drop", drop).isRefused("write 0.05 for five points")
	}
	p.stdin = strings.Replace(p.read("run.yaml"), "nightly", "weekly", 1)
	p.evalatch("plan", "-f", ".", "-f", "-").isRefused("give one at a time")
	p.evalatch("plan", "-f", ".", "--gate", "support").isRefused("leave out the files")
	p.evalatch("plan", "-f", ".", "--store", "typo.db").isRefused("there is no store")
	p.evalatch("plan", "run.yaml").isRefused("dataset cases is not in the files")
}

func TestPlanAndRegradeTakeTheRunOfAFolderThatAlsoHasAGate(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("case", v1alpha1.RiskMedium, 2))
	p.writeRun(agentSaying(t, rightAnswer))
	p.write("gate.yaml", manifest("ReleaseGate", "support", "workload: {kind: Rollout, name: support}", "run: {dataset: {name: cases}, target: {port: 8080}}"))
	p.run().exits(exitPassed)
	contains(t, p.evalatch("plan", "-f", ".").exits(exitPassed).stdout.String(), "EvalRun nightly")
	p.evalatch("regrade", "nightly", "-f", ".").exits(exitPassed)
}
