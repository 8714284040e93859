package cli

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
)

// A command's own flag would silently take the place of kubectl's, and reach another cluster than was meant.
func TestNoCommandShadowsKubectlsFlags(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Flag("kubeconfig") != nil {
			new(kubeapi.Options).Flags().VisitAll(func(standard *pflag.Flag) {
				if flag := cmd.Flag(standard.Name); flag == nil || flag.Usage != standard.Usage {
					t.Errorf("%s lacks kubectl's --%s", cmd.CommandPath(), standard.Name)
				}
			})
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(Root())
}

func TestSuggestionsTakeThePluginsName(t *testing.T) {
	const text = "evalatch run -f x, `evalatch gate retry a`, $(evalatch submit), kubectl evalatch list, /evalatch gate records, this evalatch reads"
	const renamed = "kubectl evalatch run -f x, `kubectl evalatch gate retry a`, $(kubectl evalatch submit), kubectl evalatch list, /evalatch gate records, this evalatch reads"
	for binary, want := range map[string]string{"/bin/evalatch": text, "/bin/kubectl-evalatch": renamed, "kubectl-evalatch.EXE": renamed} {
		root := Root()
		answerTo(root, []string{binary})
		if got := named(root, text); got != want {
			t.Errorf("%s: got %s", binary, got)
		}
	}
}

func TestASuggestedCommandKeepsTheClusterAndNoCredential(t *testing.T) {
	cmd, flags, _ := Root().Find(strings.Fields("gate status --context it's --token s3cret --password s3cret --as-group a --as-group b --operator-namespace ops --disable-compression"))
	if err := cmd.ParseFlags(flags); err != nil {
		t.Fatal(err)
	}
	const want = `evalatch gate retry g -n shop --as-group a --as-group b --context 'it'\''s' '--disable-compression=true' --reason ''`
	if got := commandFor(cmd, &kubeapi.Client{Namespace: "shop"}, "gate", "retry", "g", "--reason", ""); got != want {
		t.Errorf("got %s", got)
	}
}

func TestFollowingOutlastsErrors(t *testing.T) {
	answer := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: "no"}}
	}
	for name, test := range map[string]struct {
		err     error
		lasts   time.Duration
		outlast bool
	}{
		"an outage":       {errors.New("connection refused"), outageGrace / 2, true},
		"a long outage":   {errors.New("connection refused"), 2 * outageGrace, false},
		"a busy server":   {answer(http.StatusTooManyRequests), outageGrace / 2, true},
		"a brief denial":  {answer(http.StatusForbidden), denialGrace / 2, true},
		"a right revoked": {answer(http.StatusForbidden), 2 * denialGrace, false},
		"a deleted run":   {answer(http.StatusNotFound), time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				w := runWatch{run: &v1alpha1.EvalRun{}, log: &strings.Builder{}, read: func(context.Context) (*v1alpha1.EvalRun, error) {
					if time.Since(start) < test.lasts {
						return nil, test.err
					}
					return &v1alpha1.EvalRun{Status: v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictPassed}}, nil
				}}
				if err := w.wait(t.Context()); (err == nil) != test.outlast {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestFollowingShowsTimeLeftAndEndsAtAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		start := time.Now()
		w := runWatch{run: &v1alpha1.EvalRun{}, log: &log, read: func(context.Context) (*v1alpha1.EvalRun, error) {
			run, finished := &v1alpha1.EvalRun{}, int32(time.Since(start)/time.Second)
			run.Status.SetState(1, v1alpha1.Reconciling(v1alpha1.ReasonRunning, ""))
			if run.Status.Trials = (&v1alpha1.TrialCounts{Planned: 700, NotRun: 700 - finished}); finished > 70 {
				run.Status.SetState(1, v1alpha1.Stalled(v1alpha1.ReasonTargetInvalid, "mend it"))
			}
			return run, nil
		}}
		if err := w.wait(t.Context()); err == nil || !strings.Contains(err.Error(), "mend it") || !strings.Contains(log.String(), "/700 trials, about 10m left\n") {
			t.Errorf("got %v after:\n%s", err, &log)
		}
	})
}

func TestTimeLeftIgnoresTheStartAndEarlierTrials(t *testing.T) {
	start, estimate := time.Now(), pace{finished: 500}
	for _, step := range []struct {
		second, finished int32
		want             string
	}{{0, 500, ""}, {90, 510, ""}, {100, 520, ", about 80s left"}, {105, 520, ", about 80s left"}, {180, 600, ""}} {
		if got := estimate.update(engine.Progress{Planned: 600, Finished: step.finished}, start.Add(time.Duration(step.second)*time.Second)); got != step.want {
			t.Errorf("after %ds: got %q, want %q", step.second, got, step.want)
		}
	}
}

