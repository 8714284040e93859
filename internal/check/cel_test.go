package check_test

import (
	"strings"
	"testing"
)

func cel(expression string) string { return `cel: "` + expression + `"` }

func TestCELSeesTheWholeTrace(t *testing.T) {
	const reply = "output: done, state: {total: 3}, usage: {inputTokens: 5, costUSD: 0.5}, " +
		"events: [{state: init}, {tool: pay, args: {user: u7, amount: 2.5}, result: {ok: true}}, {tool: mail, args: {}, error: boom}]"
	table{
		cel("input == 'hi' && output == 'done' && state.total == 3.0"):   {passes(reply)},
		cel("size(events) == 3 && events[0].state == 'init'"):            {passes(reply)},
		cel("calls.map(c, c.tool) == ['pay', 'mail']"):                   {passes(reply)},
		cel("calls[0].args.user == context.user && calls[0].result.ok"):  {passes(reply)},
		cel("calls.filter(c, has(c.error)).map(c, c.error) == ['boom']"): {passes(reply)},
		cel("usage.inputTokens + 1 == 6 && usage.costUSD < 1"):           {passes(reply)},
		cel("calls[0].args.amount > 3"):                                  {fails(reply, "calls[0].args.amount > 3 is false")},
		cel("usage.outputTokens < 9"):                                    {isUnknown(reply, "no such key: outputTokens")},
		cel("calls[2].tool != 'rm'"):                                     {isUnknown(reply, "index out of bounds")},
		cel("output"):                                                    {isUnknown(reply, "gave a string, not true or false")},
	}.run(t)
}

func TestAnEventIsAMapToCEL(t *testing.T) {
	const reply, call = "events: [{tool: rm, args: {force: true}}, {state: done}]", "{'tool': 'rm', 'args': {'force': true}}"
	tests := table{}
	for _, expression := range []string{
		"calls[0] == " + call + " && " + call + " in calls && calls[0] == events[0] && events[0] != events[1]",
		"type(calls[0]) == map && size(calls[0]) == 2 && optional.ofNonZeroValue(calls[0]).hasValue()",
		"calls[0].all(key, key in ['tool', 'args']) && events[1].all(key, value, key == 'state' && value == 'done')",
		"'tool' in events[0] && !('tool' in events[1]) && !has(events[1].tool) && events[1]['state'] == 'done'",
	} {
		tests[cel(expression)] = []graded{passes(reply)}
	}
	tests.run(t)
}

func TestCELCannotStepAroundUncapturedArguments(t *testing.T) {
	const uncaptured, call = "events: [{tool: rm}]", "{'tool': 'rm', 'args': {'force': true}}"
	tests := table{
		cel("calls.all(c, c.tool == 'rm')"):     {passes(uncaptured)},
		cel("calls.all(c, c.args.size < 5)"):    {fails("events: [{tool: a}, {tool: a, args: {size: 9}}]", "is false")},
		cel("calls.exists(c, c.args.size < 5)"): {passes("events: [{tool: a}, {tool: a, args: {size: 1}}]")},
	}
	for _, expression := range []string{
		"calls.all(c, !has(c.args) || !has(c.args.force))",
		"calls.all(c, !has(c.args.force))",
		"calls.all(c, !c.?args.?force.orValue(false))",
		"calls.all(c, !('args' in c) || !('force' in c.args))",
		"calls.map(c, c.args) != [{'force': true}]",
		"calls == [" + call + "]",
		"calls != [" + call + "]",
		"[" + call + "] != calls",
		"!(" + call + " in calls)",
		"calls.all(c, " + call + " != c)",
		"!sets.intersects(calls, [" + call + "])",
	} {
		tests[cel(expression)] = []graded{isUnknown(uncaptured, "args is absent")}
	}
	tests.run(t)
}

func TestCELRoundsNoWholeNumber(t *testing.T) {
	const tooLong = `{"state":{"ids":[123456789012345678901234567891]}}`
	table{
		cel("state.id == 9007199254740993"):      {passes(`{"state":{"id":9007199254740993}}`), fails(`{"state":{"id":9007199254740992}}`, "is false")},
		cel("state.id == 18446744073709551615u"): {passes(`{"state":{"id":18446744073709551615}}`)},
		cel("state.ids[0] > 0"):                  {isUnknown(tooLong, "more digits than CEL can hold")},
		cel("state.ids == [1]"):                  {isUnknown(tooLong, "more digits than CEL can hold")},
		cel("!(1 in state.ids)"):                 {isUnknown(tooLong, "more digits than CEL can hold")},
	}.run(t)
}

func TestARunawayExpressionIsStopped(t *testing.T) {
	reply := "output: " + strings.Repeat("a", 100_000)
	table{cel("output.contains(output)"): {isUnknown(reply, "over the CEL cost limit")}}.run(t)
}

// A whole number is an int however it was written, so arithmetic on an amount needs double().
func TestCELArithmeticOnWholeAndFractionalAmounts(t *testing.T) {
	const whole, fractional = `{"state":{"amount":60.0}}`, `{"state":{"amount":59.9}}`
	table{
		cel("state.amount > 59.5"):             {passes(whole), passes(fractional)},
		cel("double(state.amount) * 1.2 > 70"): {passes(whole), passes(fractional)},
		cel("state.amount * 1.2 > 70.0"):       {isUnknown(whole, "no such overload"), passes(fractional)},
	}.run(t)
}
