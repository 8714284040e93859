// Package redact replaces secrets, personal data and what users list with placeholders. It does no I/O.
//
// It edits in place: whatever stands between two placeholders stood there before, byte for byte,
// but for the quotes around a placeholder that replaces a number. Checks on redacted traces rely on that.
package redact

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/leak"
)

// Rules say what to take out. They are safe for concurrent use.
type Rules struct {
	// fields has the label of each listed field, by its plain name.
	fields   map[string]string
	patterns []pattern
}

type pattern struct {
	*regexp.Regexp
	label string
}

var finder = leak.New(leak.Rules{Secrets: true, PersonalData: true})

// New joins the specs, any of which may be nil, to what is always taken out.
func New(specs ...*v1alpha1.Redaction) (*Rules, error) {
	rules := &Rules{fields: map[string]string{}}
	for _, spec := range specs {
		if spec == nil {
			continue
		}
		for i, field := range spec.Fields {
			name := string(plainName(nil, field))
			if name == "" {
				return nil, fmt.Errorf("fields[%d]: %q names no key; write one such as first_name", i, field)
			}
			rules.fields[name] = labelOf(field, "FIELD")
		}
		for i, source := range spec.Patterns {
			compiled, err := regexp.Compile(source)
			if err != nil {
				return nil, fmt.Errorf("patterns[%d]: %#q is no RE2 expression: %w", i, source, err)
			}
			if compiled.MatchString("") {
				return nil, fmt.Errorf("patterns[%d]: %#q matches the empty text; make it ask for a character, with + in place of *", i, source)
			}
			rules.patterns = append(rules.patterns, pattern{compiled, labelOf(strings.Join(compiled.SubexpNames(), " "), "MATCH")})
		}
	}
	return rules, nil
}

// plainName appends a key without its letter case and punctuation, so that firstName is first_name.
func plainName(out []byte, key string) []byte {
	for _, r := range key {
		switch {
		case 'a' <= r && r <= 'z':
			out = append(out, byte(r))
		case r >= utf8.RuneSelf:
			out = utf8.AppendRune(out, unicode.ToLower(r))
		case r != '_' && r != '-' && r != ' ':
			out = append(out, lower(byte(r)))
		}
	}
	return out
}

// labelOf writes a name as FIRST_NAME.
func labelOf(name, otherwise string) string {
	var spaced []byte
	for i, c := range []byte(name) {
		if isUpper(c) && isLower(byteAt(name, i-1)) {
			spaced = append(spaced, ' ')
		}
		if !isAlnum(c) {
			c = ' '
		}
		spaced = append(spaced, c)
	}
	label := strings.ToUpper(strings.Join(strings.Fields(string(spaced)), "_"))
	if !isUpper(byteAt(label, 0)) {
		return otherwise
	}
	return label[:min(len(label), maxLabel)]
}

// field is what a key says of the values under it. The zero value says nothing.
type field struct {
	label string
	// listed reaches into objects. A secret's key does not, since that would be its schema.
	listed bool
	// least is the length from which a value counts.
	least int
}

func (r *Rules) fieldOf(key string) field {
	var buffer [64]byte
	name := plainName(buffer[:0], key)
	if label, listed := r.fields[string(name)]; listed {
		return field{label: label, listed: true}
	}
	if least, secret := leak.SecretKey(name); secret {
		return field{label: Secret, least: least}
	}
	return field{}
}

func labelOfKind(kind leak.Kind) string {
	switch kind {
	case leak.Email:
		return Email
	case leak.Phone:
		return Phone
	case leak.Card:
		return Card
	case leak.SSN:
		return SSN
	case leak.IBAN:
		return IBAN
	default:
		return Secret
	}
}
