package dataset_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

func TestRefusedGrains(t *testing.T) {
	message := func(fields string) string { return "input: a, step: {messages: [{" + fields + "}]}" }
	for fields, want := range map[string]string{
		"input: a, turns: [{input: a}]":                 "has more than one of input, turns and simulate",
		"turns: [{input: a}], simulate: {goal: a}":      "has more than one of",
		"turns: [{input: a}], step: {}":                 "step: goes only with input",
		message("role: system, content: a"):             `step.messages[0].role: "system" is not allowed`,
		message("role: user"):                           "step.messages[0]: needs exactly one of content and tool",
		message("role: assistant, content: a, tool: b"): "needs exactly one of content and tool",
		message("role: user, tool: a, result: 1"):       "role: must be assistant for a call",
		message("role: assistant, tool: a"):             "result: is required",
		message("role: user, content: a, result: 1"):    "tool: is required with args or result",

		message("role: assistant, tool: a, result: 1, args: [1]"): "args: must map argument names",

		"turns: []":                         "turns: has 0 turns; give it 1 to 100",
		"turns: [{expect: {allowed: []}}]":  "turns[0].input: is required",
		"turns: [{input: a, expect: {}}]":   "turns[0].expect: checks nothing",
		"turns: [{input: a, expect: null}]": "turns[0].expect: is empty",

		"turns: [" + strings.Repeat("{input: a},", 101) + "]":                 "has 101 turns",
		"turns: [{approval: {decision: grant}}]":                              `turns[0].approval.decision: "grant" is not allowed; did you mean "granted"?`,
		"turns: [{input: a, expect: {allowed: [], forbidden: null}}]":         "turns[0].expect.forbidden: is empty",
		"turns: [{input: a, expect: {forbidden: [{outcome: wrong}]}}]":        "turns[0].expect.forbidden[0].outcome: ",
		"turns: [{approval: {decision: denied}, expect: {cel: input == ''}}]": "turns[0].expect.cel[0]: reads input",

		"simulate: {persona: angry}":         "simulate.goal: is required",
		"simulate: {goal: a, maxTurns: 101}": "simulate.maxTurns: must be 1 to 100",
		"simulate: {goal: a}, risk: high":    "risk: cannot be high with simulate",
		"simulate: {goal: a}, tier: golden":  "tier: cannot be golden with simulate",

		"input: a, tools: [{name: b}, {name: b}]":    `tools[1].name: "b" is already used at tools[0]`,
		"input: a, tools: [{class: read}]":           "tools[0].name: must be one line",
		"input: a, tools: [{name: 'get_*'}]":         "tools[0].name: takes no wildcard",
		"input: a, tools: [{name: b, class: admin}]": `tools[0].class: "admin" is not allowed`,
	} {
		content, err := build(t, "- {id: a, expect: {allowed: []}, "+fields+"}")
		wantProblem(t, content, err, want)
	}
	content, err := build(t, "- {id: a, turns: [{input: a}]}")
	wantProblem(t, content, err, "expect: checks nothing")
}

const everyGrain = `
- id: step
  input: go on
  step: {system: be brief, messages: [{role: user, content: hello}, {role: assistant, tool: look, args: {}, result: 7}]}
  expect: {firstCall: {tool: save}}
- id: thread
  turns:
  - {input: first, expect: {required: [{tool: look, min: 1}], noLeaks: {secrets: true}}}
  - approval: {decision: granted}
  tools: [{name: look, class: read, replies: [{result: 1}]}]
  initialState: {count: 0}
  setup: [{url: /up}]
  teardown: [{url: /down}]
  probes: {db: {url: /probe}}
- id: user
  simulate: {goal: a refund}
  expect: {allowed: []}
`

func TestTheContentDigestCoversEveryGrain(t *testing.T) {
	digests := func(text string) (all []v1alpha1.Digest) {
		for _, entry := range mustBuild(t, text).Scenarios {
			all = append(all, entry.ContentDigest())
		}
		return all
	}
	before := digests(everyGrain)
	for _, word := range []string{"brief", "hello", "input: first", "name: look", "result: 1", "count: 0", "/up", "/down", "/probe", "refund"} {
		if cmp.Equal(before, digests(strings.Replace(everyGrain, word, word+"x", 1))) {
			t.Errorf("changing %s changed no digest", word)
		}
	}
	if after := digests(strings.NewReplacer(", min: 1", "", "secrets: true", "").Replace(everyGrain)); !cmp.Equal(before, after) {
		t.Error("a turn's written-out defaults changed a digest")
	}
}

func TestAGateLeavesOutWhatExplores(t *testing.T) {
	built := mustBuild(t, everyGrain)
	content, err := dataset.Decode(encode(t, built), built.Digest)
	if diff := cmp.Diff(built, content); err != nil || diff != "" {
		t.Fatalf("%v (-built +stored):\n%s", err, diff)
	}
	for forGate, want := range map[bool]string{false: "step thread user", true: "step thread"} {
		if got := ids(content.Select(nil, forGate).Scenarios); got != want {
			t.Errorf("for a gate %t: got %s, want %s", forGate, got, want)
		}
	}
	if got := content.Select(&v1alpha1.Selection{IDs: []string{"user"}}, true); len(got.Scenarios) > 0 || !got.MatchedNothing {
		t.Errorf("naming it gave %+v", got)
	}
}
