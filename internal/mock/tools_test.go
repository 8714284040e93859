package mock_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/mock"
)

func scenario(t testing.TB, source string) *v1alpha1.Scenario {
	t.Helper()
	var s v1alpha1.Scenario
	if err := yaml.UnmarshalStrict([]byte(source), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func compile(t testing.TB, source string) *mock.Tools {
	t.Helper()
	tools, err := mock.Compile(&scenario(t, source).Environment)
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func TestValidateNamesThePlaceAndTheFix(t *testing.T) {
	reply := func(replies string) string { return "tools: [{name: a, replies: [" + replies + "]}]" }
	schema := func(schema string) string { return "tools: [{name: a, inputSchema: " + schema + "}]" }
	for source, want := range map[string]string{
		reply(`{}`):                                        "tools[0].replies[0]: needs exactly one of",
		reply(`{result: 1, error: no luck}`):               "tools[0].replies[0]: needs exactly one of",
		reply(`{result: 1, args: [1]}`):                    "tools[0].replies[0].args: must be an object",
		reply(`{result: 1, where: "result.ok"}`):           "the variables here are args, state",
		reply(`{result: 1, where: "1 + 1"}`):               "where: gives int, and must give true or false",
		reply(`{resultFrom: "args."}`):                     "resultFrom: bad CEL at column",
		reply(`{result: 1, times: -1}`):                    "times: must be 1 or more",
		reply(`{result: 1, delay: soon}`):                  `delay: "soon" is not a length of time`,
		reply(`{result: 1, effect: 3}`):                    "effect: must be an object",
		reply(`{result: 1, effectFrom: "[1]"}`):            "effectFrom: gives list(int), and must give an object",
		reply(`{result: 1, effect: {}, effectFrom: args}`): "has both effect and effectFrom",
		reply(`{result: 1}, {result: 2}`):                  "tools[0].replies[1]: is never reached",
		reply(`{result: 1}`) + "\ninitialState: []":        "initialState: must be an object",

		schema(`{type: string}`):                         "tools[0].inputSchema: must be a JSON Schema of type object",
		schema(`{type: object, required: id}`):           "is not a valid JSON Schema: at '/required'",
		schema(`{type: object, $ref: "elsewhere.json"}`): "a $ref is never fetched",

		`initialState: {a: 1}`:                             "initialState: only mock tools use it",
		`setup: [{url: reset}]`:                            "setup[0].url: must be an http or https URL",
		`setup: [{url: "//db.test/reset"}]`:                "setup[0].url: must be an http or https URL",
		`setup: [{url: "http://me:hunter2@db.test/"}]`:     "setup[0].url: must not hold a user or a password",
		`teardown: [{url: "/s/{{session}}"}]`:              "teardown[0].url: the only placeholder is {{sessionId}}",
		`teardown: [{url: /s, method: delete}]`:            `did you mean "DELETE"?`,
		`probes: {saved: {url: /s, method: GET, body: 1}}`: "probes.saved.body: a GET has no body",
		`probes: {"": {url: /s}}`:                          "probes: a probe needs a name",
	} {
		for range 2 { // the second time from the cache
			problems := mock.Validate(scenario(t, source))
			if got := problems.Error(); len(problems) != 1 || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
				t.Errorf("%s\ngot  %s\nwant %s", source, got, want)
			}
		}
	}
}

func TestValidateAcceptsAWholeEnvironment(t *testing.T) {
	problems := mock.Validate(scenario(t, shop+`
setup: [{url: /seed, body: {session: "{{sessionId}}"}}]
teardown: [{url: "https://db.test/sessions/{{sessionId}}", method: DELETE}]
probes: {saved: {url: "/saved?session={{sessionId}}"}}`))
	if problems != nil {
		t.Error(problems)
	}
}

func TestAScenarioWithoutAnEnvironmentCostsNothing(t *testing.T) {
	bare := scenario(t, "input: hello")
	if allocations := testing.AllocsPerRun(10, func() { _ = mock.Validate(bare) }); allocations != 0 {
		t.Errorf("Validate allocates %v times", allocations)
	}
	if tools, err := mock.Compile(&bare.Environment); tools != nil || err != nil {
		t.Errorf("Compile = %v, %v", tools, err)
	}
}

func TestValidateStaysRightPastTheCachesSize(t *testing.T) {
	s := scenario(t, "tools: [{name: a, replies: [{result: 1}]}]")
	for i := range 5000 {
		s.InitialState = fmt.Appendf(nil, []string{`{"n":%d}`, `[%d]`}[i%2], i)
		if problems := mock.Validate(s); len(problems) != i%2 {
			t.Fatalf("%s: %v", s.InitialState, problems)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	s := scenario(b, shop)
	for b.Loop() {
		if problems := mock.Validate(s); problems != nil {
			b.Fatal(problems)
		}
	}
}
