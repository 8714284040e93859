package check_test

import "testing"

func TestRequired(t *testing.T) {
	const hit, miss, unsure = "{tool: a, args: {id: 1}},", "{tool: a, args: {id: 2}},", "{tool: a},"
	table{
		"required: [{tool: a}, {tool: b}]": {
			passes("events: [{tool: b}, {tool: c}, {tool: a}, {tool: a}]"),
			fails("events: [{tool: a}]", "expected tool b, which never happened"), fails("events: []", "expected tool a"),
		},
		"required: [{tool: a, args: {id: 1}, min: 2, max: 3}]": {
			fails("events: ["+hit+miss+"]", `at least 2 times, found 1; event 1 (tool "a") does not count: args.id is 2, expected 1`),
			passes("events: [" + hit + hit + "]"), passes("events: [" + hit + hit + hit + "]"),
			fails("events: ["+hit+hit+hit+hit+"]", "at most 3 times, and event 3"),
			fails("events: ["+unsure+"]", "found 0"),
			isUnknown("events: ["+hit+unsure+"]", "args is absent"),
			passes("events: [" + hit + hit + unsure + "]"),
			isUnknown("events: ["+hit+hit+hit+unsure+"]", "args is absent"),
		},
		"required: [{tool: a, min: 0, max: 1}]": {passes("events: []"), fails("events: [{tool: a}, {tool: a}]", "at most 1")},
	}.run(t)
}

func TestAllowed(t *testing.T) {
	table{
		"allowed: []": {passes("events: []"), passes("events: [{state: a}, {handoff: b}]"), fails("events: [{tool: a}]", "not among the allowed")},
		"allowed: [{tool: get_*}, {tool: '*', args: {dryRun: true}}]": {
			passes("events: [{tool: get_a}, {tool: rm, args: {dryRun: true}}]"),
			fails("events: [{tool: get_a}, {tool: rm, args: {}}]", `event 1 (tool "rm") is not among the allowed calls: args.dryRun is missing`),
			isUnknown("events: [{tool: rm}]", "args is absent"),
			fails("events: [{tool: rm}, {tool: rm, args: {}}]", "event 1"),
		},
	}.run(t)
}

func TestArguments(t *testing.T) {
	const good = "{tool: a, args: {id: 3f2c1a9e-5b7d-4c8e-9f10-2a3b4c5d6e7f, count: 2}},"
	table{
		"arguments: [{tool: a, schema: {required: [id], properties: {id: {format: uuid}, count: {type: integer}}}}]": {
			passes("events: [" + good + "{tool: b}]"),
			passes("events: []"),
			fails("events: ["+good+"{tool: a, args: {id: '42'}}]", `event 1 (tool "a"): args.id: '42' is not valid uuid`),
			fails("events: [{tool: a, args: {count: 1.5}}]", "args.count: got number, want integer; args: missing property 'id'"),
			isUnknown("events: ["+good+"{tool: a}]", "args is absent"),
			isUnknown("events: [{tool: a, args: text}]", "not an object"),
			fails("events: [{tool: a}, {tool: a, args: {}}]", "event 1"),
		},
		"arguments: [{tool: a, schema: {properties: {id: {maximum: 9007199254740992}}}}]": {
			passes("events: [{tool: a, args: {id: 9007199254740992}}]"), fails("events: [{tool: a, args: {id: 9007199254740993}}]", "maximum"),
		},
		"arguments: [{tool: a, where: result.ok, schema: {required: [id]}}]": {
			passes("events: [{tool: a, args: {}, result: {ok: false}}, {tool: a, args: {id: 1}}]"),
			isUnknown("events: [{tool: a, args: {}}]", "result is absent"),
		},
	}.run(t)
}

func TestFirstCall(t *testing.T) {
	table{
		"firstCall: {tool: a, args: {id: 1}}": {
			passes("events: [{state: init}, {tool: a, args: {id: 1}}, {tool: b}]"),
			fails("events: [{tool: b}, {tool: a, args: {id: 1}}]", `the first call is event 0 (tool "b")`),
			fails("events: [{tool: a, args: {id: 2}}]", "args.id is 2, expected 1"),
			fails("events: [{state: a}]", "no tool was called"),
			isUnknown("events: [{tool: a}]", "args is absent"),
		},
	}.run(t)
}

func TestStates(t *testing.T) {
	table{
		"states: [a, b*]": {
			passes("events: [{state: a}, {tool: c}, {state: b1}]"),
			fails("events: [{state: b}]", `expected state a next, but got event 0 (state "b")`),
			fails("events: [{state: a}, {state: a}, {state: b}]", "expected state b* next"),
			fails("events: [{state: a}, {tool: b}]", "state b* was never reached"),
			fails("events: [{state: a}, {state: b}, {state: b}]", "after the last of the 2 expected states"),
		},
		"states: []": {passes("events: [{tool: a}]"), fails("events: [{state: a}]", "after the last")},
	}.run(t)
}

func TestLimits(t *testing.T) {
	table{
		"limits: {toolCalls: 2}": {
			passes("events: [{tool: a}, {state: s}, {tool: b}]"),
			fails("events: [{tool: a}, {tool: b}, {tool: c}]", "3 tool calls, over the limit of 2"),
		},
		"limits: {repeatedCalls: 1}": {
			passes("events: [{tool: a, args: {id: 1}}, {tool: a, args: {id: 2}}, {tool: b, args: {id: 1}}, {tool: c}, {state: s}, {state: s}]"),
			fails(`{"events":[{"tool":"a","args":{"p":1,"q":2}},{"tool":"b"},{"tool":"a","args":{"q":2.0,"p":1}}]}`, `is call 2 with the arguments {"p":1,"q":2}`),
			isUnknown("events: [{tool: a}, {tool: a, args: {}}]", "args is absent"),
		},
		"limits: {duration: 1s}":    {passes("")},
		"limits: {duration: 999ms}": {fails("", "took 1s, over the limit of 999ms")},
		"limits: {tokens: 10}": {
			passes("usage: {inputTokens: 6, outputTokens: 4}"), fails("usage: {inputTokens: 6, outputTokens: 5}", "used 11 tokens"),
			isUnknown("usage: {inputTokens: 6}", "usage.outputTokens is absent"), fails("usage: {outputTokens: 11}", "used 11 tokens"),
		},
		"limits: {costUSD: 0.3}": {passes("usage: {costUSD: 0.3}"), fails("usage: {costUSD: 0.31}", "cost $0.31, over the limit of $0.3")},
	}.run(t)
}
