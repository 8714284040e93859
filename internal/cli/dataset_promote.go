package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/promote"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
)

const (
	// maxGoodCandidates bounds the traces that are fetched to find the most similar.
	maxGoodCandidates = 500
	maxGoodBytes      = 16 << 20
	noGood            = "none"
)

type promoter struct {
	archive      archiveFlags
	request      promote.Request
	good, output string
	turn, event  int
	noMocks      bool
}

func newPromoteCommand() *cobra.Command {
	var p promoter
	cmd := &cobra.Command{
		Use:   "promote TRACE --grain step|turn|thread --risk high|medium|low",
		Short: "Turn a trace that was labelled wrong into a draft scenario",
		Long: "Print a draft scenario made of a stored trace that was labelled wrong: its input, mock tools with its results, the checks that it failed\n" +
			"or that tell it from a good trace, and the trace itself as the counterexample. Append it to a scenario file, or paste it under scenarios.",
		Example: "  evalatch dataset promote 4bf92f3577b34da6a3ce929d0e0e4736 --grain turn --risk high >> scenarios.yaml",
		Args:    exactlyOne("trace"),
		RunE:    p.run,
	}
	p.archive.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&p.request.Grain), "grain", "", "step for one decision after a frozen prompt, turn for one message, thread for the whole conversation")
	flags.StringVar((*string)(&p.request.Risk), "risk", "", "high, medium or low")
	flags.StringVar(&p.request.ID, "id", "", "the scenario's id; by default the grain and the start of the trace's id")
	flags.StringVar(&p.good, "good", "", "a stored trace, a file with a native reply, or none; by default the most similar trace that was labelled correct")
	flags.IntVar(&p.turn, "turn", 0, "the turn, from 0; by default the first that a check points to, or else the last")
	flags.IntVar(&p.event, "event", 0, "the event, from 0, whose step or turn it is")
	flags.BoolVar(&p.noMocks, "no-mocks", false, "give the scenario no mock tools, for an agent that does not call them")
	p.output = "yaml"
	bindOutput(cmd, &p.output, "yaml, or json for one line of a JSON Lines file")
	return cmd
}

