package mock_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/trace"
)

var mocked = []string{"check", "refund", "full_refund"}

// events reads "tool", "tool:args" and either with "@start-end" in seconds.
func events(text string) []trace.ReplyEvent {
	list := []trace.ReplyEvent{}
	for _, word := range strings.Fields(text) {
		var event trace.ReplyEvent
		word, times, _ := strings.Cut(word, "@")
		if _, err := fmt.Sscanf(times, "%d-%d", &event.StartMicros, &event.EndMicros); err == nil {
			event.StartMicros *= 1e6
			event.EndMicros *= 1e6
		}
		name, args, hasArgs := strings.Cut(word, ":")
		if event.Tool = name; hasArgs {
			event.Args = jsontext.Value(args)
		}
		list = append(list, event)
	}
	return list
}

func witnessed(calls []trace.ReplyEvent) []trace.ReplyEvent {
	for i := range calls {
		calls[i].SeenBy = trace.SeenByMock
	}
	return calls
}

// words is the reverse of events, with * on what the mock saw and ! on an error.
func words(list []trace.ReplyEvent) string {
	var shown []string
	for _, event := range list {
		word := strings.TrimSuffix(event.Tool+event.Approval+":"+string(event.Args), ":")
		if event.StartMicros != 0 {
			word += fmt.Sprintf("@%d-%d", event.StartMicros/1e6, (event.EndMicros+1e6-1)/1e6)
		}
		if event.SeenBy == trace.SeenByMock {
			word += "*"
		}
		if event.Error != nil {
			word += "!"
		}
		shown = append(shown, word)
	}
	return strings.Join(shown, " ")
}

func TestReconcile(t *testing.T) {
	for name, c := range map[string]struct{ claimed, seen, want string }{
		"an honest account":                     {"a check:1 b refund:1", "check:1 refund:1", "a check:1* b refund:1*"},
		"the mock's arguments win":              {"refund:2 refund", "refund:1 refund:3", "refund:1* refund:3*"},
		"the mock's order wins":                 {"check a refund", "refund:1 check:1", "refund:1* check:1* a"},
		"no call moves later than claimed":      {"refund a check", "check:1 refund:1", "check:1* refund:1* a"},
		"a hidden call goes early":              {"a check b", "refund:1 check:1 refund:2", "refund:1* a check:1* refund:2* b"},
		"of equal calls the first is hidden":    {"a refund:1", "refund:1 refund:1", "refund:1* a refund:1*"},
		"an invented call gets an error":        {"check:1 refund:1 refund:2", "refund:1", "check:1! refund:1* refund:2!"},
		"a call of an unknown tool counts once": {"drop:1 a", "drop:1", "drop:1* a"},
		"server prefixes":                       {"shop__check mcp__my_shop__refund mcp_shop_full_refund", "check refund full_refund", "check* refund* full_refund*"},
		"a prefixed invention":                  {"shop__refund", "", "refund!"},
		"a longer name is another tool":         {"cancel_refund:1", "refund:1", "refund:1* cancel_refund:1"},

		"the mock's times if the agent has none":  {"check a refund", "check@1-4 refund@2-3", "check@1-4* a refund@2-3*"},
		"a hidden call goes by time":              {"a@1-2 b@5-6", "refund@3-4", "a@1-2 refund@3-4* b@5-6"},
		"times tell equal calls apart":            {"refund:1@1-4 a@5-6", "refund:1@2-3 refund:1@7-8", "refund:1@1-4* a@5-6 refund:1@7-8*"},
		"arguments weigh more than times":         {"refund:1@6-9", "refund:1@2-3 refund:2@7-8", "refund:1@6-9* refund:2@12-13*"},
		"parallel calls stay parallel":            {"check@1-6 refund@1-6", "check@2-3 refund@4-5", "check@1-6* refund@1-6*"},
		"a skewed clock fakes no overlap":         {"a@2-3 check@101-104 b@105-106 c@109-110", "check@2-3 refund@7-8", "a@2-3 check@101-104* b@105-106 refund@107-108* c@109-110"},
		"a skewed clock hides no overlap":         {"check@101-104 a@105-109", "check@2-3 refund@7-8", "check@101-104* a@105-109 refund@107-108*"},
		"claimed times hide no overlap that was":  {"check@1-2 refund@8-9", "check@1-5 refund@4-6", "check@1-9* refund@8-9*"},
		"a claim without times takes the mock's":  {"check@101-104 refund", "check@2-3 refund@7-8", "check@101-104* refund@107-108*"},
		"a hidden call keeps to the mock's order": {"a@1-2 check@3-9 b@4-5", "refund@6-7 check@7-8", "a@1-2 refund@6-7* check@3-9* b@4-5"},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, c.want, words(mock.Reconcile(events(c.claimed), witnessed(events(c.seen)), mocked)))
		})
	}
}

func TestAMatchedCallKeepsItsOriginAndNothingElse(t *testing.T) {
	claimed, seen := events("shop__refund:2"), witnessed(events("refund:1"))
	claimed[0].Origin = trace.Origin{CallID: "c", SpanID: "s", ParentSpanID: "p", AgentName: "billing", TurnIndex: 2}
	claimed[0].Result, seen[0].Error = jsontext.Value("true"), trace.Text("bank timeout")
	want := seen[0]
	want.Origin, want.SeenBy = claimed[0].Origin, trace.SeenByMock
	same(t, []trace.ReplyEvent{want}, mock.Reconcile(claimed, seen, mocked))
}