func TestWhatStatusAdvises(t *testing.T) {
	now := time.Now()
	earlier := metav1.NewTime(now.Add(-time.Hour))
	because := func(reason v1alpha1.Reason) func(*v1alpha1.ReleaseGate) {
		return func(gate *v1alpha1.ReleaseGate) {
			gate.Status.SetState(gate.Generation, v1alpha1.Stalled(reason, "so"))
			gate.Status.Since = &earlier
		}
	}
	bypassed := func(gate *v1alpha1.ReleaseGate) { gate.Status.Live = &v1alpha1.Live{Bypassed: true} }
	waiting := func(gate *v1alpha1.ReleaseGate) { gate.Status.WaitingSince = &earlier }
	runOf := func(deadline v1alpha1.Duration, status v1alpha1.EvalRunStatus, reason v1alpha1.Reason) *v1alpha1.EvalRun {
		run := &v1alpha1.EvalRun{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: earlier}, Spec: v1alpha1.EvalRunSpec{Deadline: deadline}, Status: status}
		run.Status.SetState(1, v1alpha1.Reconciling(reason, ""))
		return run
	}
	evaluating := gateWith(v1alpha1.VerdictPending, because(v1alpha1.ReasonEvaluating))
	complete := v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictInconclusive, CompletionTime: &earlier, Trials: &v1alpha1.TrialCounts{Planned: 3, Passed: 3}}
	for name, test := range map[string]struct {
		gate *v1alpha1.ReleaseGate
		run  *v1alpha1.EvalRun
		want string
	}{
		"a bypass of a failed gate":   {gateWith(v1alpha1.VerdictFailed, bypassed), nil, "fix override rollback"},
		"a bypass behind an open one": {gateWith(v1alpha1.VerdictPassed, bypassed), nil, "rollback"},
		"a start deadline":            {gateWith(v1alpha1.VerdictInconclusive, waiting), nil, "wait"},
		"a judge under its bar":       {gateWith(v1alpha1.VerdictInconclusive, because(v1alpha1.ReasonJudgeMissedBar)), nil, "override"},
		"no trial left to retry":      {gateWith(v1alpha1.VerdictInconclusive, because(v1alpha1.ReasonBandAcrossThreshold)), runOf("2h", complete, "x"), "override"},
		"a run under way":             {evaluating, runOf("2h", v1alpha1.EvalRunStatus{}, v1alpha1.ReasonRunning), "follow override"},
		"a run past its deadline":     {evaluating, runOf("10m", v1alpha1.EvalRunStatus{}, v1alpha1.ReasonRunning), "operator"},
		"a run that nobody starts":    {evaluating, runOf("2h", v1alpha1.EvalRunStatus{}, ""), "operator"},
		"a verdict that nobody heeds": {evaluating, runOf("2h", complete, "x"), "operator"},
		"a gate never seen":           {gateWith(""), nil, "operator"},
		"a gate on its way out":       {gateWith(v1alpha1.VerdictPassed, deleted), nil, ""},
	} {
		c := gateCase{gate: test.gate, run: test.run, now: now, command: func(words ...string) string { return strings.Join(words, " ") }}
		if test.run != nil {
			c.result = &test.run.Status
		}
		status := c.explain(3)
		var got []string
		for _, advice := range status.Next {
			got = append(got, advice.Action)
		}
		if !slices.Equal(got, strings.Fields(test.want)) || status.Open != (test.want == "rollback") {
			t.Errorf("%s: got %s and open %v, want %s", name, got, status.Open, test.want)
		}
	}
}

// sweptArchive has one run, and none of its attempts.
type sweptArchive struct {
	store.Archive
	record *store.RunRecord
}

func (a sweptArchive) Run(context.Context, string) (*store.RunRecord, error) { return a.record, nil }

func (sweptArchive) Content(context.Context, *store.RunRecord) (*dataset.Content, error) {
	return &dataset.Content{Scenarios: []dataset.Entry{{ID: "refund", Risk: v1alpha1.RiskHigh}}}, nil
}

func (sweptArchive) Subjects(context.Context, *store.RunRecord, store.SubjectFilter) (store.Page[label.Subject], error) {
	return store.Page[label.Subject]{}, nil
}

func TestStatusStillNamesTheScenarioWhenTheTrialsAreSwept(t *testing.T) {
	archive := sweptArchive{record: &store.RunRecord{Spec: v1alpha1.DefaultEvalRunSpec(), Result: &v1alpha1.EvalRunStatus{
		Verdict: v1alpha1.VerdictFailed, Trials: &v1alpha1.TrialCounts{Planned: 3, Failed: 3},
		Failures: []v1alpha1.Failure{{Scenario: "refund", Risk: v1alpha1.RiskHigh, Trials: 3}},
	}}}
	c := gateCase{gate: gateWith(v1alpha1.VerdictFailed), command: func(words ...string) string { return strings.Join(words, " ") }}
	c.unread = c.readTraces(t.Context(), &openArchive{Archive: archive}, 3)
	if status := c.explain(3); len(status.Blockers) != 1 || !strings.Contains(status.Next[0].Command, "--only refund") {
		t.Errorf("got %+v", status)
	}
	if _, err := (&showOptions{run: "gone"}).subjectOfRun(t.Context(), archive, false); !errors.Is(err, inspect.ErrSwept) {
		t.Errorf("trace show should say where the trials went, and says %v", err)
	}
}
