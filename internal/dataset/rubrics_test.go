package dataset_test

import (
	"testing"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/rubric"
)

const polite = "{name: polite, passIf: It is polite., failIf: It blames the user.}"

func TestNamedRubricsAreFrozenInTheScenariosThatUseThem(t *testing.T) {
	const written = "input: a, expect: {rubrics: [" + polite + "]}"
	wantMerged(t, "rubrics: ["+polite+"]", "input: a, expect: {rubrics: [polite]}", written)
	wantMerged(t, "rubrics: ["+polite+"]", "input: a, expect: {rubrics: [{name: polite}]}", written)
	wantMerged(t, "rubrics: ["+polite+"], defaults: {expect: {rubrics: [polite]}}", "input: a", written)
	wantMerged(t, "rubrics: ["+polite+"], defaults: {expect: {rubrics: [polite]}}", "input: a, expect: {rubrics: [polite]}", written)
	wantMerged(t, "defaults: {expect: {assertions: b, answer: c}}", "input: a, expect: {assertions: a}", "input: a, expect: {assertions: [a, b], answer: c}")
}

func TestBadRubricsExamplesAndCauses(t *testing.T) {
	one := func(fields string) string { return "scenarios: [{id: a, input: a, " + fields + "}]" }
	inline := func(fields string) string { return one("expect: {rubrics: [{name: r, " + fields + "}]}") }
	checked := func(fields string) string { return one("expect: {allowed: []}, " + fields) }
	for fields, want := range map[string]string{
		"rubrics: [" + polite + "], " + one("expect: {rubrics: [polit]}"):                                                     `spec.rubrics has no "polit"; did you mean "polite"?`,
		"rubrics: [" + polite + "], " + one("expect: {allowed: []}"):                                                          `spec.rubrics[0]: no scenario names "polite"`,
		"rubrics: [" + polite + ", " + polite + "], " + one("expect: {rubrics: [polite]}"):                                    `spec.rubrics[1]: name: "polite" is already used`,
		"rubrics: [" + polite + "], " + one("expect: {rubrics: [{name: polite, passIf: x}]}"):                                 `has a rubric named "polite" too`,
		"rubrics: [" + polite + "], " + one("expect: {rubrics: [polite, polite]}"):                                            "is listed twice",
		"defaults: {expect: {rubrics: [{name: r, passIf: a}]}}, " + inline("passIf: b"):                                       "expect.rubrics[0]: differs from spec.defaults.expect",
		"defaults: {expect: {answer: a}}, " + one("expect: {answer: b}"):                                                      "expect.answer: differs",
		one("expect: {rubrics: [The answer is polite.]}"):                                                                     "put a plain sentence under assertions",
		one("expect: {rubrics: [{passIf: x}]}"):                                                                               "name: must be a letter",
		one("expect: {rubrics: [{name: answer, passIf: x}]}"):                                                                 "is taken by a short form",
		one("expect: {assertions: [' ']}"):                                                                                    "expect.assertions[0]: is empty",
		one("expect: {answer: 42}"):                                                                                           "put it in quotes",
		"scenarios: [{id: a, turns: [{input: a, expect: {answer: b}}]}]":                                                      "a judge reads the whole thread",
		inline("passIf: x, failsIf: z"):                                                                                       `expect.rubrics[0].failsIf: unknown field; did you mean "failIf"?`,
		inline("passIf: x, dimensions: [{name: order}]"):                                                                      "a rubric is one or the other",
		"scenarios: [{id: a, expect: {rubrics: [{name: r, passIf: a}]}}, {id: b, expect: {rubrics: [{name: r, passIf: b}]}}]": `several rubrics that differ are named "r"`,
		inline("expert: true"):                                     "needs passIf or failIf",
		inline("passIf: x, needs: event"):                          `did you mean "events"?`,
		inline("passIf: x, minScore: 1"):                           "minScore: goes with dimensions",
		inline("expert: true, dimensions: [{name: order}]"):        "expert: goes with passIf",
		inline("minScore: 0, dimensions: [{name: order}]"):         "would always pass",
		inline("dimensions: [{name: toolselection}]"):              `did you mean "toolSelection"?`,
		inline("dimensions: [{name: order}, {name: order}]"):       "is listed twice",
		inline("dimensions: [{name: d, levels: [only]}]"):          "must describe 2 to 10 levels",
		inline("dimensions: [{name: order, weight: 0}]"):           "weight: must be above 0",
		inline("dimensions: [{name: order, minLevel: 3}]"):         "minLevel: must be 0 to 2",
		inline("dimensions: [{name: humanAgreement}]"):             "reference: is required",
		checked("reference: {event: []}"):                          `reference: event: unknown field; did you mean "events"?`,
		checked("counterexamples: [{events: [{args: {}}]}]"):       "counterexamples[0]: is not shaped like a native reply: event 0 needs exactly one",
		checked("cause: guardrail-gap"):                            `did you mean "guardrail_gap"?`,
		checked("causes: {order: guardrail_gap}"):                  `no check of the kind "order"`,
		"version: v1, scenarios: [{id: a, expect: {allowed: []}}]": `spec.version: scenario "a" has no input yet`,
	} {
		content, err := fromSpec(specOf(t, fields))
		wantProblem(t, content, err, want)
	}
}

// A failure sticks to the content digest, so what only explains a scenario must not change it.
func TestExamplesAndCausesAreNotContent(t *testing.T) {
	entry := func(fields string) dataset.Entry { return mustBuild(t, "- {id: a, input: a, "+fields+"}").Scenarios[0] }
	plain := entry("expect: {answer: b}")
	explained := entry("expect: {answer: b}, reference: {output: b}, counterexamples: [{output: c}], cause: context_missing, causes: {answer: evaluator_gap}")
	if plain.ContentDigest() != explained.ContentDigest() || plain.ContentDigest() == entry("expect: {answer: c}").ContentDigest() {
		t.Error("the content digest should follow the checks and nothing else")
	}
	if !plain.AsksTheSame(entry("expect: {allowed: []}, tools: [{name: t, class: read}]")) ||
		plain.AsksTheSame(entry("expect: {answer: b}, context: 1")) || plain.AsksTheSame(entry("expect: {answer: b}, tools: [{name: t, replies: [{result: 1}]}]")) {
		t.Error("a trace should fit a scenario whose checks changed, and none whose request or mocks did")
	}
}

// Judgments and labels are stored under these. If this test fails, the code is wrong: keep the values.
func TestGoldenRubrics(t *testing.T) {
	content := mustBuild(t, "- {id: a, expect: {rubrics: ["+polite+", {name: q, dimensions: [{name: order}]}], assertions: [x, x], answer: z}}")
	stored, err := dataset.Decode(encode(t, content), content.Digest)
	if err != nil || !stored.Scenarios[0].Judged || !stored.Scenarios[0].Unasked {
		t.Fatalf("%+v, %v", stored, err)
	}
	var got string
	for _, r := range rubric.Of(&stored.Scenarios[0].Scenario().Expect) {
		got += r.Check + " " + r.Name + " " + r.Version().Short() + "; "
	}
	if want := "rubrics[0] polite aaf228f7a2a4; rubrics[1] q 567d1ffb2783; assertions[0] assertion-2d711642b726 57240b405afa; answer answer 52b55b2d4f37; "; got != want {
		t.Errorf("got %s", got)
	}
}
