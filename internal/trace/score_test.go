package trace_test

import (
	"testing"

	"github.com/evalatch/evalatch/internal/trace"
)

func TestConclude(t *testing.T) {
	for name, test := range map[string]struct {
		outcomes []trace.Outcome
		want     trace.Outcome
		deciding int
	}{
		"every check held":                        {[]trace.Outcome{trace.Pass, trace.Pass}, trace.Pass, 0},
		"one could not be made":                   {[]trace.Outcome{trace.Pass, trace.TestError}, trace.TestError, 1},
		"broken wins over one that could not":     {[]trace.Outcome{trace.TestError, trace.Fail, trace.Pass, trace.Fail}, trace.Fail, 2},
		"nothing was scored":                      {nil, trace.TestError, 0},
		"a score that is no pass is not one here": {[]trace.Outcome{trace.Pass, "", trace.NotRun}, trace.TestError, 2},
	} {
		var scores []trace.Score
		for _, outcome := range test.outcomes {
			scores = append(scores, trace.Score{Outcome: outcome})
		}
		if got, deciding := trace.Conclude(scores); got != test.want || len(deciding) != test.deciding {
			t.Errorf("%s: got %s by %d scores, want %s by %d", name, got, len(deciding), test.want, test.deciding)
		}
	}
}
