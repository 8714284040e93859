package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/yamltext"
)

// ScenarioText is a YAML list item, or for json a line, which is known to load. With rejects, its code checks are known to reject its first counterexample.
func ScenarioText(scenario *v1alpha1.Scenario, comments map[jsontext.Pointer][]string, format string, rejects bool) (text []byte, err error) {
	name := "scenario.yaml"
	if format == "json" {
		text, err = json.Marshal(scenario, jsontext.AllowInvalidUTF8(true))
		name, text = "scenario.jsonl", append(text, '\n')
	} else {
		text, err = yamltext.Scenario(scenario, comments)
	}
	if err != nil {
		return nil, err
	}
	var content *dataset.Content
	compiler := trial.NewCompiler()
	documents, err := strict.Documents(name, text)
	if err == nil {
		content, err = dataset.FromDocuments(name, documents, compiler)
	}
	if err != nil {
		return nil, fmt.Errorf("the scenario would not load; a finer grain, --no-mocks or -o json may help:\n%w", err)
	}
	if loaded := content.Scenarios[0].Scenario(); rejects {
		suite, _ := compiler.Compile(loaded) // it has loaded
		example, _ := trace.ParseNative(loaded.Counterexamples[0])
		if !slices.ContainsFunc(suite.Replay(example), func(score trace.Score) bool { return score.Outcome == trace.Fail }) {
			return nil, errors.New("as it was written out, the scenario does not reject its counterexample; -o json keeps every value as it is")
		}
	}
	return text, nil
}
