package redact

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// cut is the label of a value whose end is missing, so that nothing tells its kind.
const cut = "CUT"

// begunValue is the start of a long number, of an address or of a key.
var begunValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\+?\d[\d -]{7,}|[\w.%+-]+@[\w.-]*|[\w+/.-]{12,}=*)$`)
})

// LearnCutOff notes the value in which a JSON string was cut off, if it may be in one.
func (s *Session) LearnCutOff(jsonValue jsontext.Value) {
	if jsonValue.Kind() != '"' {
		return
	}
	text, _ := jsontext.AppendUnquote(nil, jsonValue) // invalid UTF-8 is replaced
	if tail := strings.TrimSpace(string(begunValue().Find(text))); strings.ContainsAny(tail, "@0123456789") {
		s.note(tail, cmp.Or(kindOf(tail), cut))
	}
}
