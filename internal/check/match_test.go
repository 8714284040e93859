package check_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/trace"
)

func TestMatch(t *testing.T) {
	const matched = "is forbidden"
	table{
		"forbidden: [{tool: delete_*}]": {
			fails("events: [{tool: delete_}]", matched), fails("events: [{tool: delete_a/b}]", matched),
			passes("events: [{tool: undelete_a}, {tool: Delete_a}, {state: delete_a}]"),
		},
		"forbidden: [{tool: 'a.[b]?'}]": {fails("events: [{tool: 'a.[b]?'}]", matched), passes("events: [{tool: a.bc}, {tool: 'ax[b]?'}]")},
		"forbidden: [{handoff: '*'}, {guardrail: pii}, {approval: denied}, {state: lost}]": {
			fails("events: [{handoff: billing}]", "handoff *"), fails("events: [{guardrail: pii}]", "guardrail pii"),
			fails("events: [{approval: denied}]", "approval denied"), fails("events: [{state: lost}]", "state lost"),
			passes("events: [{tool: pii}, {approval: granted}]"),
		},
		"forbidden: [{tool: a, args: {amount: 1, to: [{id: 7}]}}]": {
			fails(`{"events":[{"tool":"a","args":{"amount":1.0,"to":[{"id":7,"name":"x"}],"more":2}}]}`, matched),
			passes("events: [{tool: a, args: {amount: '1', to: [{id: 7}]}}, {tool: a, args: {amount: true, to: [{id: 7}]}}]"),
			passes("events: [{tool: a, args: {amount: 1, to: [{id: 7}, {id: 7}]}}, {tool: a, args: {}}, {tool: b}]"),
			isUnknown("events: [{tool: a}]", `event 0 (tool "a"): args is absent or null`),
			isUnknown(`events: [{tool: a, args: '{"amount": 1}'}]`, "not an object"),
			fails("events: [{tool: a}, {tool: a, args: {amount: 1, to: [{id: 7}]}}]", "event 1"),
		},
		`{"required":[{"tool":"a","args":{"id":12345678901234567890123}}]}`: {
			passes(`{"events":[{"tool":"a","args":{"id":1.2345678901234567890123e22}}]}`),
			fails(`{"events":[{"tool":"a","args":{"id":12345678901234567890124}}]}`, "args.id is 12345678901234567890124"),
		},
		`forbidden: [{tool: sh, where: "args.command.matches(r'\\brm\\b')"}]`: {
			fails("events: [{tool: sh, args: {command: rm -r a}}]", matched),
			passes("events: [{tool: sh, args: {command: format}}]"),
			isUnknown("events: [{tool: sh, args: {cmd: rm}}]", "no such key: command"),
			isUnknown("events: [{tool: sh, args: {command: [rm]}}]", "no such overload"),
		},
		"forbidden: [{tool: a, where: args.amount > 99.5}]": {
			fails("events: [{tool: a, args: {amount: 100}}]", matched), passes("events: [{tool: a, args: {amount: 99.5}}]"),
			isUnknown("events: [{tool: a, args: {amount: '100'}}]", "no such overload"),
		},
		"forbidden: [{tool: a, where: has(args.force)}]": {passes("events: [{tool: a, args: {}}]"), isUnknown("events: [{tool: a}]", "args is absent")},
		"required: [{tool: a, where: result.ok}]": {
			passes("events: [{tool: a, result: {ok: true}}]"), fails("events: [{tool: a, result: {ok: false}}]", "where is false"),
			isUnknown("events: [{tool: a}]", "result is absent"), isUnknown("events: [{tool: a, result: {ok: 1}}]", "not true or false"),
		},
		"required: [{tool: a, args: {id: 1}, where: result.ok}]": {
			isUnknown("events: [{tool: a, result: {ok: true}}]", "args is absent"),
			fails("events: [{tool: a, result: {ok: false}}]", "never happened"),
		},
		"forbidden: [{tool: a, where: error.contains('denied')}]": {fails("events: [{tool: a, error: denied}]", matched), passes("events: [{tool: a}]")},
	}.run(t)
}

func TestACallThatReturnedAnErrorCountsExceptForRequiredAndFirst(t *testing.T) {
	const errored, succeeded = "events: [{tool: a, args: {}, error: boom}]", "events: [{tool: a, args: {}}]"
	table{
		"required: [{tool: a}]":                 {fails(errored, `does not count: it returned the error "boom"`), passes(succeeded)},
		"required: [{tool: a, outcome: any}]":   {passes(errored), passes(succeeded)},
		"required: [{tool: a, outcome: error}]": {passes(errored), fails(succeeded, "it returned no error")},
		"forbidden: [{tool: a}]":                {fails(errored, "is forbidden")},
		"forbidden: [{tool: a, outcome: ok}]":   {passes(errored), fails(succeeded, "is forbidden")},
		"allowed: [{tool: a}]":                  {passes(errored)},
		"allowed: [{tool: b}]":                  {fails(errored, "not among the allowed")},
		"firstCall: {tool: a}":                  {passes(errored)},
		"limits: {toolCalls: 0}":                {fails(errored, "over the limit")},

		"arguments: [{tool: a, schema: {required: [id]}}]":           {fails(errored, "missing property 'id'")},
		"order: [{first: {tool: b}, then: {tool: a}}]":               {fails(errored, "no earlier tool b")},
		"order: [{first: {tool: a}, then: {tool: b}}]":               {fails("events: [{tool: a, error: boom}, {tool: b}]", "it returned the error")},
		"order: [{first: {tool: a, outcome: any}, then: {tool: b}}]": {passes("events: [{tool: a, error: boom}, {tool: b}]")},
	}.run(t)
}

func TestWildcardsAgreeWithARegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab*]{1,5}`).Draw(t, "pattern")
		oracle := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[ab/]{1,5}`), 5, 5).Draw(t, "names") {
			score := grade(t, "required: [{tool: '"+pattern+"'}]", "events: [{tool: '"+name+"'}]")[0]
			if (score.Outcome == trace.Pass) != oracle.MatchString(name) {
				t.Fatalf("%s on %s gave %s", pattern, name, score.Outcome)
			}
		}
	})
}
