package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/diff"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/strict"
	_ "github.com/evalatch/evalatch/test/seeded" // the same cases each time
)

func content(t rapid.TB, scenarios ...string) *dataset.Content {
	t.Helper()
	documents, err := strict.Documents("cases.yaml", []byte("- {"+strings.Join(scenarios, "}\n- {")+"}\n"))
	if err != nil {
		t.Fatalf("%s: %v", scenarios, err)
	}
	built, err := dataset.FromDocuments("cases", documents, check.NewCompiler())
	if err != nil {
		t.Fatalf("%s: %v", scenarios, err)
	}
	return built
}

func warnings(report *diff.Report) string {
	var all []string
	for _, warning := range report.Warnings {
		all = append(all, strings.TrimSpace(string(warning.Effect)+" "+warning.Path))
	}
	return strings.Join(all, "; ")
}

func TestEachChangeHasItsEffectInBothDirections(t *testing.T) {
	const plain, bad = "input: hi, expect: {allowed: []}, ", "counterexamples: [{output: x, events: [{tool: a}]}]"
	expect := func(checks string) string { return "input: hi, expect: {cel: ['true'], " + checks + "}" }
	for _, test := range []struct{ before, after, forward, back string }{
		{expect("forbidden: [{tool: a}, {tool: b}]"), expect("forbidden: [{tool: a}]"), "weakened expect.forbidden", ""},
		{expect("forbidden: [{tool: a}, {tool: b}]"), expect("forbidden: [{tool: b}, {tool: a}]"), "", ""},
		{expect("required: [{tool: a}]"), expect(""), "weakened expect.required", ""},
		{expect("required: [{tool: a}]"), expect("required: [{tool: a, min: 2}]"), "changed expect.required", "changed expect.required"},
		{expect("allowed: []"), expect(""), "weakened expect.allowed", ""},
		{expect("allowed: [{tool: get_a}]"), expect("allowed: [{tool: 'get_*'}]"), "weakened expect.allowed", ""},
		{expect("limits: {toolCalls: 0}"), expect("limits: {toolCalls: 9}"), "weakened expect.limits.toolCalls", ""},
		{expect("limits: {duration: 59s, tokens: 5}"), expect("limits: {duration: 1m}"), "weakened expect.limits.duration; weakened expect.limits.tokens", ""},
		{expect("output: {contains: [a], equals: a}"), expect("output: {contains: [a]}"), "weakened expect.output.equals", ""},
		{expect("output: {equals: a}"), expect("output: {equals: b}"), "changed expect.output.equals", "changed expect.output.equals"},
		{expect("state: {a: 1, b: {c: 2, d: 3}}"), expect("state: {a: 1, b: {c: 2}}"), "weakened expect.state", ""},
		{expect("state: {a: 1}"), expect("state: {a: 2}"), "changed expect.state", "changed expect.state"},
		{expect("states: [a, b]"), expect("states: [b, a]"), "changed expect.states", "changed expect.states"},
		{expect("states: []"), expect(""), "weakened expect.states", ""},
		{expect("noLeaks: {}"), expect(""), "weakened expect.noLeaks", ""},
		{expect("noLeaks: {}"), expect("noLeaks: {secrets: false}"), "weakened expect.noLeaks.secrets", ""},
		{expect("noLeaks: {}"), expect("noLeaks: {allow: [a@b.example]}"), "weakened expect.noLeaks.allow", ""},
		{expect("guardrails: {stopAfter: true}"), expect(""), "weakened expect.guardrails.stopAfter", ""},
		{expect("rubrics: [{name: r, passIf: kind}]"), expect(""), "weakened expect.rubrics[r]", ""},
		{expect("rubrics: [{name: r, passIf: kind}]"), expect("rubrics: [{name: r, passIf: nice}]"), "changed expect.rubrics[r].passIf", "changed expect.rubrics[r].passIf"},
		{plain + "risk: high", plain, "weakened risk", ""},
		{plain, plain + "risk: low", "weakened risk", ""},
		{plain + "tier: golden", plain + "tier: negative", "weakened tier", ""},
		{plain + "tier: negative", plain, "weakened tier", ""},
		{plain + "tags: [smoke]", plain, "changed tags", ""},
		{plain + bad, plain, "weakened counterexamples", ""},
		{plain + "tools: [{name: a, class: write}]", plain + "tools: [{name: a, class: read}]", "changed tools[a].class", "changed tools[a].class"},
		{plain, "input: ho, expect: {allowed: []}", "changed input", "changed input"},
		{"turns: [{input: a, expect: {allowed: []}}], expect: {cel: ['true']}", "turns: [{input: a}], expect: {cel: ['true']}", "weakened turns[0].expect.allowed", ""},
		{
			expect("forbidden: [{tool: a}]") + ", " + bad, expect("forbidden: [{tool: b}]") + ", " + bad,
			"weakened counterexamples (now accepted); changed expect.forbidden", "changed expect.forbidden",
		},
	} {
		for _, way := range [][3]string{{test.before, test.after, test.forward}, {test.after, test.before, test.back}} {
			for provenance, want := range map[string]string{"production": way[2], "curated": ""} {
				start := "id: a, provenance: " + provenance + ", "
				report := diff.Compare(content(t, start+way[0]), content(t, start+way[1]), check.NewCompiler())
				if got := warnings(report); got != want || len(report.Changed) != 1 {
					t.Errorf("%s: {%s} to {%s} warned %q, want %q; changes: %+v", provenance, way[0], way[1], got, want, report.Changed)
				}
			}
		}
	}
}

