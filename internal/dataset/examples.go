package dataset

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

const maxCounterexamples = 50

// example may have the id that `trace convert` prints with a trace.
type example struct {
	trace.Reply
	TraceID string `json:"traceId"`
}

// ReadExample is stricter than the reading of an agent's reply: a misspelt field would make an example prove nothing.
func ReadExample(native []byte) (*trace.Trace, strict.Problems) {
	problems := strict.Decode(native, &example{})
	read, err := trace.ParseNative(native)
	if err != nil && len(problems) == 0 {
		problems.Add("", "is not shaped like a native reply: %v", err)
	}
	return read, problems
}

func validateExamples(scenario *v1alpha1.Scenario) (problems strict.Problems) {
	validate := func(place string, native []byte) {
		_, found := ReadExample(native)
		problems.Include(place, found)
	}
	if string(scenario.Reference) == "null" {
		scenario.Reference = nil
	}
	if scenario.Reference != nil {
		validate("reference", scenario.Reference)
	}
	if count := len(scenario.Counterexamples); count > maxCounterexamples {
		problems.Add("counterexamples", "has %d, and the limit is %d; keep one of each kind", count, maxCounterexamples)
		return problems
	}
	for i, native := range scenario.Counterexamples {
		validate(fmt.Sprintf("counterexamples[%d]", i), native)
	}
	return problems
}

// CanHold is an error if the scenario would be refused with that reference. Converted says that it goes through YAML or the API server.
func CanHold(scenario *v1alpha1.Scenario, reference []byte, converted bool) error {
	with := *scenario
	with.Reference, with.Tools = reference, nil // the dataset's tools are not written in it
	encoded, err := json.Marshal(&with)
	if err != nil {
		return err
	}
	return decode(written{json: encoded, converted: converted}, &v1alpha1.Scenario{}, "").Err()
}
