package manifest

import (
	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// DecodeJudge reads a field named judge in any file, as the API server would read an EvalRun's.
func DecodeJudge(document []byte) (*v1alpha1.Judge, strict.Problems) {
	var judge v1alpha1.Judge
	var r refusals
	if r.Include("judge", strict.Decode(document, &judge)); len(r.Problems) > 0 {
		return nil, r.Problems
	}
	read := reading{schema: runSchema().Properties["judge"]}
	if err := json.Unmarshal(document, &read); err != nil {
		r.Add("judge", "%v", err)
		return nil, r.Problems
	}
	if r.value("judge", read.schema, read.value, true); len(r.Problems) == 0 && read.defaulted {
		r.Include("judge", strict.Decode(jsonvalue.Append(nil, read.value), &judge))
	}
	return &judge, r.Problems
}
