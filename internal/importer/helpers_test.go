package importer_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/importer"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
	_ "github.com/evalatch/evalatch/test/seeded"
)

var compiler = trial.NewCompiler()

// tester is a testing.T or a rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

type options = importer.Options

// beside takes names and contents in turn.
func beside(files ...string) fstest.MapFS {
	folder := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		folder[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return folder
}

func try(name, text string, with options) (*importer.Result, error) {
	with.Validator = compiler
	return importer.Import(name, []byte(text), with)
}

func imported(t tester, name, text string, with options) *importer.Result {
	t.Helper()
	result, err := try(name, text, with)
	must(t, err)
	return result
}

func scenarioOf(t tester, encoded []byte) *v1alpha1.Scenario {
	t.Helper()
	scenario := &v1alpha1.Scenario{}
	must(t, json.Unmarshal(encoded, scenario))
	return scenario
}

// holds compares the scenarios with a list in YAML, in which a todo need only be a part of the real one.
func holds(t *testing.T, result *importer.Result, want string) {
	t.Helper()
	documents, err := strict.Documents("want.yaml", []byte(want))
	must(t, err)
	wanted, err := jsonvalue.Parse(documents[0].JSON)
	must(t, err)
	var got []any
	for i, encoded := range result.Scenarios {
		scenario, err := jsonvalue.Parse(encoded)
		must(t, err)
		if got = append(got, scenario); i >= len(wanted.([]any)) {
			continue
		}
		items, _ := scenario.(map[string]any)["todo"].([]any)
		parts, _ := wanted.([]any)[i].(map[string]any)["todo"].([]any)
		for k := range min(len(items), len(parts)) {
			if strings.Contains(items[k].(string), parts[k].(string)) {
				items[k] = parts[k]
			}
		}
	}
	equal(t, any(got), wanted)
}

// passes grades a native reply with a scenario's code checks, each of which must come to an answer.
func passes(t tester, encoded []byte, reply string) bool {
	t.Helper()
	scenario := scenarioOf(t, encoded)
	scenario.Reference, scenario.Counterexamples = []byte(reply), append(scenario.Counterexamples, []byte(reply))
	suite, problems := compiler.Compile(scenario)
	must(t, problems.Err())
	rejected, accepted := proof.Examples(suite, scenario)
	if (rejected == "") == (accepted == "") {
		t.Fatalf("%s cannot grade %s", encoded, reply)
	}
	return rejected == ""
}

func said(output string) string { return `{"output":` + jsonvalue.String(output) + `,"events":[]}` }

// called takes each call as a name, with its arguments in JSON after a space if it has any.
func called(calls ...string) string {
	var events []string
	for _, call := range calls {
		tool, args, _ := strings.Cut(call, " ")
		if args == "" {
			args = "{}"
		}
		if to, isHandoff := strings.CutPrefix(tool, ">"); isHandoff {
			events = append(events, `{"handoff":"`+to+`"}`)
		} else {
			events = append(events, `{"tool":"`+tool+`","args":`+args+`}`)
		}
	}
	return `{"output":"done","events":[` + strings.Join(events, ",") + `]}`
}
