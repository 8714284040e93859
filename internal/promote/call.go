package promote

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/words"
)

// call is an event that a check could be about: a tool's, a handoff or an approval.
type call struct {
	trace.ReplyEvent
	index int
	// args leaves out what no two runs have alike.
	args map[string]any
}

func callsOf(events []trace.ReplyEvent) (calls []call) {
	for i, event := range events {
		if event.State != "" || event.Guardrail != "" {
			continue
		}
		parsed, _ := jsonvalue.Parse(event.Args) // without arguments there are none to compare
		args, _ := parsed.(map[string]any)
		dropVarying(args)
		calls = append(calls, call{event, i, args})
	}
	return calls
}

func dropVarying(fields map[string]any) {
	maps.DeleteFunc(fields, varies)
	for _, value := range fields {
		if inner, isObject := value.(map[string]any); isObject {
			dropVarying(inner)
		}
	}
}

// madeUpKeys name values that an agent makes afresh for each call or run.
var madeUpKeys = []string{"idempotencykey", "idempotencytoken", "clienttoken", "nonce", "timestamp", "sessionid", "traceid", "correlationid", "toolcallid"}

// varies is true of prose and of made-up values. A list matches only in full, so it varies if anything in it does.
func varies(key string, value any) bool {
	key = strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(key))
	switch value := value.(type) {
	case string:
		// Any other id of a request may be that of something to approve.
		if isProse(value) || (key == "requestid" && uuid.Validate(value) == nil) {
			return true
		}
	case []any:
		return slices.ContainsFunc(value, holdsVarying)
	}
	return slices.Contains(madeUpKeys, key)
}

func holdsVarying(item any) bool {
	fields, _ := item.(map[string]any)
	for key, value := range fields {
		if varies(key, value) || holdsVarying(value) {
			return true
		}
	}
	return varies("", item)
}

func isProse(text string) bool {
	const mostWords, mostLetters = 6, 30
	spaced := slices.DeleteFunc(strings.Fields(text), func(word string) bool { return !strings.ContainsFunc(word, unicode.IsLetter) })
	// Some scripts put no space between words.
	return len(spaced) > mostWords || (strings.ContainsFunc(text, words.IsUnspaced) && utf8.RuneCountInString(text) > mostLetters)
}

func (c call) name() string { return cmp.Or(c.Tool, c.Handoff, c.Approval) }

func (c call) acts() bool {
	return !c.Failed() && (c.Handoff != "" || (c.Tool != "" && production.Acts(c.Tool)))
}

func (c call) byName() v1alpha1.Match {
	return v1alpha1.Match{Tool: c.Tool, Handoff: c.Handoff, Approval: c.Approval}
}

func hidden(value any) bool { return redact.Holds(jsonvalue.String(value)) }

// differences names the arguments of a good call that another lacks or has otherwise. What was redacted cannot be compared.
func (c call) differences(other call) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(c.args)) {
		want := c.args[key]
		got, given := other.args[key]
		if hidden(want) || hidden(got) || (!given && other.dropped(key)) {
			continue
		}
		if jsonvalue.String(want) != jsonvalue.String(got) && (setOf(want) == nil || !slices.Equal(setOf(want), setOf(got))) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c call) dropped(key string) bool {
	parsed, _ := jsonvalue.Parse(c.Args) // as in callsOf
	args, _ := parsed.(map[string]any)
	return args[key] != nil && varies(key, args[key])
}

// setOf is nil unless the value is a list of several different texts, such as ids, which an agent may give in any order.
func setOf(value any) (items []string) {
	list, _ := value.([]any)
	for _, item := range list {
		text, isText := item.(string)
		if !isText {
			return nil
		}
		items = append(items, text)
	}
	if slices.Sort(items); len(items) < 2 || len(slices.Compact(slices.Clone(items))) < len(items) {
		return nil
	}
	return items
}

// exactly matches the call by its arguments, but for those that were redacted.
func (c call) exactly() v1alpha1.Match {
	match, pinned := c.byName(), map[string]any{}
	var conditions []string
	for _, key := range slices.Sorted(maps.Keys(c.args)) {
		switch value := c.args[key]; {
		case hidden(value):
		case setOf(value) != nil && token.IsIdentifier(key) && !slices.Contains([]string{"in", "null", "true", "false"}, key):
			conditions = append(conditions, fmt.Sprintf("has(args.%[1]s) && size(args.%[1]s) == %[2]d && %[3]s.all(x, x in args.%[1]s)", key, len(setOf(value)), jsonvalue.String(value)))
		default:
			pinned[key] = value
		}
	}
	if match.Where = strings.Join(conditions, " && "); len(pinned) > 0 {
		match.Args = jsonvalue.Append(nil, pinned)
	}
	return match
}

func indexOfName(calls []call, name trace.Names) int {
	return slices.IndexFunc(calls, func(c call) bool { return c.Names == name })
}

func succeeded(calls []call) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.Failed() })
}
