package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/evalatch/evalatch/internal/strict"
)

// refusals holds a value to its schema, in words that name the fix.
type refusals struct{ strict.Problems }

const nameAdvice = "a name of lower-case letters, digits, - and ."

// patternAdvice words each pattern of the CRDs.
var patternAdvice = map[string]string{
	`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`:                     nameAdvice,
	`^[A-Za-z0-9][-A-Za-z0-9_.+]*$`:                        "a name of letters, digits, -, _, . and +, such as v3",
	`^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$`:         "a length of time such as 500ms, 90s or 1h30m",
	`^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`: "an amount such as 2, 500m or 256Mi",
	`^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$`:        "a URL such as http://agent:8080/eval, with no user name or password",
	`^/([-A-Za-z0-9._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*$`: "a URL's path such as /eval",
	`^[-A-Za-z0-9_.]+$`:                                    "a header's name such as X-Tenant",
	`^[ -~]*$`:                                             "printable ASCII on one line",
	`^sha256:[0-9a-f]{64}$`:                                "sha256: and 64 hexadecimal digits",
	`^[^\s@]+(@sha256:[0-9a-f]{64})?$`:                     "an image such as NAME:TAG or NAME@sha256:DIGEST",
}

func (s *schema) advice() string {
	if advice, worded := patternAdvice[s.Pattern]; worded {
		return advice
	}
	return "text that matches " + s.Pattern
}

func (r *refusals) value(place string, s *schema, value any, required bool) {
	before := len(r.Problems)
	switch value := value.(type) {
	case map[string]any:
		r.object(place, s, value)
	case []any:
		r.list(place, s, value)
	case string:
		r.text(place, s, value, required)
	case json.Number:
		r.number(place, s, value)
	case nil:
		r.missing(place, s)
	}
	// A rule may count on everything else that the schema says.
	for _, rule := range s.Rules {
		if len(r.Problems) == before && !rule.holds(value) {
			r.Add(place, "%s", rule.Message)
		}
	}
}

func (r *refusals) missing(place string, s *schema) {
	switch {
	case len(s.Required) > 0:
		r.object(place, s, nil)
	case s.Pattern != "":
		r.Add(place, "is required; write %s", s.advice())
	case s.Enum != nil:
		r.Add(place, "is required; use one of %s", strings.Join(s.Enum, ", "))
	default:
		r.Add(place, "is required")
	}
}

func (r *refusals) object(place string, s *schema, object map[string]any) {
	names := slices.Sorted(maps.Keys(s.Properties))
	if len(object) < s.MinProperties || (s.MaxProperties > 0 && len(object) > s.MaxProperties) {
		r.Add(place, "must have %s of %s", span(s.MinProperties, s.MaxProperties), strings.Join(names, ", "))
	}
	for _, name := range names {
		required := slices.Contains(s.Required, name)
		if value, given := object[name]; given || required {
			r.value(place+"."+name, s.Properties[name], value, required)
		}
	}
}

func (r *refusals) list(place string, s *schema, items []any) {
	if len(items) < s.MinItems || (s.MaxItems > 0 && len(items) > s.MaxItems) {
		r.Add(place, "must list %s values, or be left out", span(s.MinItems, s.MaxItems))
		return
	}
	for i := 0; i < len(items) && !s.Items.Opaque; i++ {
		r.value(fmt.Sprintf("%s[%d]", place, i), s.Items, items[i], true)
	}
}

// text repeats no value but a choice, since a URL may hold a password.
func (r *refusals) text(place string, s *schema, text string, required bool) {
	length := utf8.RuneCountInString(text)
	malformed := s.Pattern != "" && !regexp.MustCompile(s.Pattern).MatchString(text)
	switch {
	case s.Enum != nil:
		strict.OneOf(&r.Problems, place, text, s.Enum...)
	case text == "" && required && (malformed || s.MinLength > 0):
		r.missing(place, s)
	case text == "" && malformed:
		r.Add(place, "is empty; remove it, or write %s", s.advice())
	case malformed:
		r.Add(place, "must be %s", s.advice())
	case length < s.MinLength || (s.MaxLength > 0 && length > s.MaxLength):
		r.Add(place, "must be %s characters", span(s.MinLength, s.MaxLength))
	}
}

func (r *refusals) number(place string, s *schema, number json.Number) {
	value, _ := number.Float64() // one that is too large reads as infinite
	switch {
	case s.Minimum != nil && s.Maximum != nil && (value < *s.Minimum || value > *s.Maximum):
		r.Add(place, "must be from %.10g to %.10g, not %s", *s.Minimum, *s.Maximum, number)
	case s.Minimum != nil && value < *s.Minimum:
		r.Add(place, "must be at least %.10g, not %s", *s.Minimum, number)
	case s.Maximum != nil && value > *s.Maximum:
		r.Add(place, "must be at most %.10g, not %s", *s.Maximum, number)
	}
}

// span words the bounds of a count, where zero is no bound.
func span(least, most int) string {
	switch {
	case least == most:
		return fmt.Sprintf("exactly %d", least)
	case most == 0:
		return fmt.Sprintf("at least %d", least)
	case least == 0:
		return fmt.Sprintf("at most %d", most)
	default:
		return fmt.Sprintf("from %d to %d", least, most)
	}
}
