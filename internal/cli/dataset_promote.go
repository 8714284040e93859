package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/promote"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/review"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
)

const (
	maxGoodBytes = 16 << 20
	noGood       = "none"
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
	text, err := review.ScenarioText(draft.Scenario, draft.Comments, p.output, draft.CodeChecks > 0)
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
		cmd.PrintErrf("%s: %s, and the trace is rejected by each\n", draft.Scenario.ID, report.Plural(draft.CodeChecks, "code check"))
	} else {
		cmd.PrintErrf("%s: no code check tells the trace from a good one\n", draft.Scenario.ID)
	}
	if draft.Mocked {
		cmd.PrintErrln("it has mock tools; for an agent that does not call them, promote with --no-mocks")
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

func (p *promoter) gather(cmd *cobra.Command, archive store.Archive, id string) error {
	ctx, request := cmd.Context(), &p.request
	promotion, err := review.Gather(ctx, archive, request, id)
	if err != nil || p.good == noGood {
		return err
	}
	if _, statErr := os.Stat(p.good); statErr == nil || p.good == "-" {
		return p.readGood(cmd)
	}
	if cmd.Flags().Changed("good") {
		if err = promotion.CompareWith(ctx, label.ParseTraceID(p.good)); errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("--good: %.200q is neither a file nor a stored trace", p.good)
		} else if errors.Is(err, review.ErrOwnGood) {
			return fmt.Errorf("--good %w", review.ErrOwnGood)
		}
		return err
	}
	if err := promotion.CompareWithSimilar(ctx); err != nil {
		return err
	}
	if request.Good == nil {
		cmd.PrintErrln("no similar trace is labelled correct; --good names one to compare with")
	} else {
		cmd.PrintErrf("compared with %s, the most similar trace that is labelled correct\n", request.Good.Name)
	}
	return nil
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
