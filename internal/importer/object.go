package importer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// object is a mapping in a case. A field that nothing takes from it ends up in the scenario's todo.
// Its methods take folded names, the first of which that it has, and treat null as absent.
type object struct {
	draft  *draft
	path   string
	fields []field
}

type field struct {
	name, folded string
	value        any
	taken        bool
}

// fold makes "Risk Level", risk_level and riskLevel the same.
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		name = width.Fold.String(name)
	}
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || (r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func (d *draft) object(path string, value any) *object {
	fields, isMapping := value.(map[string]any)
	if !isMapping && value != nil {
		d.refuse(path, "must be a mapping of fields, not %s", jsonvalue.Excerpt(value))
	}
	o := &object{draft: d, path: path, fields: make([]field, 0, len(fields))}
	for name, value := range fields {
		if value != nil {
			o.fields = append(o.fields, field{name: name, folded: fold(name), value: value})
		}
	}
	slices.SortFunc(o.fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	d.objects = append(d.objects, o)
	return o
}

func (o *object) pathOf(f *field) string {
	if o.path == "" {
		return f.name
	}
	return o.path + "." + f.name
}

func (o *object) find(names ...string) *field {
	for _, name := range names {
		if i := slices.IndexFunc(o.fields, func(f field) bool { return f.folded == name && !f.taken }); i >= 0 {
			return &o.fields[i]
		}
	}
	return nil
}

func (o *object) has(names ...string) bool { return o.find(names...) != nil }

func (o *object) take(names ...string) (value any, path string) {
	f := o.find(names...)
	if f == nil {
		return nil, ""
	}
	f.taken = true
	return f.value, o.pathOf(f)
}

func (o *object) value(names ...string) any {
	value, _ := o.take(names...)
	return value
}

// data is value, for a field that a table holds as JSON text.
func (o *object) data(names ...string) (value any, path string) {
	value, path = o.take(names...)
	return parsedIfJSON(value), path
}

// drop takes fields that say nothing to anyone, such as timestamps.
func (o *object) drop(names ...string) {
	for _, name := range names {
		o.take(name)
	}
}

// leaveOut takes fields that hold no check, and has that said.
func (o *object) leaveOut(names ...string) {
	for _, name := range names {
		if f := o.find(name); f != nil {
			o.leaveOutField(f)
		}
	}
}

func (o *object) leaveOutField(f *field) {
	if j := o.draft.job; !isEmpty(f.value) {
		j.leftOut = appendNew(j.leftOut, f.name)
	}
	f.taken = true
}

// rest takes all that is left.
func (o *object) rest() map[string]any {
	rest := map[string]any{}
	for i := range o.fields {
		if f := &o.fields[i]; !f.taken {
			rest[f.name], f.taken = f.value, true
		}
	}
	return rest
}

func (o *object) text(names ...string) string { return o.draft.text(o.take(names...)) }

func (d *draft) text(value any, path string) string {
	text, isText := asText(value)
	if !isText && value != nil {
		d.refuse(path, "must be text, not %s", jsonvalue.Excerpt(value))
	}
	return text
}

func (o *object) number(names ...string) (number float64, given bool) {
	value, path := o.take(names...)
	if value == nil {
		return 0, false
	}
	text, _ := asText(value)
	if err := json.Unmarshal([]byte(text), &number); err != nil {
		o.draft.refuse(path, "must be a number such as 0.8, not %s", jsonvalue.Excerpt(value))
	}
	return number, true
}

func (o *object) child(names ...string) *object {
	value, path := o.data(names...)
	return o.draft.object(path, value)
}

func (o *object) children(names ...string) (children []*object) {
	value, path := o.data(names...)
	for i, item := range asList(value) {
		children = append(children, o.draft.object(fmt.Sprintf("%s[%d]", path, i), item))
	}
	return children
}

// The characters that part the items of a list in one cell.
const (
	betweenNames     = ",;|\n、，；"
	betweenSentences = "\n"
)

// texts takes a list, or one text that holds it as JSON or with separators.
func (o *object) texts(separators string, names ...string) (texts []string) {
	value, path := o.data(names...)
	if text, isText := value.(string); isText {
		if separators == betweenNames && strings.ContainsAny(text, `[]"“”`) {
			o.draft.refuse(path, "%s is not a JSON list; write the names with commas between them, and no brackets or quotes", jsonvalue.Excerpt(text))
		}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			item = strings.TrimSpace(item)
			for _, bullet := range [...]string{"- ", "* ", "•", "・"} {
				item = strings.TrimPrefix(item, bullet)
			}
			texts = append(texts, strings.TrimSpace(item))
		}
	} else {
		for _, item := range asList(value) {
			texts = append(texts, o.draft.text(item, path))
		}
	}
	return slices.DeleteFunc(texts, isBlank)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func asText(value any) (text string, isText bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return string(value), true
	case bool:
		return strconv.FormatBool(value), true
	default:
		return "", false
	}
}

// asList takes a single value for a list of one.
func asList(value any) []any {
	if items, isList := value.([]any); isList || value == nil {
		return items
	}
	return []any{value}
}

func parsedIfJSON(value any) any {
	if text, _ := value.(string); strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		if parsed, err := jsonvalue.Parse([]byte(text)); err == nil {
			return parsed
		}
	}
	return value
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}
