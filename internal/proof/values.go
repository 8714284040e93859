package proof

import (
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

func withKey(object map[string]any, key string, value any) map[string]any {
	changed := make(map[string]any, len(object)+1)
	maps.Copy(changed, object)
	changed[key] = value
	return changed
}

// overlaid lays the wanted fields over an object's own, at every depth.
func overlaid(value, wanted any) any {
	object, _ := value.(map[string]any)
	fields, isObject := wanted.(map[string]any)
	if !isObject || object == nil {
		return wanted
	}
	object = maps.Clone(object)
	for name, part := range fields {
		object[name] = overlaid(object[name], part)
	}
	return object
}

// altered is a value of the same type that differs in one place, which guide also has if it has any.
// So a guide such as {}, which every object holds, leads to a change that it does not see.
func altered(value, guide any) any {
	switch value := value.(type) {
	case map[string]any:
		guides, _ := guide.(map[string]any)
		if len(guides) == 0 {
			return withKey(value, strange, strange)
		}
		key := slices.Min(slices.Collect(maps.Keys(guides)))
		return withKey(value, key, altered(value[key], guides[key]))
	case []any:
		if guides, _ := guide.([]any); len(guides) > 0 && len(value) > 0 {
			return append([]any{altered(value[0], guides[0])}, value[1:]...)
		}
		return append(slices.Clone(value), strange)
	case string:
		return value + strange
	case json.Number:
		if value == "1" {
			return json.Number("2")
		}
		return json.Number("1")
	case bool:
		return !value
	default:
		return strange
	}
}

// These read an expression loosely. What they find is only ever tried, so a wrong guess costs nothing but time.
var (
	quotedText   = pattern(`"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'`)
	word         = pattern(`[\pL_][\pL\pN_-]*`)
	number       = pattern(`\b[0-9]+(\.[0-9]+)?\b`)
	escape       = pattern(`\\+[A-Za-z]|\(\?[a-z]+\)`)
	fieldOf      = pattern(`\b(args|result)((?:\.\??\w+|\[["']\w+["']\])*)(\()?`)
	comparedTool = pattern(`\.tool\s*[!=]=\s*["']([^"'\\]+)["']`)
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// clues are the names and values that an expression or a pattern mentions.
type clues struct {
	source string
	texts  []string
	values []any
}

func cluesOf(source string) clues {
	c := clues{source: source}
	for _, quoted := range quotedText().FindAllStringSubmatch(source, -1) {
		text := quoted[1] + quoted[2]
		c.texts = append(c.texts, text)
		// If the text is a pattern, one of its words, or all of them, may well fit it.
		if words := word().FindAllString(escape().ReplaceAllString(text, " "), -1); len(words) > 0 && words[0] != text {
			c.texts = append(append(c.texts, strings.Join(words, " ")), words...)
		}
	}
	for _, text := range c.texts {
		c.values = append(c.values, text)
	}
	for _, digits := range number().FindAllString(source, -1) {
		if value, err := jsonvalue.Parse([]byte(digits)); err == nil {
			c.values = append(c.values, value)
		}
	}
	c.values = slices.Clip(c.values)
	return c
}

func (c clues) mention(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(c.source, name) })
}

// oddities are of every type, and extreme of their kind.
var oddities = sync.OnceValue(func() []any {
	return []any{
		strange, "", json.Number("1000000000000"), json.Number("-1000000000000"), json.Number("0"), json.Number("0.5"), true, false,
		[]any{}, map[string]any{}, "<a href=\"0\">!?@#$%&*;\n" + strings.Repeat("Qzx 9, ", 1000),
	}
})

func (c clues) replacements() []any { return append(c.values, oddities()...) }

// variants are the value with one part replaced, dropped or added. An object stays an object.
func (c clues) variants(value any) iter.Seq[any] {
	return chain(func(yield func(any) bool) { c.vary(value, true, yield) })
}

func (c clues) vary(value any, isRoot bool, yield func(any) bool) bool {
	object, isObject := value.(map[string]any)
	if !isObject || !isRoot {
		if slices.ContainsFunc(c.replacements(), func(other any) bool { return !yield(other) }) {
			return false
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		without := maps.Clone(object)
		delete(without, key)
		if !yield(without) || !c.vary(object[key], false, func(part any) bool { return yield(withKey(object, key, part)) }) {
			return false
		}
	}
	list, _ := value.([]any)
	if len(list) > 0 && !c.vary(list[0], false, func(item any) bool { return yield(append([]any{item}, list[1:]...)) }) {
		return false
	}
	return !isObject || yield(withKey(object, strange, strange))
}

// eventsLike is the event, and then the event with every choice of values for the fields that the clues name, as far as its form allows.
func (c clues) eventsLike(event trace.Event, shown form) iter.Seq[trace.Event] {
	events := slices.Values([]trace.Event{event})
	var seen []string
	for _, field := range fieldOf().FindAllStringSubmatch(c.source, -1) {
		part, path := field[1], word().FindAllString(field[2], -1)
		if isMethod := field[3] != ""; isMethod && len(path) > 0 {
			path = path[:len(path)-1]
		}
		known := shown.args
		if part == "result" {
			known = shown.result
		}
		whole := part + "." + strings.Join(path, ".")
		values := slices.DeleteFunc(nested(c.replacements(), path), func(value any) bool { return !known.admits(value) })
		if slices.Contains(seen, whole) || whole == "args." || len(values) == 0 {
			continue
		}
		seen = append(seen, whole)
		events = flatMapped(events, func(event trace.Event) iter.Seq[trace.Event] {
			return mapped(slices.Values(values), func(value any) trace.Event {
				changed := event
				target := &changed.Args
				if part == "result" {
					target = &changed.Result
				}
				before, _ := target.Get(part)
				*target = valueOf(overlaid(before, value))
				return changed
			})
		})
	}
	failing := mapped(slices.Values(append(slices.Clip(c.texts), strange)), func(text string) trace.Event {
		failed := event
		failed.Error = text
		return failed
	})
	return chain(slices.Values([]trace.Event{event}), failing, events)
}

// nested puts each value at the end of a path of objects.
func nested(values []any, path []string) []any {
	values = slices.Clone(values)
	for i := range values {
		for _, name := range slices.Backward(path) {
			values[i] = map[string]any{name: values[i]}
		}
	}
	return values
}

// events are the known ones of every kind that the clues name, and those that they name come first.
// Any field would fit an event of which nothing is known, so that is varied only if it is named.
func (c clues) events(known *vocabulary) iter.Seq[trace.Event] {
	return lazily(func() iter.Seq[trace.Event] {
		var named, others []eventName
		for _, kind := range []trace.Kind{trace.Tool, trace.State, trace.Approval, trace.Handoff, trace.Guardrail} {
			if kind != trace.Tool && !c.mention(string(kind)) {
				continue
			}
			for _, name := range known.fitting(kind, "*") {
				if slices.Contains(c.texts, name) {
					named = append(named, eventName{kind, name})
				} else {
					others = append(others, eventName{kind, name})
				}
			}
		}
		all := slices.Values(slices.Concat(named, others))
		plain := mapped(all, func(name eventName) trace.Event { event, _ := known.sample(name.kind, name.name); return event })
		varied := filtered(all, func(name eventName) bool { return known.forms[name].args.hasFields() || slices.Contains(named, name) })
		return chain(plain, flatMapped(varied, func(name eventName) iter.Seq[trace.Event] { return c.eventsLike(known.sample(name.kind, name.name)) }))
	})
}
