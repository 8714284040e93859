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
	trials, critical := v1alpha1.TrialCounts{Reissued: e.Reissued}, v1alpha1.TrialCounts{}
	for i := range e.Scenarios {
		tally := &e.Scenarios[i]
		if tally.Explores {
			continue
		}
		tally.addTo(&trials, e.K)
		if tally.Critical(e.Policy) {
			tally.addTo(&critical, e.K)
		}

		count := stats.Count{Passes: tally.Passed, Valid: tally.Passed + tally.Failed}
		all.Add(count)
		byRisk.add(tally.Risk, count)
		byTier.add(tally.Tier, count)
		if tally.Counted(e.Policy) {
			counted.Add(count)
		}
	}
	trials.Retried = e.MetError - (trials.Errored - trials.AwaitingExpert)

	score := all.Score(e.K, e.Reducer)
	status := v1alpha1.EvalRunStatus{
		Trials:         &trials,
		CriticalTrials: &critical,
		Score:          &score,
		Counted:        new(counted.Score(e.K, e.Reducer)),
		ByRisk:         byRisk.scores(e),
		ByTier:         byTier.scores(e),
		Usage:          e.Meter.usage(),
		Failures:       failures(e, false),
		Exploration:    exploration(e),
		Display: &v1alpha1.Display{
			Band:     fmt.Sprintf("%.4f-%.4f", score.NoiseBand.Low, score.NoiseBand.High),
			Progress: fmt.Sprintf("%d/%d", trials.Finished(), trials.Planned),
		},
	}
	e.Graders.describe(&status)
	return status
}

func exploration(e *Evidence) *v1alpha1.Exploration {
	var found v1alpha1.Exploration
	sample := stats.Sample{}
	for i := range e.Scenarios {
		if tally := &e.Scenarios[i]; tally.Explores {
			tally.addTo(&found.Trials, e.K)
			sample.Add(stats.Count{Passes: tally.Passed, Valid: tally.Passed + tally.Failed})
			if tally.Error != nil && found.Error == "" {
				found.Error = tally.ID + ": " + tally.Error.Message
			}
		}
	}
	if found.Trials.Planned == 0 {
		return nil
	}
	found.Score, found.Failures = sample.Score(e.K, e.Reducer), failures(e, true)
	return &found
}

func (t *Tally) addTo(counts *v1alpha1.TrialCounts, k int32) {
	counts.Planned += k
	counts.Passed += t.Passed
	counts.Failed += t.Failed
	counts.Errored += t.Errored
	counts.AwaitingExpert += t.Awaiting
	counts.NotRun += k - t.Passed - t.Failed - t.Errored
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
func failures(e *Evidence, exploring bool) []v1alpha1.Failure {
	var list []v1alpha1.Failure
	for _, risk := range v1alpha1.Risks {
		for _, critical := range [...]bool{true, false} {
			for i := 0; i < len(e.Scenarios) && len(list) < maxFailures; i++ {
				if tally := &e.Scenarios[i]; tally.Failed > 0 && tally.Explores == exploring &&
					tally.Risk == risk && tally.Critical(e.Policy) == critical {
					list = append(list, v1alpha1.Failure{
						Scenario: tally.ID, Risk: risk, Passed: tally.Passed, Trials: tally.Passed + tally.Failed,
						Message: tally.Failure.Message, Cause: tally.Failure.Cause, Trace: tally.Failure.Trace,
					})
					if critical && e.Origin.Revision != "" {
						list[len(list)-1].Content = e.Content(i)
					}
				}
			}
		}
	}
	return list
}
