package taubench

import "github.com/evalatch/evalatch/api/v1alpha1"

// Figures are what a run of one dataset, with four trials and the mean reducer, must report.
type Figures struct {
	Trials v1alpha1.TrialCounts
	// Score has no PassAtK where none was computed independently.
	Score v1alpha1.Score
}

// The figures of each dataset. A's pass^k are those that the benchmark's authors publish; the rest come from a separate script.
var (
	FiguresA = figures(84, v1alpha1.Band{Low: 0.2938, High: 0.5577}, []float64{0.42, 0.2733, 0.22, 0.2}, []float64{0.42, 0.5667, 0.66, 0.72})
	FiguresB = figures(87, v1alpha1.Band{Low: 0.3071, High: 0.5721}, []float64{0.435, 0.3067, 0.26, 0.24}, nil)
	FiguresC = figures(169, v1alpha1.Band{Low: 0.7206, High: 0.9201}, []float64{0.845, 0.8, 0.775, 0.76}, nil)
)

func figures(passed int32, band v1alpha1.Band, passHatK, passAtK []float64) Figures {
	return Figures{
		Trials: v1alpha1.TrialCounts{Planned: Tasks * Trials, Passed: passed, Failed: Tasks*Trials - passed},
		Score: v1alpha1.Score{
			N: Tasks, K: Trials, Reducer: v1alpha1.ReducerMean, Rate: &passHatK[0], NoiseBand: band, PassHatK: passHatK, PassAtK: passAtK,
			FailedTrials: Tasks*Trials - passed,
		},
	}
}

// Reported takes from a status the figures that f holds, ready to be compared with it.
// It leaves out retries and reissues, which depend on the harness and not on the agent.
func (f Figures) Reported(status *v1alpha1.EvalRunStatus) (got Figures) {
	if status.Trials != nil && status.Score != nil {
		got = Figures{Trials: *status.Trials, Score: *status.Score}
	}
	got.Trials.Retried, got.Trials.Reissued = 0, 0
	if f.Score.PassAtK == nil {
		got.Score.PassAtK = nil
	}
	return got
}