func TestARenameHidesNothing(t *testing.T) {
	const same = ", input: hi, expect: {allowed: []}"
	report := diff.Compare(
		content(t, "id: a"+same, "id: b, provenance: production"+same, "id: c, provenance: production, input: c, expect: {allowed: []}",
			"id: d, provenance: production, input: d, expect: {allowed: []}"),
		content(t, "id: w, provenance: production"+same, "id: x"+same, "id: z, input: c, expect: {allowed: []}"), check.NewCompiler())
	want := &diff.Report{
		Added: []string{}, Removed: []string{"d"}, Renamed: []diff.Rename{{"a", "x"}, {"b", "w"}, {"c", "z"}},
		Changed:  []diff.Group{{Scenarios: []string{"z"}, Fields: []diff.Field{{Path: "provenance", Effect: diff.Weakened, Old: `"production"`}}}},
		Warnings: []diff.Warning{{Effect: diff.Removed, Scenarios: []string{"d"}}, {Effect: diff.Weakened, Path: "provenance", Scenarios: []string{"c"}}},
	}
	if difference := cmp.Diff(want, report); difference != "" {
		t.Error(difference)
	}
}

// forms are those that each check takes, beside being left out.
var forms = [][]string{
	{"forbidden: [{tool: a}]", "forbidden: [{tool: a}, {tool: b}]", "forbidden: [{tool: '*'}]"},
	{"required: [{tool: a}]", "required: [{tool: a, max: 1}]", "required: [{tool: b}, {tool: a}]"},
	{"allowed: []", "allowed: [{tool: a}]", "allowed: [{tool: a, args: {k: 1}}]", "allowed: [{tool: '*'}]"},
	{"limits: {toolCalls: 1}", "limits: {toolCalls: 2}", "limits: {repeatedCalls: 1}"},
	{"output: {contains: [p]}", "output: {contains: [p, q]}", "output: {excludes: [q]}", "output: {equals: p}"},
	{"state: {k: 1}", "state: {k: 1, m: 2}", "state: {k: 2}"},
	{"firstCall: {tool: a}", "firstCall: {tool: b}"},
	{"noLeaks: {}", "noLeaks: {personalData: false}", "noLeaks: {allow: [ann@shop.com]}"},
}

// The checks themselves are the oracle: a silent diff promises that no trace which failed now passes.
func TestWithoutAWarningNothingThatFailedPasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		picks := make([]string, len(forms))
		repick := func() string {
			for _, kind := range rapid.SliceOfN(rapid.IntRange(0, len(forms)-1), 1, 2).Draw(t, "kinds") {
				picks[kind] = rapid.SampledFrom(append([]string{""}, forms[kind]...)).Draw(t, "form")
			}
			return "id: a, provenance: production, input: hi, expect: {cel: ['true'], " +
				strings.Join(slices.DeleteFunc(slices.Clone(picks), func(pick string) bool { return pick == "" }), ", ") + "}"
		}
		before, after := content(t, repick()), content(t, repick())
		if report := diff.Compare(before, after, check.NewCompiler()); len(report.Warnings) > 0 {
			return
		}
		passes := func(in *dataset.Content, native string) bool {
			scenario := in.Scenarios[0].Scenario()
			scenario.Reference = []byte(native)
			suite, _ := check.NewCompiler().Compile(scenario)
			rejected, _ := proof.Examples(suite, scenario)
			return rejected == ""
		}
		calls := rapid.SliceOfN(rapid.SampledFrom([]string{`{"tool":"a","args":{"k":1}}`, `{"tool":"a","args":{}}`, `{"tool":"b","args":{}}`}), 0, 3)
		for range 20 {
			native := fmt.Sprintf(`{"output":%q,"events":[%s],"state":%s}`, rapid.SampledFrom([]string{"p", "p q", "q", "p ann@shop.com"}).Draw(t, "output"),
				strings.Join(calls.Draw(t, "calls"), ","), rapid.SampledFrom([]string{`{"k":1}`, `{"k":1,"m":2}`, `{"k":2}`}).Draw(t, "state"))
			if passes(after, native) && !passes(before, native) {
				t.Fatalf("%s failed %s and passes %s", native, before.Scenarios[0].Body, after.Scenarios[0].Body)
			}
		}
	})
}

func TestEveryScenarioIsAccountedFor(t *testing.T) {
	side := rapid.Custom(func(t *rapid.T) *dataset.Content {
		var scenarios []string
		for _, id := range rapid.SliceOfNDistinct(rapid.IntRange(0, 7), 1, 6, rapid.ID).Draw(t, "ids") {
			scenarios = append(scenarios, fmt.Sprintf("id: s%d, input: q%d, provenance: production, expect: {allowed: []}", id, rapid.IntRange(0, 3).Draw(t, "input")))
		}
		return content(t, scenarios...)
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after := side.Draw(t, "before"), side.Draw(t, "after")
		report, back := diff.Compare(before, after, check.NewCompiler()), diff.Compare(after, before, check.NewCompiler())
		kept := report.Unchanged + len(report.Renamed)
		for _, group := range report.Changed {
			kept += len(group.Scenarios)
		}
		if kept+len(report.Removed) != len(before.Scenarios) || kept+len(report.Added) != len(after.Scenarios) || !slices.Equal(report.Added, back.Removed) ||
			len(report.Changed) > 1 || strings.HasPrefix(warnings(report), "removed") != (len(report.Removed) > 0) {
			t.Fatalf("%+v, and backwards %+v", report, back)
		}
	})
}
