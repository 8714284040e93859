package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/trace"
)

func TestOrder(t *testing.T) {
	const (
		approve1, approve2, approveUnsure = "{approval: granted, args: {order: 1}},", "{approval: granted, args: {order: 2}},", "{approval: granted},"
		refund1, refund2, refundUnsure    = "{tool: refund, args: {order: 1}},", "{tool: refund, args: {order: 2}},", "{tool: refund},"
	)
	listed := func(list ...string) string { return "events: [" + strings.Join(list, " ") + "]" }
	order := func(options string) string {
		return "order: [{first: {approval: granted}, then: {tool: refund}, " + options + "}]"
	}
	table{
		order(""): {
			passes(listed()), passes(listed(approve1)), passes(listed(approveUnsure, "{tool: other},", refund2, refundUnsure)),
			fails(listed(refund1, approve1, refund1), `event 0 (tool "refund") came with no earlier approval granted`),
		},
		order("once: true"): {
			passes(listed(approve1, approve1, refund1, refund1)),
			fails(listed(approve1, refund1, refund1, approve1), `event 2 (tool "refund") came with no earlier approval granted of its own`),
		},
		order("same: order"): {
			passes(listed(approve1, approve2, refund2, refund1, refund1)),
			fails(listed(approve1, refund2), "for the same order [2]"),
			fails(listed(approve1, "{tool: refund, args: {order: '1'}}"), `for the same order ["1"]`),
			fails(listed("{approval: granted, args: {}}, {tool: refund, args: {}}"), "lacks an argument of order"),
			isUnknown(listed(approveUnsure, refund1), "args is absent"), isUnknown(listed(approve1, refundUnsure), "args is absent"),
			passes(listed(approveUnsure, approve1, refund1)), fails(listed(refundUnsure), "no earlier approval"),
		},
		order("same: order, once: true"): {
			passes(listed(approve1, approve2, refund2, refund1)), fails(listed(approve1, approve2, refund1, refund1), "event 3"),
			fails(listed(approveUnsure, refund1, refund2), "event 2"),
		},
		order("same: [order, user]"): {
			fails(listed("{approval: granted, args: {order: 1, user: a}}, {tool: refund, args: {order: 1, user: b}}"), `order, user [1,"b"]`),
		},
		"order: [{first: {tool: check, where: result.ok}, then: {tool: refund}}]": {
			fails(listed("{tool: check, result: {ok: false}},", refund1), `event 0 (tool "check") does not count: where is false`),
			isUnknown(listed("{tool: check},", refund1), "result is absent"),
		},
		"order: [{first: {tool: '*'}, then: {tool: refund}}]": {fails(listed(refund1), "no earlier tool *")},
	}.run(t)
}

func TestACallThatIsReportedLateMayHaveComeEarlier(t *testing.T) {
	const depends = "long-running call"
	table{
		"order: [{first: {tool: check}, then: {tool: refund}}]": {
			isUnknown("events: [{tool: check}, {tool: refund, reportedLate: true}]", depends),
			isUnknown("events: [{tool: refund}, {tool: check, reportedLate: true}]", depends),
			isUnknown("events: [{tool: refund, startMicros: 1, endMicros: 2}, {tool: check, reportedLate: true, startMicros: 3, endMicros: 4}]", depends),
			fails("events: [{tool: other}, {tool: refund, reportedLate: true}]", "no earlier"),
			passes("events: [{tool: other}, {tool: check, reportedLate: true}, {tool: refund, reportedLate: true}]"),
			passes("events: [{tool: check}, {tool: refund, reportedLate: true, turnIndex: 1}]"),
			passes("events: [{tool: check, seenBy: mock}, {tool: refund, reportedLate: true, seenBy: mock}]"),
		},
		"required: [{tool: refund}]": {passes("events: [{tool: check}, {tool: refund, reportedLate: true}]")},
	}.run(t)
}

