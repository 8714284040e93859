package cli

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/judge"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// judgeExamples puts the references, and the counterexamples that no code check rejects, to a run's judge.
func (v *validation) judgeExamples(ctx context.Context, in string, spec *v1alpha1.Judge, scenarios []dataset.Entry) {
	asked, err := judge.New(spec, 1)
	if err != nil {
		v.problems.Add("", "%s%v", in, err)
		return
	}
	defer asked.Close()
	compiler, found, counts := check.NewCompiler(), make([]strict.Problems, len(scenarios)), make([]int, len(scenarios))
	var group errgroup.Group
	group.SetLimit(int(judge.Concurrency(spec)))
	for i, entry := range scenarios {
		if entry.Judged {
			group.Go(func() error {
				counts[i], found[i] = judgeExamplesOf(ctx, asked, compiler, entry.Scenario())
				return nil
			})
		}
	}
	_ = group.Wait() // none fails
	total := 0
	for i, problems := range found {
		total += counts[i]
		v.problems.Include(fmt.Sprintf("%sjudge: scenario %q", in, scenarios[i].ID), problems)
	}
	v.judged = true
	v.accepted = append(v.accepted, fmt.Sprintf("    judge %s agrees with all %d examples that rest on it", v1alpha1.Printable(spec.Name), total))
}

func judgeExamplesOf(ctx context.Context, asked *judge.Judge, compiler *check.Compiler, scenario *v1alpha1.Scenario) (count int, problems strict.Problems) {
	suite, _ := compiler.Compile(scenario) // the dataset has done so before
	// ask gives Pass or Fail, or nothing if that is not the judge's to say.
	ask := func(place string, native []byte) (trace.Outcome, []trace.Score) {
		example, err := trace.ParseNative(native)
		if err != nil {
			return "", nil
		}
		if outcome, _ := trace.Conclude(suite.Replay(example)); outcome == trace.Fail {
			return "", nil
		}
		all := asked.Grade(ctx, scenario, example)
		scores := slices.DeleteFunc(slices.Clone(all), func(score trace.Score) bool { return score.Source == trace.Human })
		outcome, deciding := trace.Conclude(scores)
		switch {
		case len(scores) == 0, outcome == trace.Pass && len(scores) < len(all):
			return "", nil
		case outcome == trace.TestError:
			problems.Add(place, "%s gave no verdict: %s", deciding[0].Name(), deciding[0].Reason)
		}
		count++
		return outcome, deciding
	}
	if outcome, deciding := ask("reference", scenario.Reference); outcome == trace.Fail {
		problems.Add("reference", "fails %s: %s", deciding[0].Name(), deciding[0].Reason)
	}
	for i, native := range scenario.Counterexamples {
		place := fmt.Sprintf("counterexamples[%d]", i)
		if outcome, _ := ask(place, native); outcome == trace.Pass {
			problems.Add(place, "passes every check and rubric; say what is wrong with it under failIf")
		}
	}
	return count, problems
}
