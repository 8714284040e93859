package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/shrink"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
)

const maxTries = 100

type minimizer struct {
	runOptions
	search     shrink.Search
	goodTarget string
}

func newMinimizeCommand() *cobra.Command {
	var m minimizer
	cmd := &cobra.Command{
		Use:   "minimize -f FILE... SCENARIO",
		Short: "Shrink a scenario's turns and input while the agent still fails it",
		Long: "Take turns, earlier messages, sentences and words out of a scenario while the same check still fails in the same way, and print what is left.\n" +
			"It calls the real agent many times, with inputs that nobody has read, so whatever its tools do is done.",
		Example: "  evalatch dataset minimize -f cases.yaml --target http://localhost:8080/eval refund-needs-approval",
		RunE:    m.run,
	}
	m.bind(cmd)
	m.listeners.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&m.target, "target", "", "the agent's URL, in place of the run's target; with it, one dataset needs no EvalRun")
	flags.StringVar(&m.goodTarget, "good-target", "", "the URL of an agent without the fault, which must pass whatever is kept")
	flags.IntVar(&m.search.Tries, "tries", 3, "how often a candidate is tried, at most")
	flags.IntVar(&m.search.Need, "need", 0, "in how many of the tries it must fail (default: more than half)")
	flags.IntVar(&m.search.Budget, "budget", 300, "the most calls of the agents; each turn of a try is one")
	m.output = "yaml"
	bindOutput(cmd, &m.output, "yaml, or json for one line of a JSON Lines file")
	return cmd
}

func (m *minimizer) validate(cmd *cobra.Command, args []string) error {
	search := &m.search
	if !cmd.Flags().Changed("need") {
		search.Need = search.Tries/2 + 1
	}
	switch problems := manifest.ValidateURL(m.goodTarget); {
	case len(args) == 0:
		return errors.New("name the scenario by its id, after the files")
	case search.Tries < 1 || search.Tries > maxTries:
		return fmt.Errorf("--tries is %d; give 1 to %d", search.Tries, maxTries)
	case search.Need < 1 || search.Need > search.Tries:
		return fmt.Errorf("--need is %d; give 1 to %d, which is --tries", search.Need, search.Tries)
	case cmd.Flags().Changed("good-target") && len(problems) > 0:
		return fmt.Errorf("--good-target %w", problems)
	}
	return nil
}

func (m *minimizer) run(cmd *cobra.Command, args []string) error {
	if err := m.validate(cmd, args); err != nil {
		return err
	}
	compiler := trial.NewCompiler()
	run, entry, err := m.find(cmd, args, compiler)
	if err != nil {
		return err
	}
	log, err := os.CreateTemp("", "evalatch-agent-*.log")
	if err != nil {
		return err
	}
	defer func() { _, _ = log.Close(), os.Remove(log.Name()) }()
	stage, err := m.listeners.setStage(compiler, run, &dataset.Content{Scenarios: []dataset.Entry{entry}}, log.Name())
	defer stage.close()
	if err != nil {
		return err
	}
	prober := startProber(cmd.Context(), stage, run)
	defer prober.stop()
	if m.search.Compiler, m.search.Agent = compiler, prober.agent(""); m.goodTarget != "" {
		m.search.Good = prober.agent(m.goodTarget)
	}
	rules, _ := redact.New(run.Spec.Redact) // choose has read them
	say := func(text string) { cmd.PrintErrln(v1alpha1.Printable(rules.Begin().Text(text))) }
	m.search.Progress = func(r shrink.Result) {
		if r.After == r.Before {
			say(fmt.Sprintf("following %s: %s", r.Check, r.Reason))
		}
		say(fmt.Sprintf("%d/%d calls: %s", r.Calls, m.search.Budget, describeSize(r.After)))
	}

	cmd.PrintErrf("warning: this calls the real agent up to %d times with altered inputs; tools that are not mocked really act\n", m.search.Budget)
	original := entry.Scenario()
	result, err := m.search.Minimize(original)
	if _, unheard := errors.AsType[unheardError](err); unheard {
		return &exitError{exitInconclusive, errors.New(rules.Begin().Text(err.Error()))}
	} else if errors.Is(err, shrink.ErrNotReproduced) {
		return &exitError{exitInconclusive, fmt.Errorf("%w; for a failure that is rare, raise --tries and lower --need", err)}
	} else if err != nil {
		return err
	}
	return m.report(cmd, original, result, say)
}

