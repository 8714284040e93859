package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	// tracePatience keeps an operator that does not answer from holding up what the API server has said.
	tracePatience = 20 * time.Second
	// operatorLag is more than a working operator takes to act on anything.
	operatorLag = time.Minute
)

type gateExplainer struct {
	archive archiveFlags
	limit   int
	output  string
}

func newGateStatusCommand(cluster *kubeapi.Options) *cobra.Command {
	var e gateExplainer
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Say why a gate is shut, and what to do about it",
		Long: "Show the rule that decided, the scenarios, checks and calls behind it, the command that reproduces the failure\n" +
			"on this machine, and the approve, retry or override command that fits. The calls take the right to read traces.\n\n" +
			"Exit codes: 0 open, 1 Failed, 2 shut for any other reason or out of date, 3 bad usage or no access.",
		Example: "  evalatch gate status support -n shop",
		Args:    oneGateName,
		RunE: func(cmd *cobra.Command, args []string) error {
			e.archive.cluster = *cluster
			return e.run(cmd, args[0])
		},
	}
	bindOperator(cmd, &e.archive.operatorNamespace)
	cmd.Flags().IntVar(&e.limit, "limit", 3, "the most scenarios to show; 0 for all")
	bindOutput(cmd, &e.output, "print all of it as json or yaml")
	return cmd
}

func (e *gateExplainer) run(cmd *cobra.Command, name string) error {
	if e.limit < 0 {
		return errors.New("--limit must be 0 or more")
	}
	ctx := cmd.Context()
	client, err := kubeapi.New(e.archive.cluster)
	if err != nil {
		return err
	}
	c := gateCase{now: time.Now()}
	c.command = func(words ...string) string { return commandFor(cmd, client, words...) }
	if c.gate, err = client.Gate(ctx, name); err != nil {
		return withNames(ctx, client, "releasegates", name, err)
	}
	if c.gate.Status.Run != "" {
		// The gate's own word is enough where its run is gone, or not the user's to read.
		if c.run, _ = client.Run(ctx, c.gate.Status.Run); c.run != nil {
			c.result = &c.run.Status
		}
		if c.hasTrialsToShow() {
			c.unread = e.archive.useCluster(func(open *openArchive) error { return c.readTraces(ctx, open, e.limit) })
		}
	}
	status := c.explain(e.limit)
	status.Message = named(cmd, status.Message)
	for i := range status.Findings {
		status.Findings[i].Message = named(cmd, status.Findings[i].Message)
	}

	if e.output != "" {
		err = encodeAs(cmd.OutOrStdout(), e.output, status)
	} else {
		err = report.Gate(cmd.OutOrStdout(), status, wantsColour(cmd.OutOrStdout()))
	}
	if status.Stale != "" {
		return exitAfter(v1alpha1.VerdictInconclusive, err)
	}
	return exitAfter(status.Verdict, err)
}

// gateCase is all that could be read about a gate.
type gateCase struct {
	gate *v1alpha1.ReleaseGate
	// run is nil if the EvalRun could not be read, and result if the store could not give its status either.
	run    *v1alpha1.EvalRun
	result *v1alpha1.EvalRunStatus
	// blockers come from the store, unless unread says why not.
	blockers []report.Blocker
	unread   error

	now time.Time
	// command words one of ours for this cluster and namespace.
	command func(words ...string) string
}

func (c *gateCase) hasTrialsToShow() bool {
	switch {
	case c.gate.Status.Verdict == v1alpha1.VerdictPassed:
		return false
	case c.result == nil:
		return c.gate.Status.Verdict != v1alpha1.VerdictPending
	default:
		return c.result.Trials != nil && c.result.Trials.Failed+c.result.Trials.Errored > 0
	}
}

func (c *gateCase) readTraces(ctx context.Context, open *openArchive, limit int) error {
	ctx, cancel := context.WithTimeout(ctx, tracePatience)
	defer cancel()
	record, err := open.Run(ctx, c.gate.Status.Run)
	if err != nil {
		return err
	}
	c.result = cmp.Or(c.result, record.Result)
	run, err := inspect.Load(ctx, open, record)
	if err != nil {
		return err
	} else if run.Swept() {
		return fmt.Errorf("run %s: %w", record.Name, inspect.ErrSwept)
	}
	blockers := c.blockersOf(run)
	for i := range blockers[:min(len(blockers), cmp.Or(limit, len(blockers)))] {
		subject, err := run.Subject(ctx, open, blockers[i].Scenario, blockers[i].Trace)
		if err != nil {
			return err
		}
		story, err := inspect.Tell(subject)
		if err != nil {
			return err
		}
		addStory(&blockers[i], story)
	}
	c.blockers = blockers
	return nil
}

// blockersOf puts first what decides: the outcome that the verdict is about, and within it the critical and the regressed.
func (c *gateCase) blockersOf(run *inspect.Run) (blockers []report.Blocker) {
	outcomes := []trace.Outcome{trace.Fail, trace.TestError}
	if c.gate.Status.Verdict == v1alpha1.VerdictInconclusive {
		slices.Reverse(outcomes)
	}
	for _, outcome := range outcomes {
		var found []report.Blocker
		for i := range run.Scenarios {
			scenario := &run.Scenarios[i]
			blocker := report.Blocker{Scenario: scenario.ID, Risk: scenario.Risk, Critical: scenario.Critical, Outcome: outcome}
			for _, trial := range run.Planned(scenario) {
				if trial.Outcome != trace.NotRun {
					blocker.Trials++
				}
				if trial.Outcome == outcome {
					blocker.Count, blocker.Trace = blocker.Count+1, cmp.Or(blocker.Trace, trial.Trace)
				}
			}
			if blocker.Count > 0 && scenario.Counted {
				found = append(found, blocker)
			}
		}
		blockers = append(blockers, c.ranked(found)...)
	}
	return blockers
}

