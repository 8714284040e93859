package check_test

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

func summary(scores []trace.Score) string {
	var parts []string
	for _, score := range scores {
		parts = append(parts, score.Check+" "+string(score.Outcome))
	}
	return strings.Join(parts, ", ")
}

func TestEachTurnHasItsOwnChecks(t *testing.T) {
	var scenario v1alpha1.Scenario
	if err := strict.Decode(toJSON(t, `turns: [
		{input: a, expect: {noLeaks: {}, cel: "input == 'a'"}}, {input: bob@example.com}, {input: c, expect: {noLeaks: {}, required: [{tool: a}]}}]`,
	), &scenario).Err(); err != nil {
		t.Fatal(err)
	}
	suite, problems := compiler.Compile(&scenario)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	recorded := record(t, "output: bob@example.com, events: []")
	for turn, want := range []string{"turns[0].noLeaks Fail, turns[0].cel[0] Pass", "", "turns[2].required[0] Fail, turns[2].noLeaks Pass", ""} {
		if got := suite.Turn(turn).Grade(recorded); summary(got) != want || (want == "") != (got == nil) {
			t.Errorf("turn %d gave %+v, want %s", turn, got, want)
		}
	}
	if got := suite.Grade(recorded); len(got) > 0 {
		t.Errorf("the whole trial gave %+v", got)
	}
}

func TestOnlyViolationsStandInATrialThatWasCutShort(t *testing.T) {
	suite, problems := compile(t, `
		required: [{tool: z}], forbidden: [{tool: save}, {tool: z}, {tool: save, where: result.ok}], allowed: [], firstCall: {tool: z},
		order: [{first: {tool: z}, then: {tool: save}}], arguments: [{tool: save, schema: {required: [z]}}], states: [z], state: {z: 1},
		output: {contains: z}, limits: {toolCalls: 1, repeatedCalls: 1, duration: 1ms}, cel: 'false',
		permissions: {mode: read, approvalBefore: write}, guardrails: {silent: true, stopAfter: true}, noLeaks: {}`)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	const want = "forbidden[0] Fail, allowed Fail, arguments[0] Fail, limits.toolCalls Fail, limits.repeatedCalls Fail, " +
		"permissions.mode Fail, guardrails.stopAfter Fail, guardrails.silent Fail, noLeaks Fail"
	recorded := record(t, "output: bob@example.com, state: {}, "+events("guardrail: a", "tool: save, args: {}", "tool: save, args: {}"))
	if got := summary(suite.Violations(recorded)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestValidateRunsTheFurtherValidators(t *testing.T) {
	more := func(*v1alpha1.Scenario) strict.Problems { return strict.Problems{{Place: "tools", Message: "no"}} }
	if got := check.NewCompiler(more).Validate(&v1alpha1.Scenario{}).Error(); !strings.HasPrefix(got, "expect: checks nothing") || !strings.HasSuffix(got, "\ntools: no") {
		t.Errorf("got %s", got)
	}
}

func TestCELSeesTurnsAgentsAndKindsOfToken(t *testing.T) {
	const thread = "turns: [{input: a, output: b}, {input: c, output: d, state: {total: 1}}]"
	table{
		cel("turns.map(t, t.input + t.output) == ['ab', 'cd'] && turns[1].state.total == 1"): {passes(thread)},
		cel("turns.all(t, !has(t.state.lost))"):                                              {isUnknown(thread, "turns[0].state is absent")},
		cel("turns.map(t, t.input + t.output) == ['hiok']"):                                  {passes("output: ok")},
		cel("calls.map(c, c.?agentName.orValue('')) == ['billing', '']"):                     {passes(events("tool: a, agentName: billing", "tool: b"))},
		cel("[usage.cacheReadTokens, usage.cacheWriteTokens, usage.reasoningTokens] == [1, 2, 3]"): {
			passes("usage: {cacheReadTokens: 1, cacheWriteTokens: 2, reasoningTokens: 3}"), isUnknown("usage: {inputTokens: 1}", "no such key"),
		},
	}.run(t)
}
