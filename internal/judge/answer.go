package judge

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// sample is one answer of the judge. It is a TestError if the judge could not tell.
type sample struct {
	outcome    trace.Outcome
	reasoning  string
	event      *int
	dimensions []trace.DimensionScore
}

const cannotTell = "the judge cannot tell from the trace: "

// read takes the whole answer as JSON and looks for none inside it, where it could be the trace's own words, quoted.
func read(r *rubric.Rubric, answer target.Answer) (taken sample, err error) {
	switch {
	case answer.Refused:
		return taken, fmt.Errorf("the judge refused to answer: %q", v1alpha1.Truncate(answer.Text, 200))
	case r.Dimensions != nil:
		taken, err = readLevels(r, []byte(answer.Text))
	default:
		taken, err = readVerdict([]byte(answer.Text))
	}
	if err != nil {
		return taken, fmt.Errorf("the judge's answer cannot be read, since %w: %q", err, v1alpha1.Truncate(answer.Text, 200))
	}
	return taken, nil
}

var (
	errNotJSON     = errors.New("it is not the JSON that was asked for (the model must support structured output, and maxTokens leave room for it)")
	errNoReasoning = errors.New("it gives no reasoning")
)

func readVerdict(text []byte) (sample, error) {
	var said struct {
		Reasoning string `json:"reasoning"`
		Event     *int   `json:"event"`
		Verdict   string `json:"verdict"`
	}
	if json.Unmarshal(text, &said) != nil {
		return sample{}, errNotJSON
	}
	taken := sample{reasoning: strings.TrimSpace(said.Reasoning)}
	if taken.reasoning == "" {
		return taken, errNoReasoning
	}
	if said.Event != nil && *said.Event >= 0 {
		taken.event = said.Event
	}
	// Providers do not promise the letter case of a choice.
	switch strings.ToLower(said.Verdict) {
	case "pass":
		taken.outcome = trace.Pass
	case "fail":
		taken.outcome = trace.Fail
	case "unknown":
		taken.outcome, taken.reasoning = trace.TestError, cannotTell+taken.reasoning
	default:
		return taken, errors.New("its verdict is not pass, fail or unknown")
	}
	return taken, nil
}

type level struct {
	Reasoning string `json:"reasoning"`
	Level     *int32 `json:"level"`
}

func readLevels(r *rubric.Rubric, text []byte) (sample, error) {
	var said map[string]level
	if json.Unmarshal(text, &said) != nil {
		return sample{}, errNotJSON
	}
	for _, dimension := range r.Dimensions {
		if given := said[dimension.Name]; given.Level == nil || *given.Level < -1 || int(*given.Level) >= len(dimension.Levels) {
			return sample{}, fmt.Errorf("it has no level of %s", dimension.Name)
		} else if strings.TrimSpace(given.Reasoning) == "" {
			return sample{}, errNoReasoning
		}
	}
	return weigh(r, said), nil
}

// weigh fails a rubric that misses its bar even with the best level wherever the judge could not tell.
func weigh(r *rubric.Rubric, said map[string]level) (taken sample) {
	const slack, maxDimensionReason = 1e-9, 600
	var sum, weights float64
	var shortfalls, unknown []string
	belowMinLevel := false
	for _, dimension := range r.Dimensions {
		given, best := said[dimension.Name], int32(len(dimension.Levels)-1)
		reason := v1alpha1.Truncate(strings.TrimSpace(given.Reasoning), maxDimensionReason)
		if weights += *dimension.Weight; *given.Level < 0 {
			sum, unknown = sum+*dimension.Weight, append(unknown, dimension.Name+": "+reason)
			continue
		}
		score := float64(*given.Level) / float64(best)
		sum, belowMinLevel = sum+score**dimension.Weight, belowMinLevel || *given.Level < dimension.MinLevel
		taken.dimensions = append(taken.dimensions, trace.DimensionScore{Name: dimension.Name, Level: *given.Level, Score: score, Reason: reason})
		if *given.Level < best {
			shortfalls = append(shortfalls, fmt.Sprintf("; %s is at level %d of %d: %s", dimension.Name, *given.Level, best, reason))
		}
	}
	taken.outcome, taken.reasoning = trace.Pass, fmt.Sprintf("it scores %.2f against minScore %v", sum/weights, *r.MinScore)
	if belowMinLevel {
		taken.reasoning += ", with a dimension under its minLevel"
	}
	switch taken.reasoning += strings.Join(shortfalls, ""); {
	case belowMinLevel || sum/weights < *r.MinScore-slack:
		taken.outcome = trace.Fail
	case unknown != nil:
		taken.outcome, taken.reasoning = trace.TestError, cannotTell+strings.Join(unknown, "; ")
	}
	return taken
}