func (c *gateCase) ranked(blockers []report.Blocker) []report.Blocker {
	var regressed []string
	if c.result != nil {
		regressed = report.Regressed(c.result)
	}
	for i := range blockers {
		blockers[i].Regressed = slices.Contains(regressed, blockers[i].Scenario)
	}
	rank := func(b report.Blocker) int {
		return slices.Index([]bool{b.Risk == v1alpha1.RiskHigh, b.Critical, b.Regressed, true}, true)
	}
	slices.SortStableFunc(blockers, func(a, b report.Blocker) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Count, a.Count))
	})
	return blockers
}

func addStory(blocker *report.Blocker, story *inspect.Story) {
	blocker.Input = story.Turns[0].Input
	add := func(scores []trace.Score, event *inspect.Step) {
		for _, score := range scores {
			if score.Outcome == blocker.Outcome {
				blocker.Checks = append(blocker.Checks, report.BrokenCheck{Check: score.Name(), Reason: score.Reason, Cause: score.Cause, Event: event})
			}
		}
	}
	for _, step := range story.Steps() {
		add(step.Scores, step)
		step.Scores = nil
	}
	if add(story.Scores, nil); blocker.Checks == nil {
		blocker.Checks = []report.BrokenCheck{{Reason: story.Message}}
	}
}

// blockersOnRecord are those that the run's status lists.
func (c *gateCase) blockersOnRecord() (blockers []report.Blocker) {
	for _, failure := range c.result.Failures {
		if failure.Risk == v1alpha1.RiskLow && len(blockers) > 0 {
			break
		}
		blockers = append(blockers, report.Blocker{
			Scenario: failure.Scenario, Risk: failure.Risk, Critical: failure.Risk == v1alpha1.RiskHigh, Trace: failure.Trace,
			Outcome: trace.Fail, Count: failure.Trials - failure.Passed, Trials: failure.Trials,
			Checks: []report.BrokenCheck{{Reason: failure.Message, Cause: failure.Cause}},
		})
	}
	return c.ranked(blockers)
}

func (c *gateCase) explain(limit int) *report.GateStatus {
	recorded, state := &c.gate.Status, c.gate.Status.State()
	status := &report.GateStatus{
		Name: c.gate.Name, Namespace: c.gate.Namespace, Verdict: recorded.Verdict, Reason: state.Reason, Message: state.Message, Since: recorded.Since,
		Stale: c.staleness(), Revision: recorded.Revision, Images: describeImages(imagesOf(c.gate)), Dataset: recorded.Dataset,
		Run: recorded.Run, Score: recorded.Score, Warnings: report.GateWarnings(c.gate), Blockers: c.blockers,
	}
	status.Open = status.Verdict == v1alpha1.VerdictPassed && status.Stale == ""
	if result := c.result; result != nil {
		status.Trials, status.Comparison = result.Trials, result.Comparison
		status.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f v1alpha1.Finding) bool {
			return f.Reason == state.Reason || strings.Contains(state.Message, f.Message)
		})
		if trials := result.Trials; result.Verdict == "" && result.StartTime != nil && trials != nil && status.Stale == "" {
			status.TimeLeft = timeLeft(trials.Finished(), trials.NotRun, c.now.Sub(result.StartTime.Time))
		}
	}
	if c.unread != nil {
		if status.NoTraces = c.unread.Error(); c.result != nil {
			status.Blockers = c.blockersOnRecord()
		}
	}
	if limit > 0 && len(status.Blockers) > limit {
		status.Blockers, status.MoreBlockers = status.Blockers[:limit], len(status.Blockers)-limit
	}
	status.Next = c.advice(status)
	return status
}

// staleness is empty unless something shows that the operator has not kept the status up.
func (c *gateCase) staleness() string {
	gate, run := c.gate, c.run
	overdue := func(since time.Time) bool { return c.now.Sub(since) > operatorLag }
	switch {
	case gate.DeletionTimestamp != nil:
		return "it is being deleted"
	case gate.Status.Verdict == "":
		return "the operator has not seen it yet"
	case !upToDate(gate):
		return fmt.Sprintf("the operator has not seen generation %d yet, so what follows is about an earlier spec", gate.Generation)
	case run == nil || gate.Status.State().Reason != v1alpha1.ReasonEvaluating:
		return ""
	case run.Status.CompletionTime != nil && overdue(run.Status.CompletionTime.Time) && gate.Status.Since != nil && overdue(gate.Status.Since.Time):
		return fmt.Sprintf("its run has ended %s, and the operator has not acted on that", run.Status.Verdict)
	case run.Status.State().Reason == "" && overdue(run.CreationTimestamp.Time):
		return "the operator has not started its run"
	case run.Status.Verdict == "" && overdue(run.CreationTimestamp.Add(run.Spec.Deadline.Value())):
		return "its run is past its deadline, and the operator has not ended it"
	default:
		return ""
	}
}
