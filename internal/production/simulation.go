package production

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/trace"
)

// Simulated is a failed trial of a scenario with a simulated user. Its shard has redacted it.
type Simulated struct {
	TraceID                       string
	StartedMicros, DurationMicros int64
	// Scenario is JSON, and Native the trace as a native reply.
	Scenario, Native []byte
	Scores           []trace.Score
}

// Trace has one evaluation, which is named after the scenario and belongs to no gate.
func (s *Simulated) Trace() (*Trace, error) {
	var scenario struct {
		ID      string         `json:"id"`
		Context jsontext.Value `json:"context"`
		Expect  jsontext.Value `json:"expect"`
	}
	t := &Trace{Summary: Summary{ID: s.TraceID, Origin: FromSimulation, Time: time.UnixMicro(s.StartedMicros).UTC(), DurationMicros: s.DurationMicros}}
	err := errors.Join(json.Unmarshal(s.Scenario, &scenario), json.Unmarshal(s.Native, &t.Reply, jsontext.AllowInvalidUTF8(true)))
	if turns := t.Reply.Turns; len(turns) > 0 {
		t.Input = new(turns[len(turns)-1].Input)
	}
	t.Context, t.Evaluations = scenario.Context, []Evaluation{{Evaluator: scenario.ID, Outcome: trace.Fail, Scores: s.Scores, Expect: scenario.Expect}}
	return t, err
}
