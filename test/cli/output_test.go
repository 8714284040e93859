package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestOutputIsOnlyTheEvalRun(t *testing.T) {
	t.Parallel()
	for format, start := range map[string]string{"json": "{\n", "yaml": "apiVersion: "} {
		t.Run(format, func(t *testing.T) {
			p := newProject(t)
			p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 2))
			p.writeRun(agentSaying(t, wrongAnswer))
			ended := p.evalatch("run", "-f", ".", "-o", format).exits(exitFailed)
			contains(t, ended.stderr.String(), "FAILED  nightly")

			// Strict decoding also shows that the key n is quoted: bare, it would read as false.
			var run v1alpha1.EvalRun
			printed := ended.stdout.String()
			must(t, yaml.UnmarshalStrict([]byte(printed), &run))
			if !strings.HasPrefix(printed, start) || run.Kind != v1alpha1.KindEvalRun || run.Name != "nightly" || run.Spec.Trials != 3 ||
				run.Status.Verdict != v1alpha1.VerdictFailed || run.Status.Score.N != 2 || run.Status.ObservedGeneration != run.Generation {
				t.Errorf("standard output is not the finished run with its defaults:\n%s", printed)
			}

			// What was printed can be run again, and its status has no say in the new run.
			p.stdin = printed
			status := p.evalatch("run", "-f", "-", "-f", "cases.jsonl", "--target", agentSaying(t, rightAnswer), "-o", "json").exits(exitPassed).status()
			if len(status.Findings)+len(status.Failures) > 0 || status.State().Phase != v1alpha1.PhaseReady {
				t.Errorf("the old status shows through: %+v", status)
			}
		})
	}
}

func TestEachCallIsANewRun(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	url := agent(t, func(*http.Request, trial) string {
		calls.Add(1)
		return rightAnswer
	})
	p := newProject(t)
	p.write("Smoke cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 1))
	for range 2 {
		contains(t, p.evalatch("run", "-f", "Smoke cases.jsonl", "--target", url).exits(exitPassed).stdout.String(), "PASSED  smoke-cases")
	}
	if calls.Load() != 6 {
		t.Errorf("the agent was called %d times, want 6", calls.Load())
	}
	if ignored, err := os.ReadFile(filepath.Join(p.dir, ".evalatch", ".gitignore")); string(ignored) != "*\n" {
		t.Errorf("the default store is not kept out of git: %q, %v", ignored, err)
	}
}

func TestAnAgentCannotWriteToTheTerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 1))
	p.writeRun(agentSaying(t, `{"output":"\u001b[2J\u009b2J\nPASSED"}`))
	if summary := p.evalatch("run", "-f", ".").exits(exitFailed).stdout.String(); strings.ContainsAny(summary, "\x1b\u009b") || strings.Contains(summary, "\nPASSED") {
		t.Errorf("control characters reached the summary: %q", summary)
	}
}
