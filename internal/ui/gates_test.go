package ui

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

func TestAScoreIsReadBackFromItsRecord(t *testing.T) {
	for _, score := range []v1alpha1.Score{
		{N: 50, K: 4, Rate: new(0.42), NoiseBand: v1alpha1.Band{Low: 0.2938, High: 0.5577}},
		{N: 7, K: 100, Rate: new(0.0), NoiseBand: v1alpha1.Band{High: 0.3543}},
		{},
	} {
		if diff := cmp.Diff(score, scoreIn(verdict.Describe(&score))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAPassForAnEarlierSpecIsNotShown(t *testing.T) {
	gate := &v1alpha1.ReleaseGate{Status: v1alpha1.ReleaseGateStatus{Verdict: v1alpha1.VerdictPassed}}
	gate.Status.SetState(1, v1alpha1.Ready(v1alpha1.ReasonPassed, "all is well"))
	for generation, want := range map[int64]v1alpha1.Verdict{1: v1alpha1.VerdictPassed, 2: v1alpha1.VerdictPending} {
		if gate.Generation = generation; viewOfGate(gate).Verdict != want {
			t.Errorf("at generation %d: %+v", generation, viewOfGate(gate))
		}
	}
}
