package dataset_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

func build(t rapid.TB, text string) (*dataset.Content, error) {
	t.Helper()
	documents, err := strict.Documents("cases", []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return dataset.FromDocuments("cases", documents, check.NewCompiler())
}

func mustBuild(t rapid.TB, text string) *dataset.Content {
	t.Helper()
	content, err := build(t, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return content
}

// scenario is an item of a YAML list. Its fields are those beside the input and the check.
func scenario(fields string) string { return "- {input: hi, expect: {allowed: []}, " + fields + "}\n" }

func jsonScenario(id string) string {
	return `{"id":"` + id + `","input":"hi","expect":{"allowed":[]}}` + "\n"
}

func ids(entries []dataset.Entry) string {
	var list []string
	for _, entry := range entries {
		list = append(list, entry.ID)
	}
	return strings.Join(list, " ")
}

func wantProblem(t *testing.T, content *dataset.Content, err error, want string) {
	t.Helper()
	if _, typed := errors.AsType[strict.Problems](err); content != nil || !typed || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestRefusedScenarios(t *testing.T) {
	const a = `cases[0] (scenario "a"): `
	forbidding := func(args string) string {
		return "- {id: a, input: hi, expect: {forbidden: [{tool: t, args: " + args + "}]}}"
	}
	for name, test := range map[string]struct{ text, want string }{
		"none":                 {"[]", "the dataset has no scenario"},
		"no mapping":           {"- just text", "cases[0]: is not a scenario"},
		"null":                 {"- null", "cases[0]: is not a scenario"},
		"no id":                {scenario(""), "cases[0]: id: is required"},
		"a number as id":       {scenario("id: 7"), "id: must be text, but reads as 7; put it in quotes"},
		"space around an id":   {scenario("id: 'a '"), "id: must be one line of 1 to 200 bytes"},
		"a tag of two lines":   {scenario(`id: a, tags: [ok, "b\nc"]`), a + "tags[1]: must be one line"},
		"a repeated id":        {jsonScenario("a") + jsonScenario("b") + jsonScenario("a"), `cases:3: the id "a" is already used at cases:1`},
		"a risk":               {scenario("id: a, risk: High"), a + `risk: "High" is not allowed; did you mean "high"?`},
		"a tier":               {scenario("id: a, tier: smoke"), a + `tier: "smoke" is not allowed; use one of golden, negative, edge`},
		"a provenance":         {scenario("id: a, provenance: prod"), a + `provenance: "prod" is not allowed`},
		"no check":             {"- {id: a, input: hi}", a + "expect: checks nothing"},
		"a check left blank":   {"- {id: a, input: hi, expect: {allowed: [], forbidden: }}", a + "expect.forbidden: is empty"},
		"a check at the top":   {scenario("id: a, forbidden: []"), a + "forbidden: unknown field"},
		"an unknown rubric":    {"- {id: a, input: hi, expect: {allowed: [], rubrics: [polite]}}", a + `expect.rubrics[0]: spec.rubrics has no "polite"`},
		"a bare n as a key":    {forbidding("{n: 1}"), a + "expect.forbidden[0].args.false: YAML reads a bare y, n"},
		"a bare on in context": {scenario("id: a, context: {on: 1}"), a + "context.true: YAML reads"},
		"no space after a key": {forbidding("{order:1042}"), a + "expect.forbidden[0].args.order:1042: reads as one key with no value"},
		"a no-break space":     {forbidding("{order:\u00a01042}"), "put an ordinary space after the colon"},
		"a number too long":    {forbidding("{id: 123456789012345678901}"), a + "expect.forbidden[0].args.id: a number beyond 64 bits"},
		"too large":            {jsonScenario(strings.Repeat("a", dataset.MaxScenarioBytes)), "and the limit is 1048576"},
	} {
		t.Run(name, func(t *testing.T) {
			content, err := build(t, test.text)
			wantProblem(t, content, err, test.want)
		})
	}
}

func TestProblemsComeTogetherAndInOrder(t *testing.T) {
	_, err := build(t, scenario("id: z, risk: x")+scenario("id: m")+scenario("id: a, tier: x, provenance: x")+scenario("id: b, x: 1"))
	problems, _ := errors.AsType[strict.Problems](err)
	var places []string
	for _, problem := range problems {
		places = append(places, problem.Place)
	}
	want := []string{`cases[0] (scenario "z"): risk`, `cases[2] (scenario "a"): tier`, `cases[2] (scenario "a"): provenance`, `cases[3] (scenario "b"): x`}
	if diff := cmp.Diff(want, places); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestJSONKeepsWhatYAMLWouldDamage(t *testing.T) {
	const written = `{"expect":{"state":{"id":123456789012345678901,"urn:a":null}},"id":"a","input":""}`
	if got := string(mustBuild(t, written).Scenarios[0].Body); got != written {
		t.Errorf("got %s, want %s", got, written)
	}
}

func TestSources(t *testing.T) {
	configMaps := map[v1alpha1.ObjectName]dataset.Files{
		"cases": dataset.FilesOf(
			map[string]string{"one.jsonl": jsonScenario("d") + jsonScenario("b"), "two.yaml": scenario("id: a")},
			map[string][]byte{"three.json": []byte("[" + jsonScenario("e") + "]")}),
		"empty":  {"cases.yaml": []byte("# later\n")},
		"broken": {"cases.jsonl": []byte(jsonScenario("a") + "{")},
		"again":  {"cases.jsonl": []byte(jsonScenario("c"))},
	}
	from := func(source v1alpha1.ConfigMapSource) (*dataset.Content, error) {
		return dataset.FromSpec(&v1alpha1.EvalDatasetSpec{
			Scenarios: []runtime.RawExtension{{Raw: []byte(jsonScenario("c"))}}, Sources: []v1alpha1.Source{{ConfigMap: &source}},
		}, []dataset.Files{configMaps[source.Name]}, check.NewCompiler())
	}
	for key, want := range map[string]string{"": "a b c d e", "two.yaml": "a c"} {
		if content, err := from(v1alpha1.ConfigMapSource{Name: "cases", Key: key}); err != nil {
			t.Errorf("key %q: %v", key, err)
		} else if got := ids(content.Scenarios); got != want {
			t.Errorf("key %q gave %s, want %s", key, got, want)
		}
	}
	// The inline scenario alone would make a valid dataset, with fewer checks than were asked for.
	for source, want := range map[v1alpha1.ConfigMapSource]string{
		{Name: "absent"}:                `spec.sources[0]: ConfigMap "absent" was not found`,
		{Name: "cases", Key: "two.yml"}: `has no key "two.yml"; did you mean "two.yaml"?`,
		{Name: "empty"}:                 `ConfigMap "empty" holds no scenario`,
		{Name: "broken"}:                "ConfigMap broken/cases.jsonl: line 2: invalid JSON",
		{Name: "again"}:                 `ConfigMap again/cases.jsonl:1: the id "c" is already used at spec.scenarios[0]`,
	} {
		content, err := from(source)
		wantProblem(t, content, err, want)
	}
}