func (p *promoter) run(cmd *cobra.Command, args []string) error {
	request := &p.request
	if request.Grain == "" || request.Risk == "" {
		return errors.New("say how much the scenario replays with --grain step, turn or thread, and how much its failure matters with --risk high, medium or low")
	}
	var problems strict.Problems
	strict.OneOf(&problems, "--grain", request.Grain, promote.Grains...)
	strict.OneOf(&problems, "--risk", request.Risk, v1alpha1.Risks...)
	if err := problems.Err(); err != nil {
		return err
	}
	if request.Mocks = !p.noMocks; cmd.Flags().Changed("turn") {
		request.Turn = &p.turn
	}
	if cmd.Flags().Changed("event") {
		request.Event = &p.event
	}
	if err := p.archive.use(cmd, func(open *openArchive) error { return p.gather(cmd, open, label.ParseTraceID(args[0])) }); err != nil {
		return err
	}
	draft, err := promote.Promote(request)
	if err != nil {
		return err
	}
	text, err := scenarioText(draft.Scenario, draft.Comments, p.output, draft.CodeChecks > 0)
	if err != nil {
		return err
	}
	for _, warning := range draft.Warnings {
		cmd.PrintErrln("warning:", v1alpha1.Printable(warning))
	}
	for _, item := range draft.Scenario.Todo {
		cmd.PrintErrln("todo:", item)
	}
	if draft.CodeChecks > 0 {
		cmd.PrintErrf("%s: %s, and the trace is rejected by each\n", draft.Scenario.ID, counted(draft.CodeChecks, "code check"))
	} else {
		cmd.PrintErrf("%s: no code check tells the trace from a good one\n", draft.Scenario.ID)
	}
	if draft.Mocked {
		cmd.PrintErrln("it has mock tools; for an agent that does not call them, promote with --no-mocks")
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

func (p *promoter) gather(cmd *cobra.Command, archive store.Archive, id string) (err error) {
	ctx, request := cmd.Context(), &p.request
	if request.Trace, err = archive.Trace(ctx, id); err != nil {
		return err
	}
	all, err := archive.Labels(ctx)
	if err != nil {
		return err
	}
	labels := label.ByTrace(all)
	request.Labels = labels[id]
	if _, err := promote.Reviewed(id, request.Labels); err != nil {
		return err
	}
	if request.Traces, err = p.threadOf(ctx, archive, request.Trace); err != nil || p.good == noGood {
		return err
	}
	var good *production.Trace
	if _, statErr := os.Stat(p.good); statErr == nil || p.good == "-" {
		return p.readGood(cmd)
	} else if cmd.Flags().Changed("good") {
		if good, err = archive.Trace(ctx, label.ParseTraceID(p.good)); errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("--good: %.200q is neither a file nor a stored trace", p.good)
		} else if err == nil && good.ID == id {
			return errors.New("--good is the failing trace itself; name one in which the agent did right")
		}
	} else {
		good, err = mostSimilarGood(ctx, archive, request.Trace, labels)
	}
	if err != nil {
		return err
	} else if good == nil {
		cmd.PrintErrln("no similar trace is labelled correct; --good names one to compare with")
		return nil
	}
	if request.Good = (&promote.Good{Name: good.ID, Guessed: p.good == ""}); request.Good.Guessed {
		cmd.PrintErrf("compared with %s, the most similar trace that is labelled correct\n", good.ID)
	}
	request.Good.Traces, err = p.threadOf(ctx, archive, good)
	return err
}

func (p *promoter) readGood(cmd *cobra.Command) error {
	data, err := manifest.ReadFile(p.good, cmd.InOrStdin(), maxGoodBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", p.good, err)
	}
	documents, err := strict.Documents(p.good, data)
	if err != nil {
		return fmt.Errorf("%s: %w", p.good, err)
	} else if len(documents) != 1 {
		return fmt.Errorf("%s holds %d documents; --good takes one native reply", p.good, len(documents))
	}
	good, problems := dataset.ReadExample(documents[0].JSON)
	if len(problems) > 0 {
		return fmt.Errorf("%s: %w", p.good, problems)
	} else if good.Events == nil {
		return fmt.Errorf("%s has no events to compare with; write a native reply such as {\"events\": [{\"tool\": \"refund\"}]}, or make one with `evalatch trace convert`", p.good)
	}
	p.request.Good = &promote.Good{Name: "a file", File: good.Reply}
	return nil
}

// threadOf gives the traces of a conversation in their order, if the grain needs them and each turn is a trace.
func (p *promoter) threadOf(ctx context.Context, archive store.Archive, t *production.Trace) (traces []*production.Trace, err error) {
	if p.request.Grain != promote.Thread || t.Thread == "" || len(t.Reply.Turns) > 1 {
		return []*production.Trace{t}, nil
	}
	for other, err := range allTraces(ctx, archive, store.TraceQuery{Filter: production.Filter{Facets: map[string]string{"thread": t.Thread}}, Whole: true}) {
		if err != nil {
			return nil, err
		}
		if other.Service == t.Service {
			traces = append(traces, &other)
		}
		if len(traces) > v1alpha1.MaxTurns {
			return nil, fmt.Errorf("the thread of %s has over %d traces, and a scenario holds no more turns; promote a turn or a step of it", t.ID, v1alpha1.MaxTurns)
		}
	}
	slices.Reverse(traces)
	return traces, nil
}

func mostSimilarGood(ctx context.Context, archive store.Archive, bad *production.Trace, labels map[string][]label.Label) (*production.Trace, error) {
	var correct []*label.Label
	for _, given := range labels {
		if standing := label.Standing(given); standing != nil && !standing.Faults() {
			correct = append(correct, standing)
		}
	}
	slices.SortFunc(correct, func(a, b *label.Label) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Trace, b.Trace)) })
	var candidates []*production.Trace
	for _, l := range correct[:min(len(correct), maxGoodCandidates)] {
		// Trials of runs have labels too. Another turn of the same conversation is no other way of doing this one.
		if t, err := archive.Trace(ctx, l.Trace); err == nil && (t.Thread == "" || t.Thread != bad.Thread) {
			candidates = append(candidates, t)
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return promote.MostSimilar(bad, candidates), nil
}
