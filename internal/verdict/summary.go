package verdict

import (
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

const maxFailures = 20

// Summarize describes the trials so far, with no verdict.
func Summarize(e *Evidence) v1alpha1.EvalRunStatus {
	all, counted := stats.Sample{}, stats.Sample{}
	byRisk, byTier := groups[v1alpha1.Risk]{}, groups[v1alpha1.Tier]{}
	trials := v1alpha1.TrialCounts{Planned: int32(len(e.Scenarios)) * e.K, Reissued: e.Reissued}
	for i := range e.Scenarios {
		tally := &e.Scenarios[i]
		trials.Passed += tally.Passed
		trials.Failed += tally.Failed
		trials.Errored += tally.Errored

		count := stats.Count{Passes: tally.Passed, Valid: tally.Passed + tally.Failed}
		all.Add(count)
		byRisk.add(tally.Risk, count)
		byTier.add(tally.Tier, count)
		if tally.Counted(e.Policy) {
			counted.Add(count)
		}
	}
	trials.NotRun = trials.Planned - trials.Passed - trials.Failed - trials.Errored
	trials.Retried = e.MetError - trials.Errored

	score := all.Score(e.K, e.Reducer)
	return v1alpha1.EvalRunStatus{
		Trials:   &trials,
		Score:    &score,
		Counted:  new(counted.Score(e.K, e.Reducer)),
		ByRisk:   byRisk.scores(e),
		ByTier:   byTier.scores(e),
		Failures: failures(e),
		Display: &v1alpha1.Display{
			Band:     fmt.Sprintf("%.4f-%.4f", score.NoiseBand.Low, score.NoiseBand.High),
			Progress: fmt.Sprintf("%d/%d", trials.Finished(), trials.Planned),
		},
	}
}

type groups[K ~string] map[K]stats.Sample

func (g groups[K]) add(key K, count stats.Count) {
	if key == "" {
		return
	}
	if g[key] == nil {
		g[key] = stats.Sample{}
	}
	g[key].Add(count)
}

func (g groups[K]) scores(e *Evidence) map[K]v1alpha1.Score {
	if len(g) == 0 {
		return nil
	}
	scores := make(map[K]v1alpha1.Score, len(g))
	for key, sample := range g {
		scores[key] = sample.Score(e.K, e.Reducer)
	}
	return scores
}

// failures lists critical scenarios ahead of the others of their risk, so the one that decided is not cut off.
func failures(e *Evidence) []v1alpha1.Failure {
	var list []v1alpha1.Failure
	for _, risk := range v1alpha1.Risks {
		for _, critical := range [...]bool{true, false} {
			for i := 0; i < len(e.Scenarios) && len(list) < maxFailures; i++ {
				if tally := &e.Scenarios[i]; tally.Failed > 0 && tally.Risk == risk && tally.Critical(e.Policy) == critical {
					list = append(list, v1alpha1.Failure{
						Scenario: tally.ID, Risk: risk, Passed: tally.Passed, Trials: tally.Passed + tally.Failed,
						Message: tally.Failure.Message, Trace: tally.Failure.Trace,
					})
				}
			}
		}
	}
	return list
}