// call is a tool call with one argument, which the agent may fail to report.
type call struct {
	Tool            string
	ID              int
	Errored, Hidden bool
}

var anyCalls = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) call {
	return call{
		Tool: rapid.SampledFrom([]string{"a", "a", "b", "c"}).Draw(t, "tool"), ID: rapid.IntRange(1, 2).Draw(t, "id"),
		Errored: rapid.IntRange(0, 5).Draw(t, "errored") == 5, Hidden: rapid.IntRange(0, 2).Draw(t, "hidden") == 2,
	}
}), 0, 8)

func replyOf(calls []call, hide bool) string {
	events := make([]string, len(calls))
	for i, c := range calls {
		args := fmt.Sprintf(`{"id":%d}`, c.ID)
		if hide && c.Hidden {
			args = "null"
		}
		events[i] = fmt.Sprintf(`{"tool":%q,"args":%s,"error":%t}`, c.Tool, args, c.Errored)
	}
	return `{"events":[` + strings.Join(events, ",") + "]}"
}

// inOrder tries every way of giving each b, from next on, an earlier a.
func inOrder(calls []call, next int, same, once bool, used []int) bool {
	if next == len(calls) {
		return true
	}
	if calls[next].Tool != "b" {
		return inOrder(calls, next+1, same, once, used)
	}
	for i, first := range calls[:next] {
		serves := first.Tool == "a" && !first.Errored && (!same || first.ID == calls[next].ID) && (!once || !slices.Contains(used, i))
		if serves && inOrder(calls, next+1, same, once, append(slices.Clip(used), i)) {
			return true
		}
	}
	return false
}

func TestOrderAgreesWithASearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls := anyCalls.Draw(t, "calls")
		for same, arguments := range map[bool]string{false: "[]", true: "[id]"} {
			for _, once := range []bool{false, true} {
				want := trace.Fail
				if inOrder(calls, 0, same, once, nil) {
					want = trace.Pass
				}
				expect := fmt.Sprintf("order: [{first: {tool: a}, then: {tool: b}, same: %s, once: %t}]", arguments, once)
				if got := grade(t, expect, replyOf(calls, false))[0]; got.Outcome != want {
					t.Fatalf("%s gave %+v, want %s", expect, got, want)
				}
			}
		}
	})
}

// Leaving out arguments may make a check unknown. It must never turn a Fail into a Pass, or the reverse.
func TestUncapturedArgumentsNeverFlipACheck(t *testing.T) {
	const expect = `
		required: [{tool: a, args: {id: 1}, min: 1, max: 2}, {tool: b, where: args.id == 2}],
		forbidden: [{tool: b, args: {id: 1}}, {tool: c, where: args.id > 1}],
		allowed: [{tool: a}, {tool: '*', args: {id: 1}}],
		order: [
			{first: {tool: a}, then: {tool: b}, same: id}, {first: {tool: a}, then: {tool: b}, same: id, once: true},
			{first: {tool: a, args: {id: 1}}, then: {tool: b, args: {id: 2}}, once: true},
			{first: {tool: '*'}, then: {tool: b, args: {id: 1}}, same: id, once: true}],
		arguments: [{tool: b, schema: {properties: {id: {const: 1}}}}],
		firstCall: {tool: a, args: {id: 1}},
		limits: {repeatedCalls: 2},
		cel: ['calls.all(c, c.args.id == 1)', 'calls.exists(c, c.args.id == 1)', 'size(calls.distinct()) == size(calls)']`
	rapid.Check(t, func(t *rapid.T) {
		calls := anyCalls.Draw(t, "calls")
		whole := grade(t, expect, replyOf(calls, false))
		for i, partial := range grade(t, expect, replyOf(calls, true)) {
			if whole[i].Outcome == trace.TestError || partial.Reason == "" || (partial.Outcome != trace.TestError && partial.Outcome != whole[i].Outcome) {
				t.Fatalf("with all arguments %+v, with some %+v", whole[i], partial)
			}
		}
	})
}
