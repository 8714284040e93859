package production

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

// Simulated is a failed trial of a scenario with a simulated user.
type Simulated struct {
	TraceID                       string
	StartedMicros, DurationMicros int64
	// Scenario is JSON, and Native the trace as a native reply.
	Scenario, Native []byte
	Scores           []trace.Score
	// Pending is nil unless the run keeps raw traces, so that its shard has not applied these rules to Native.
	Pending *redact.Rules
}

// Trace has one evaluation, which is named after the scenario and belongs to no gate.
func (s *Simulated) Trace() (*Trace, error) {
	var scenario struct {
		ID      string         `json:"id"`
		Context jsontext.Value `json:"context"`
		Expect  jsontext.Value `json:"expect"`
	}
	t := &Trace{Summary: Summary{ID: s.TraceID, Origin: FromSimulation, Time: time.UnixMicro(s.StartedMicros).UTC(), DurationMicros: s.DurationMicros}}
	native := s.Native
	if s.Pending != nil {
		session := s.Pending.Begin()
		session.Keep(s.Scenario)
		native = session.Native(native)
	}
	err := errors.Join(json.Unmarshal(s.Scenario, &scenario), json.Unmarshal(native, &t.Reply, jsontext.AllowInvalidUTF8(true)))
	if turns := t.Reply.Turns; len(turns) > 0 {
		t.Input = new(turns[len(turns)-1].Input)
	}
	t.Context, t.Evaluations = scenario.Context, []Evaluation{{Evaluator: scenario.ID, Outcome: trace.Fail, Scores: s.Scores, Expect: scenario.Expect}}
	return t, err
}
