package judge

import (
	"context"
	"sync"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/trace"
)

// Grade gives a score for each rubric of the scenario. The Judge may be nil.
func (j *Judge) Grade(ctx context.Context, scenario *v1alpha1.Scenario, t *trace.Trace) []trace.Score {
	rubrics := rubric.Of(&scenario.Expect)
	scores := make([]trace.Score, len(rubrics))
	var asked sync.WaitGroup
	for i := range rubrics {
		r, score := &rubrics[i], &scores[i]
		*score = trace.Score{Check: r.Check, Rubric: r.Name, Source: trace.LLMJudge, Outcome: trace.TestError}
		switch question, err := questionOf(r, scenario, t); {
		case err != nil:
			score.Reason = err.Error()
		case r.Expert:
			score.Source, score.Reason = trace.Human, "it waits for a domain expert's label"
		case j == nil:
			score.Reason = "it needs a judge; set the run's judge"
		default:
			asked.Go(func() {
				if *score = j.Ask(ctx, question); score.Event != nil && *score.Event >= len(t.Events) {
					score.Event = nil
				}
			})
		}
	}
	asked.Wait()
	return scores
}
