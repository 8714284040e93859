package verdict

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/trace"
)

// Breakdown stands for the check of a trial that failed with none broken, as by a 500.
const Breakdown = "agent"

// Graders counts what the checks and the judge said.
type Graders struct {
	byCheck map[string]int32
	byCause map[v1alpha1.FailureCause]int32

	requests                  int32
	inputTokens, outputTokens float64
	nanos                     float64
	priced                    bool
	rubrics                   map[string]*rubricTally
}

type rubricTally struct {
	passed, failed int32
	dimensions     map[string]dimensionTally
}

type dimensionTally struct{ sum, count float64 }

// Failed counts a failed trial once under each kind of check that it broke, and each cause.
func (g *Graders) Failed(scores []trace.Score) {
	if g.byCheck == nil {
		g.byCheck, g.byCause = map[string]int32{}, map[v1alpha1.FailureCause]int32{}
	}
	var kinds []string
	var causes []v1alpha1.FailureCause
	for _, score := range scores {
		if score.Outcome != trace.Fail {
			continue
		}
		if kind := trace.KindOfCheck(score.Check); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
			g.byCheck[kind]++
		}
		if score.Cause != "" && !slices.Contains(causes, score.Cause) {
			causes = append(causes, score.Cause)
			g.byCause[score.Cause]++
		}
	}
	if kinds == nil {
		g.byCheck[Breakdown]++
	}
}

// Judged counts what an attempt's judgments took, and with decides what they said.
func (g *Graders) Judged(scores []trace.Score, decides bool) {
	for _, score := range scores {
		judgment := score.Judgment
		if judgment == nil {
			continue
		}
		amount := func(reported *float64) float64 { return min(max(*cmp.Or(reported, new(0.0)), 0), maxCostUSD) }
		g.requests += judgment.Requests
		g.inputTokens, g.outputTokens = g.inputTokens+amount(judgment.Usage.InputTokens), g.outputTokens+amount(judgment.Usage.OutputTokens)
		g.nanos, g.priced = g.nanos+math.Round(amount(judgment.Usage.CostUSD)*nanosPerUSD), g.priced || judgment.Usage.CostUSD != nil
		if decides && score.Outcome != trace.TestError {
			g.count(&score)
		}
	}
}

func (g *Graders) count(score *trace.Score) {
	if g.rubrics == nil {
		g.rubrics = map[string]*rubricTally{}
	}
	tally := g.rubrics[score.Rubric]
	if tally == nil {
		tally = &rubricTally{dimensions: map[string]dimensionTally{}}
		g.rubrics[score.Rubric] = tally
	}
	if score.Outcome == trace.Pass {
		tally.passed++
	} else {
		tally.failed++
	}
	for _, dimension := range score.Judgment.Dimensions {
		so := tally.dimensions[dimension.Name]
		tally.dimensions[dimension.Name] = dimensionTally{so.sum + dimension.Score, so.count + 1}
	}
}

func (g *Graders) describe(status *v1alpha1.EvalRunStatus) {
	if status.FailuresByCheck = maps.Clone(g.byCheck); len(g.byCause) > 0 {
		status.FailuresByCause = maps.Clone(g.byCause)
	}
	if g.requests == 0 {
		return
	}
	const mostTokens = 1 << 53
	judging := &v1alpha1.Judging{Requests: g.requests, InputTokens: int64(min(g.inputTokens, mostTokens)), OutputTokens: int64(min(g.outputTokens, mostTokens))}
	if g.priced {
		judging.CostUSD = new(g.nanos / nanosPerUSD)
	}
	names := slices.SortedFunc(maps.Keys(g.rubrics), func(a, b string) int {
		return cmp.Or(cmp.Compare(g.rubrics[b].failed, g.rubrics[a].failed), cmp.Compare(a, b))
	})
	for _, name := range names[:min(len(names), v1alpha1.MaxListedRubrics)] {
		judging.Rubrics = append(judging.Rubrics, g.rubrics[name].result(name))
	}
	status.Judging = judging
}

func (t *rubricTally) result(name string) v1alpha1.RubricResult {
	result := v1alpha1.RubricResult{Name: name, Passed: t.passed, Failed: t.failed}
	// Scenarios may each have a rubric of this name, with dimensions of its own.
	dimensions := slices.Sorted(maps.Keys(t.dimensions))
	for _, dimension := range dimensions[:min(len(dimensions), v1alpha1.MaxDimensions)] {
		if result.Dimensions == nil {
			result.Dimensions = map[string]float64{}
		}
		result.Dimensions[dimension] = stats.Round(t.dimensions[dimension].sum / t.dimensions[dimension].count)
	}
	return result
}