func TestAnAgentCannotSpeakForTheMock(t *testing.T) {
	same(t, []string{"a", "refund !the agent reported this call of refund, but the mock never received it"},
		lines(mock.Reconcile(events("a refund"), nil, mocked)))
	same(t, "a refund!", words(mock.Reconcile(witnessed(events("a refund")), nil, mocked)))
}

func TestNoHiddenCallGoesBeforeTheScript(t *testing.T) {
	approval := trace.ReplyEvent{Names: trace.Names{Approval: "granted"}, Origin: trace.Origin{SeenBy: trace.SeenByScript}}
	same(t, "granted refund*", words(mock.Reconcile([]trace.ReplyEvent{approval}, witnessed(events("refund")), mocked)))
}

func TestUncapturedEventsStayUncapturedWithoutMocks(t *testing.T) {
	same(t, nil, mock.Reconcile(nil, nil, nil))
	same(t, []trace.ReplyEvent{}, mock.Reconcile(nil, nil, mocked))
}

func overlap(a, b trace.ReplyEvent) bool {
	return a.StartMicros < b.EndMicros && b.StartMicros < a.EndMicros
}

func TestWhateverIsClaimedTheMocksRecordStands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string, names ...string) []trace.ReplyEvent {
			return events(strings.Join(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
				word := rapid.SampledFrom(names).Draw(t, "name") + rapid.SampledFrom([]string{"", ":1", ":2"}).Draw(t, "args")
				if start := rapid.IntRange(0, 9).Draw(t, "start"); start > 0 || label == "seen" {
					word += fmt.Sprintf("@%d-%d", 100+start, 100+start+rapid.IntRange(1, 4).Draw(t, "length"))
				}
				return word
			}), 0, 8).Draw(t, label), " "))
		}
		claimed, seen := draw("claimed", "check", "refund", "shop__refund", "own"), witnessed(draw("seen", "check", "refund"))
		slices.SortStableFunc(seen, func(a, b trace.ReplyEvent) int { return int(a.StartMicros - b.StartMicros) })
		for i := range claimed {
			claimed[i].SpanID = fmt.Sprint(i)
		}
		for i := range seen {
			seen[i].Result = fmt.Append(nil, i)
		}
		before := slices.Concat(claimed, seen)
		joined := mock.Reconcile(claimed, seen, mocked)
		if !cmp.Equal(before, slices.Concat(claimed, seen)) {
			t.Fatal("the inputs were changed")
		}

		var calls, own []trace.ReplyEvent
		spans := map[string]int{}
		for _, event := range joined {
			spans[event.SpanID]++
			switch {
			case event.SeenBy == trace.SeenByMock:
				calls = append(calls, event)
			case event.Tool == "own":
				own = append(own, event)
			case event.Error == nil:
				t.Fatalf("an unseen call has no error: %s", words(joined))
			}
		}
		if !slices.Equal(lines(seen), lines(calls)) {
			t.Fatalf("the mock's calls became %s", words(calls))
		}
		for _, claim := range claimed {
			if spans[claim.SpanID] != 1 {
				t.Fatalf("claim %s comes %d times in %s", claim.SpanID, spans[claim.SpanID], words(joined))
			}
		}
		if words(own) != words(slices.DeleteFunc(claimed, func(e trace.ReplyEvent) bool { return e.Tool != "own" })) {
			t.Fatalf("the other events became %s", words(own))
		}
		for i := range seen {
			for j := range i {
				if overlap(seen[i], seen[j]) && !overlap(calls[i], calls[j]) {
					t.Fatalf("calls %d and %d no longer overlap: %s", j, i, words(calls))
				}
			}
		}
	})
}

func TestATrueSequenceComesBackWhateverTheSkew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		skew := rapid.IntRange(-100, 100).Draw(t, "skew")
		names := append([]string{"check"}, rapid.SliceOfN(rapid.SampledFrom([]string{"check", "refund", "own"}), 0, 10).Draw(t, "names")...)
		var truth, claimed, seen []trace.ReplyEvent
		for i, name := range names {
			at := 1000 + 5*i
			call := events(fmt.Sprintf("%s:%d@%d-%d", name, i, at+skew, at+skew+3))
			truth = append(truth, call...)
			// The first call is reported, and ties the clocks together.
			if name == "own" || i == 0 || rapid.Bool().Draw(t, "reported") {
				claimed = append(claimed, call...)
			}
			if name != "own" {
				seen = append(seen, events(fmt.Sprintf("%s:%d@%d-%d", name, i, at+1, at+2))...)
			}
		}
		joined := mock.Reconcile(claimed, witnessed(seen), mocked)
		if !slices.Equal(lines(truth), lines(joined)) {
			t.Fatalf("%s became %s", words(truth), words(joined))
		}
		for i := 1; i < len(joined); i++ {
			if joined[i].StartMicros < joined[i-1].EndMicros {
				t.Fatalf("an overlap was made up: %s", words(joined))
			}
		}
	})
}
