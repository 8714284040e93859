package spans

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// cutByLimits finds evidence that an SDK's limits on attributes have taken away.
func (t *tree) cutByLimits() error {
	for _, s := range t.steps {
		// Python's SDK drops the oldest attributes, and those say what a span is.
		if (s.isTool() || s.role == noRole) && s.DroppedAttributes > 0 {
			return fmt.Errorf("the span %.60q (%s) lost %d attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", cmp.Or(s.name, s.Name), s.ID, s.DroppedAttributes)
		}
		values := [...]any{s.args, s.result, nil}
		if s.said != nil {
			values[2] = s.said.text
		}
		for _, value := range values {
			if text, _ := value.(string); endsEarly(text) && !t.hasLonger(s.Service, text) {
				return fmt.Errorf("the span %.60q (%s) has JSON that breaks off after %d characters; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
					cmp.Or(s.name, s.Name), s.ID, utf8.RuneCountInString(text))
			}
		}
	}
	return nil
}

// endsEarly is true of the beginning of a JSON object or list. An SDK that cuts a value leaves no other sign.
func endsEarly(text string) bool {
	if text == "" || (text[0] != '{' && text[0] != '[') {
		return false
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return errors.Is(decoder.SkipValue(), io.ErrUnexpectedEOF)
}

// hasLonger shows that no limit cut a text, as when a tool shortens its own result. SDKs count bytes, characters or UTF-16 units.
func (t *tree) hasLonger(service, text string) bool {
	units := len(utf16.Encode([]rune(text)))
	return slices.ContainsFunc(t.steps, func(s *step) bool {
		for _, value := range s.Attributes {
			if other, _ := value.(string); s.Service == service && len(other) > len(text)+utf8.UTFMax && utf8.RuneCountInString(other) > units {
				return true
			}
		}
		return false
	})
}
