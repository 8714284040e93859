package verdict_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

// savedFile pins the format: files that teams have committed must stay readable.
const savedFile = `{"kind":"Baseline","checksum":"sha256:3657eb2e3125e999c0f15854a80af74f46a004739bf291b4f2d5d8bc763a3539","apiVersion":"baseline.evalatch.dev/v1","name":"main","uid":"u1","harness":{"version":"v1","shards":1,"concurrency":8},"scenarios":[
{"id":"s0","content":"content of s0","trials":"pfe"},
{"id":"s2","content":"content of s2","trials":"ppp"}]}
`

func TestABaselineHoldsTheCountedScenariosOfACompleteRun(t *testing.T) {
	e := evidence(scenario{medium, "", "pfe"}, scenario{low, "", "fff"}, scenario{low, golden, "ppp"})
	e.Origin = verdict.Origin{Name: "main", UID: "u1", Harness: v1alpha1.Harness{Version: "v1", Shards: 1, Concurrency: 8}}
	extra("fp")(e)
	if diff := cmp.Diff(savedFile, string(e.Baseline().File())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(savedFile), "", "\t"); err != nil {
		t.Fatal(err)
	}
	got, err := verdict.ParseBaseline(indented.Bytes())
	if diff := cmp.Diff(e.Baseline(), got); diff != "" || err != nil {
		t.Errorf("read back with %v (-want +got):\n%s", err, diff)
	}

	if partial := evidence(scenario{medium, "", "ppp"}, scenario{low, "", "pp-"}).Baseline(); partial != nil {
		t.Errorf("a partial run gave %+v", partial)
	}
}

func TestParseBaselineRefuses(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(savedFile, old, replacement, 1) }
	for name, test := range map[string]struct{ file, says string }{
		"an empty file":      {"", "not an evalatch baseline"},
		"a printed EvalRun":  {`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "EvalRun"}`, "not an evalatch baseline"},
		"scenarios":          {"{\"id\": \"a\"}\n{\"id\": \"b\"}\n", "not an evalatch baseline"},
		"a newer format":     {`{"apiVersion": "baseline.evalatch.dev/v2", "scenarios": 7}`, "upgrade evalatch"},
		"a file cut short":   {savedFile[:len(savedFile)-20], "it is damaged"},
		"a merge conflict":   {edited("\n", "\n<<<<<<< HEAD\n"), "it is damaged"},
		"an unknown outcome": {edited("pfe", "pxe"), "it is damaged"},
		"a changed outcome":  {edited("ppp", "pfp"), "checksum"},
		"a lost line":        {edited(strings.Split(savedFile, "\n")[1], ""), "checksum"},
	} {
		if _, err := verdict.ParseBaseline([]byte(test.file)); err == nil || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want %q", name, err, test.says)
		}
	}
}