func (m *minimizer) find(cmd *cobra.Command, args []string, compiler *check.Compiler) (run *engine.Run, entry dataset.Entry, err error) {
	id := args[len(args)-1]
	bundle, err := m.load(cmd, args[:len(args)-1], compiler)
	if err != nil {
		return nil, entry, err
	}
	chosen, err := m.choose(bundle)
	if err != nil {
		return nil, entry, err
	}
	var stored *store.Store
	if stored, err = m.openExisting(context.WithoutCancel(cmd.Context())); err == nil { // only an earlier version needs one
		defer func() { _ = stored.Close() }()
	}
	spec := &chosen.Object.Spec
	found, err := findDataset(cmd.Context(), bundle, stored, chosen.Object.Namespace, spec.Dataset)
	if err != nil {
		return nil, entry, fmt.Errorf("%s: spec.dataset: %w", chosen.Place, err)
	}
	entry, has := found.Content.Find(id)
	switch {
	case !has:
		var ids []string
		for _, other := range found.Content.Scenarios {
			ids = append(ids, other.ID)
		}
		if closest, near := strict.Closest(id, ids); near {
			return nil, entry, fmt.Errorf("dataset %s has no scenario %.200q; did you mean %s?", found.Name, id, closest)
		}
		return nil, entry, fmt.Errorf("dataset %s has no scenario %.200q; give the scenario's id last", found.Name, id)
	case entry.Explores:
		return nil, entry, fmt.Errorf("a simulated user says something else each time; promote a failed trial of %s, and minimize that", id)
	case spec.Target.Regrade != nil:
		return nil, entry, fmt.Errorf("%s: a regrade calls no agent; give the agent's URL with --target", chosen.Place)
	case spec.Target.Model != nil && m.goodTarget != "":
		return nil, entry, errors.New("--good-target is an agent's URL, and this run tests a model; leave it out")
	case entry.Judged && spec.Judge == nil:
		return nil, entry, fmt.Errorf("%s has rubrics; give an EvalRun with a judge", id)
	}
	spec.Select = nil
	return engine.NewRun("", localNamespace, chosen.Object.Name, spec, found.DatasetIdentity), entry, dataset.Unasked([]dataset.Entry{entry})
}

func (m *minimizer) report(cmd *cobra.Command, original *v1alpha1.Scenario, result shrink.Result, say func(string)) error {
	summary := fmt.Sprintf("Minimized from %s to %s, while %s failed in at least %d of %d tries.", describeSize(result.Before), describeSize(result.After), result.Check, m.search.Need, m.search.Tries)
	if result.After == result.Before {
		summary = fmt.Sprintf("Nothing was taken out: no smaller scenario that was tried failed %s in the same way.", result.Check)
	} else if !result.Confirmed {
		say("warning: the result was not confirmed in fresh tries")
	}
	text, err := review.ScenarioText(result.Scenario, map[jsontext.Pointer][]string{"": {summary}}, m.output, false)
	if err != nil {
		return err
	}
	if original.Reference != nil && result.Scenario.Reference == nil {
		say("warning: the reference is left out, since it does not pass without the turns that went")
	}
	if lost := len(original.Counterexamples) - len(result.Scenario.Counterexamples); lost > 0 {
		say(fmt.Sprintf("warning: %s left out, whose fault is not in the turns that remain", report.Plural(lost, "counterexample")))
	}
	if result.After != result.Before && m.goodTarget == "" {
		say("read it before you keep it: only --good-target shows that a correct agent still passes")
	}
	say(fmt.Sprintf("%s It took %s.", summary, report.Plural(result.Calls, "call")))
	if _, err = cmd.OutOrStdout().Write(text); err != nil || result.Stopped == nil {
		return err
	} else if errors.Is(result.Stopped, shrink.ErrBudget) {
		say("the budget is used up; a larger --budget, or minimizing the result, may get further")
		return nil
	}
	say("stopped early: " + result.Stopped.Error())
	return &exitError{code: exitInconclusive}
}

func describeSize(size shrink.Size) string {
	var parts []string
	if size.Turns > 1 {
		parts = append(parts, report.Plural(size.Turns, "turn"))
	}
	if size.Messages > 0 {
		parts = append(parts, report.Plural(size.Messages, "earlier message"))
	}
	return strings.Join(append(parts, report.Plural(size.Characters, "character")), " and ")
}
