package shrink

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/words"
)

// failure is one broken check in one try, with what tells it from another failure of that check.
type failure struct {
	// check counts turns as the scenario did at first, and event names what it points to.
	check, event string
	reason       string
	// deed says that the agent did something wrong. Otherwise it may have left something undone, as it would if it were not asked.
	deed bool
	// calls are the tools that were called up to the event, and args the words of that event's arguments.
	calls, args []string
	answer      []string
}

func (f *failure) same(other failure) bool { return f.check == other.check && f.event == other.event }

func failuresOf(c *candidate, suite *check.Suite, seen Observation) (all []failure) {
	if seen.Breakdown != "" {
		return []failure{{check: seen.Breakdown, reason: "the agent broke down", deed: true}}
	}
	for _, score := range seen.Scores {
		if score.Outcome != trace.Fail {
			continue
		}
		f, reply := failure{check: score.Check, reason: score.Reason, deed: suite.Lasts(score.Check)}, cmp.Or(seen.Reply, &trace.Reply{})
		events := reply.Events
		if rest, ofTurn := strings.CutPrefix(score.Check, "turns["); ofTurn {
			number, name, _ := strings.Cut(rest, "]")
			turn, _ := strconv.Atoi(number) // the suite wrote it
			f.check, f.deed = "turns["+strconv.Itoa(c.turns[turn])+"]"+name, suite.Turn(turn).Lasts(score.Check)
			events = slices.DeleteFunc(slices.Clone(events), func(event trace.ReplyEvent) bool { return int(event.TurnIndex) != turn })
		}
		if score.Event != nil && *score.Event < len(events) {
			events = events[:*score.Event+1]
			_, f.event, _ = events[*score.Event].One()
			f.args = wordsOfJSON(events[*score.Event].Args)
		}
		for _, event := range events {
			if event.Tool != "" {
				f.calls = append(f.calls, event.Tool)
			}
		}
		f.answer = wordsOfJSON(reply.Output)
		all = append(all, f)
	}
	return all
}

// signature is what the tries of the whole scenario had in common when they failed in its most frequent way.
func signature(tries [][]failure) (common failure, count int) {
	all := slices.Concat(tries...)
	for _, f := range all {
		alike := slices.DeleteFunc(slices.Clone(all), func(other failure) bool { return !f.same(other) })
		// Of equals, a deed is the surer to follow.
		if len(alike) < count || (len(alike) == count && (common.deed || !f.deed)) {
			continue
		}
		common, count = f, len(alike)
		for _, other := range alike {
			common.calls, common.args, common.answer = shared(common.calls, other.calls), shared(common.args, other.args), shared(common.answer, other.answer)
		}
	}
	return common, count
}

// shows says whether another try failed in the same way. Without a good agent to tell that the request still
// asks for what was left undone, the agent must have got as far as before: to the same calls, or with none to much the same answer.
func (f *failure) shows(other failure, vouched bool) bool {
	switch {
	case !f.same(other):
		return false
	case f.deed || vouched:
		return true
	case len(f.calls) > 0:
		return len(shared(f.calls, other.calls)) == len(f.calls)
	default:
		return 2*len(shared(f.answer, other.answer)) >= len(f.answer)
	}
}

// shared lists the items of a that b has too.
func shared(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !slices.Contains(b, item) })
}

// wordsOfJSON leaves out the keys.
func wordsOfJSON(data []byte) []string {
	var text strings.Builder
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, inner := range value {
				walk(inner)
			}
		case []any:
			for _, inner := range value {
				walk(inner)
			}
		case string:
			text.WriteString(value + " ")
		case nil, bool:
		default:
			text.WriteString(jsonvalue.String(value) + " ")
		}
	}
	value, _ := jsonvalue.Parse(data) // what is absent has no words
	walk(value)
	return words.Of(text.String())
}
