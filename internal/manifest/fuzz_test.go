package manifest_test

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/seeded"
)

var loading = seeded.Property{
	Examples: []string{
		`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "EvalRun", "metadata": {"name": "a"}, "spec": {"dataset": {"name": "d", "version": "v1"}, "target": {"url": "http://agent.test/eval"}, "trialTimeout": "90s", "trials": 3, "shards": 2}}`,
		`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "ReleaseGate", "metadata": {"name": "a"}, "spec": {"workload": {"kind": "Rollout", "name": "a"}, "schedule": {"cron": "@weekly"}, "run": {"dataset": {"name": "d"}, "target": {"port": 8080, "path": "/eval"}}}}`,
		"apiVersion: evalatch.dev/v1alpha1\nkind: EvalDataset\nmetadata: {name: d}\nspec:\n  scenarios: [{id: a, input: hi, expect: {allowed: []}}]\n",
		`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "EvalDataset", "metadata": {"name": "d"}, "spec": {"tools": [{"name": "look", "class": "read"}], "defaults": {"expect": {"limits": {"toolCalls": 3}, "state": {"a": 1}}}, "scenarios": [{"id": "a", "input": "hi", "expect": {"limits": {"toolCalls": 2}, "state": {"b": 2}}}]}}`,
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"a.yaml": "[]"}}]}`,
	},
	Holds: func(t rapid.TB, text string) {
		bundle, err := manifest.Load([]string{"-"}, strings.NewReader(text), check.NewCompiler())
		if err != nil {
			if problems, _ := errors.AsType[strict.Problems](err); len(problems) == 0 || problems[0].Place == "" {
				t.Fatalf("no place is named: %v", err)
			}
			return
		}
		for _, run := range bundle.Runs {
			staysTheSame(t, run.Object, manifest.DecodeEvalRun)
		}
		for _, gate := range bundle.Gates {
			staysTheSame(t, gate.Object, manifest.DecodeReleaseGate)
		}
	},
}

// staysTheSame holds an object, with its defaults, to what is read once it has been applied.
func staysTheSame[T any](t rapid.TB, object *T, decode func([]byte) (*T, strict.Problems)) {
	written, err := stdjson.Marshal(object)
	if err != nil {
		t.Fatalf("%v", err)
	}
	read, problems := decode(written)
	if again, _ := stdjson.Marshal(read); len(problems) > 0 || !bytes.Equal(again, written) {
		t.Fatalf("%s becomes %s: %v", written, again, problems)
	}
}

func FuzzLoad(f *testing.F) { loading.Fuzz(f) }

func TestAnObjectIsRefusedWithAPlaceOrReadsBackTheSame(t *testing.T) { loading.Check(t) }
