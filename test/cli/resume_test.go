//go:build unix

package cli_test

import (
	"maps"
	"net/http"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// stallingAgent keeps its first caller waiting on the call that follows the answered ones.
type stallingAgent struct {
	url     string
	stalled chan struct{}

	mu     sync.Mutex
	total  int
	calls  map[trial]int
	cutOff trial
}

func newStallingAgent(t *testing.T, answered int, wrongOnce trial) *stallingAgent {
	a := &stallingAgent{stalled: make(chan struct{}), calls: map[trial]int{}}
	a.url = agent(t, func(r *http.Request, asked trial) string {
		a.mu.Lock()
		a.total++
		a.calls[asked]++
		stall, wrong := a.total == answered+1, asked == wrongOnce && a.calls[asked] == 1
		if stall {
			a.cutOff = asked
		}
		a.mu.Unlock()
		if stall {
			close(a.stalled)
			<-r.Context().Done()
		}
		if wrong {
			return wrongAnswer
		}
		return rightAnswer
	})
	return a
}

// interrupt starts a run and signals it once the agent has stalled.
func (a *stallingAgent) interrupt(p *project, signal os.Signal, flags ...string) *process {
	p.t.Helper()
	running := p.start(append([]string{"run", "-f", ".", "-o", "json"}, flags...)...)
	select {
	case <-a.stalled:
	case <-time.After(2 * time.Minute):
		p.t.Error("the run never reached the stalling call")
	}
	must(p.t, running.cmd.Process.Signal(signal))
	return running.wait()
}

func (a *stallingAgent) wantOnlyTheCutOffTrialRepeated(t *testing.T) {
	t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	repeated := maps.Clone(a.calls)
	maps.DeleteFunc(repeated, func(_ trial, calls int) bool { return calls == 1 })
	if diff := cmp.Diff(map[trial]int{a.cutOff: 2}, repeated); diff != "" {
		t.Errorf("repeated trials (-want +got):\n%s", diff)
	}
}

func wantTrials(t *testing.T, status *v1alpha1.EvalRunStatus, want v1alpha1.TrialCounts) {
	t.Helper()
	got := *status.Trials
	got.Reissued = 0 // depends on how much the shard had leased ahead
	if got != want {
		t.Errorf("trials are %+v, want %+v", got, want)
	}
}

func TestResumeAfterASignalKeepsEveryResult(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			a, p := newStallingAgent(t, 7, trial{"routine-0", 1}), newProject(t)
			p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 5))
			p.writeRun(a.url, "concurrency: 1")

			status := a.interrupt(p, signal).exits(exitInconclusive).status()
			wantTrials(t, status, v1alpha1.TrialCounts{Planned: 15, Passed: 6, Failed: 1, NotRun: 8})
			if !status.Partial {
				t.Error("the interrupted run is not marked partial")
			}
			contains(t, status.State().Message, "continue it with --resume")

			wantTrials(t, p.run("--resume").exits(exitPassed).status(), v1alpha1.TrialCounts{Planned: 15, Passed: 14, Failed: 1})
			a.wantOnlyTheCutOffTrialRepeated(t)
			p.run("--resume").isRefused("it has already ended Passed")
		})
	}
}

func TestResumeDoesNotGiveACriticalFailureAnotherRoll(t *testing.T) {
	t.Parallel()
	a, p := newStallingAgent(t, 2, trial{"payout-0", 0}), newProject(t)
	p.write("cases.jsonl", scenarios("payout", v1alpha1.RiskHigh, 2))
	p.writeRun(a.url, "concurrency: 1")
	a.interrupt(p, os.Interrupt).exits(exitFailed)
	wantTrials(t, p.run("--resume").exits(exitFailed).status(), v1alpha1.TrialCounts{Planned: 6, Passed: 5, Failed: 1})
}

func TestResumeAfterAKillRepeatsNoRecordedTrial(t *testing.T) {
	t.Parallel()
	a, p := newStallingAgent(t, 9, trial{}), newProject(t)
	p.write("cases.jsonl", scenarios("payout", v1alpha1.RiskHigh, 3)+scenarios("routine", v1alpha1.RiskMedium, 2))
	// With stopEarly the first routine call proves that the nine critical trials are in the store.
	p.writeRun(a.url, "concurrency: 1", "stopEarly: true")
	a.interrupt(p, os.Kill).exits(-1)

	status := p.run("--resume").exits(exitPassed).status()
	wantTrials(t, status, v1alpha1.TrialCounts{Planned: 15, Passed: 15})
	if status.Trials.Reissued == 0 {
		t.Error("the trial that was cut off is not counted as issued again")
	}
	a.wantOnlyTheCutOffTrialRepeated(t)
}

func TestResumeRefusesAnotherSpecOrDataset(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			a, p := newStallingAgent(t, 0, trial{}), newProject(t)
			cases := scenarios("routine", v1alpha1.RiskMedium, 2)
			settings := []string{"concurrency: 1", "select: {risks: [medium]}", "resources: {limits: {cpu: 1}}"}
			p.write("cases.jsonl", cases)
			p.writeRun(a.url, settings...)
			a.interrupt(p, signal)

			p.run("--resume", "--target", uncalledAgent(t)).isRefused("cannot resume nightly: its spec has changed; leave out --resume")
			p.writeRun(a.url, append(settings, "policy: {minPassRate: 0.5}")...)
			p.run("--resume").isRefused("its spec has changed")

			// Writing out a default is no change.
			p.writeRun(a.url, append(settings, "trials: 3")...)
			p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 1))
			p.run("--resume").isRefused("its dataset has changed")

			p.write("cases.jsonl", cases)
			wantTrials(t, p.run("--resume").exits(exitPassed).status(), v1alpha1.TrialCounts{Planned: 6, Passed: 6})
		})
	}
}

func TestAResumedRunKeepsItsBaseline(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 2))
	p.writeRun(agentSaying(t, rightAnswer), "concurrency: 1")
	p.run("--save-baseline", "first.json").exits(exitPassed)
	p.run("--save-baseline", "second.json").exits(exitPassed)

	a := newStallingAgent(t, 2, trial{})
	p.writeRun(a.url, "concurrency: 1")
	a.interrupt(p, syscall.SIGINT, "--baseline", "first.json").exits(exitInconclusive)
	p.run("--resume", "--baseline", "second.json").isRefused("its baseline has changed")
	if got := p.run("--resume").exits(exitPassed).status().Comparison; got == nil || got.Ties != 2 {
		t.Errorf("the comparison is %+v", got)
	}
}

func TestAnInterruptedRunIsReportedAndNeverGreen(t *testing.T) {
	t.Parallel()
	p, a := newProject(t), newStallingAgent(t, 2, trial{})
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskMedium, 2))
	p.writeRun(a.url, "concurrency: 1")
	a.interrupt(p, syscall.SIGTERM, everyReport...).exits(exitInconclusive)
	contains(t, p.report("junit.xml"), `<error type="Cancelled"`)
	contains(t, p.evalatch("report", "nightly", "-o", "junit").exits(exitPassed).stdout.String(), `<error type="TrialsNotRun"`)
}
