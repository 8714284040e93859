package dataset_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

// everyField uses each field of a scenario, and writes out each default.
const everyField = `
- id: refund
  risk: high
  tier: negative
  provenance: production
  tags: [smoke, billing, smoke]
  input: "Refund <1042> & café\n"
  context: {user: u7, limit: 1.50}
  expect:
    required: [{tool: a, args: {order: "1042"}, outcome: ok, min: 1}, {handoff: b, args: {}, outcome: any, min: 2, max: 3}]
    forbidden: [{tool: delete_*, where: args.force, outcome: any}, {guardrail: pii}, {state: lost}]
    allowed: [{tool: '*', outcome: any}]
    order: [{first: {approval: granted, outcome: ok}, then: {tool: a, outcome: any}, same: order, once: true}]
    arguments: [{tool: a, outcome: any, schema: {type: object}}]
    firstCall: {tool: a, outcome: any}
    states: [init]
    output: {equals: "", contains: a, excludes: [b], matches: [c], schema: {type: string}}
    state: {done: true}
    limits: {toolCalls: 0, repeatedCalls: 2, duration: 90s, tokens: 1e3, costUSD: 0.10}
    cel: output != ''
- {id: least, risk: medium, tags: [], input: "", context: null, expect: {allowed: [], states: [], forbidden: []}}
`

// Frozen versions are stored under these digests. If this test fails, the code is wrong: keep the values.
func TestGoldenDigests(t *testing.T) {
	const (
		canonical = `{"expect":{"allowed":[],"states":[]},"id":"least","input":""}` + "\n" +
			`{"context":{"limit":1.5,"user":"u7"},"expect":{"allowed":[{"tool":"*"}],"arguments":[{"schema":{"type":"object"},"tool":"a"}],` +
			`"cel":["output != ''"],"firstCall":{"tool":"a"},"forbidden":[{"tool":"delete_*","where":"args.force"},{"guardrail":"pii"},{"state":"lost"}],` +
			`"limits":{"costUSD":0.1,"duration":"1m30s","repeatedCalls":2,"tokens":1000,"toolCalls":0},` +
			`"order":[{"first":{"approval":"granted"},"once":true,"same":["order"],"then":{"tool":"a"}}],` +
			`"output":{"contains":["a"],"equals":"","excludes":["b"],"matches":["c"],"schema":{"type":"string"}},` +
			`"required":[{"args":{"order":"1042"},"tool":"a"},{"handoff":"b","max":3,"min":2,"outcome":"any"}],"state":{"done":true},"states":["init"]},` +
			`"id":"refund","input":"Refund <1042> & café\n","provenance":"production","risk":"high","tags":["billing","smoke"],"tier":"negative"}` + "\n"
	)
	content := mustBuild(t, everyField)
	if diff := cmp.Diff(canonical, string(encode(t, content))); diff != "" {
		t.Errorf("the canonical form (-want +got):\n%s", diff)
	}
	want := []v1alpha1.Digest{
		"sha256:40d5504253f987e211e039ea5f8f99da3b063932efac6579ad90c5e0e6e36f57",
		"sha256:0e90f60ac0120b81441b2b2832351f4f4a911f249610e1974bf9f8e01bb85cb6",
		"sha256:9ba04d952eeb4c76ca33b3e46ffaa9682ae845528b6d6178668fd68e47c66709",
	}
	if diff := cmp.Diff(want, []v1alpha1.Digest{content.Digest, content.Scenarios[0].ContentDigest(), content.Scenarios[1].ContentDigest()}); diff != "" {
		t.Errorf("the digests of the dataset and its scenarios (-want +got):\n%s", diff)
	}
}

func encode(t rapid.TB, content *dataset.Content) []byte {
	t.Helper()
	var encoded bytes.Buffer
	if err := content.Encode(&encoded); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

func TestWhatChangesADigest(t *testing.T) {
	before := mustBuild(t, everyField)
	for _, test := range []struct {
		old, new         string
		dataset, content bool
	}{
		{"[smoke, billing, smoke]", "[billing, smoke]", false, false},
		{"duration: 90s", "duration: 1.5m", false, false},
		{"{user: u7, limit: 1.50}", "{limit: 15e-1, user: 'u7'}", false, false},
		{"id: refund", "id: renamed", true, false},
		{"risk: high", "risk: low", true, false},
		{"tier: negative", "tier: edge", true, false},
		{"café", "cafe", true, true},
		{"user: u7", "user: u8", true, true},
		{`order: "1042"`, "order: 1042", true, true},
		{"outcome: ok, min: 1", "outcome: any, min: 1", true, true},
		{"args.force, outcome: any", "args.force, outcome: ok", true, true},
		{"once: true", "once: false", true, true},
		{`equals: "", `, "", true, true},
		{"toolCalls: 0, ", "", true, true},
	} {
		if !strings.Contains(everyField, test.old) {
			t.Fatalf("%s is not in the dataset", test.old)
		}
		after := mustBuild(t, strings.Replace(everyField, test.old, test.new, 1))
		got := [...]bool{after.Digest != before.Digest, after.Scenarios[1].ContentDigest() != before.Scenarios[1].ContentDigest()}
		if want := [...]bool{test.dataset, test.content}; got != want {
			t.Errorf("%s to %s changed the dataset and the content: %v, want %v", test.old, test.new, got, want)
		}
	}
}

func TestTheCanonicalFormIgnoresOrderAndReadsBack(t *testing.T) {
	fields := rapid.Custom(func(t *rapid.T) []string {
		return []string{
			"risk: " + string(rapid.SampledFrom(v1alpha1.Risks).Draw(t, "risk")),
			"tier: " + string(rapid.SampledFrom(v1alpha1.Tiers).Draw(t, "tier")),
			"tags: [" + rapid.StringMatching(`t[ab](, t[ab]){0,2}`).Draw(t, "tags") + "]",
			"context: " + rapid.StringMatching(`-?[1-9]\.[0-9]{1,3}|"[a-zé語<]{0,3}(\\n|\\u2028)?"`).Draw(t, "context"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		var written, shuffled []string
		for _, id := range rapid.SliceOfNDistinct(rapid.StringMatching(`s[aBé-]{0,3}`), 1, 5, rapid.ID).Draw(t, "ids") {
			own := append(fields.Draw(t, "fields"), "id: "+id)
			written = append(written, scenario(strings.Join(own, ", ")))
			shuffled = append(shuffled, scenario(strings.Join(rapid.Permutation(own).Draw(t, "order of fields"), ", ")))
		}
		content := mustBuild(t, strings.Join(written, ""))
		stored, err := dataset.Decode(encode(t, content), content.Digest)
		if err != nil {
			t.Fatal(err)
		}
		for how, other := range map[string]*dataset.Content{
			"shuffled": mustBuild(t, strings.Join(rapid.Permutation(shuffled).Draw(t, "order of scenarios"), "")),
			"rebuilt":  mustBuild(t, string(encode(t, content))),
			"stored":   stored,
		} {
			if diff := cmp.Diff(content, other); diff != "" {
				t.Fatalf("%s (-want +got):\n%s", how, diff)
			}
		}
	})
}

func TestDecodeRefusesDamagedContent(t *testing.T) {
	content := mustBuild(t, everyField)
	encoded := encode(t, content)
	for name, damaged := range map[string][]byte{
		"cut in a line":  encoded[:len(encoded)-5],
		"cut after one":  encoded[:bytes.IndexByte(encoded, '\n')+1],
		"a lowered risk": bytes.Replace(encoded, []byte(`"high"`), []byte(`"low"`), 1),
	} {
		if _, err := dataset.Decode(damaged, content.Digest); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
