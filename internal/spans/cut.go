package spans

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Nobody sets an SDK's limits lower than these.
const (
	lowestCountLimit  = 32
	lowestLengthLimit = 64
)

// overflowed says that a span had more attributes than its SDK keeps. Java's also counts one that was set twice as dropped.
func (s *Span) overflowed() bool {
	return s.DroppedAttributes > 0 && len(s.Attributes) >= lowestCountLimit
}

// cutByLimits finds evidence that an SDK's limits on attributes have taken away.
func (t *tree) cutByLimits() error {
	longest := sync.OnceValue(t.longestValues)
	for _, s := range t.steps {
		// Python's SDK drops the oldest attributes, and those say what a span is.
		if (s.isTool() && s.DroppedAttributes > 0) || (s.role == noRole && s.overflowed()) {
			return fmt.Errorf("the span %.60q (%s) lost %d attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", cmp.Or(s.name, s.Name), s.ID, s.DroppedAttributes)
		}
		for _, text := range s.unparsed() {
			if endsEarly(text) && !longest()[s.Service].exceeds(text) {
				return fmt.Errorf("the span %.60q (%s) has JSON that breaks off after %d characters; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
					cmp.Or(s.name, s.Name), s.ID, utf8.RuneCountInString(text))
			}
		}
	}
	return nil
}

// unparsed gives the arguments, the result and the answer where they stayed text, but no result that says it was shortened.
func (s *step) unparsed() (texts [3]string) {
	texts[0], _ = s.args.(string)
	if result, _ := s.result.(string); !saysShortened(result) {
		texts[1] = result
	}
	if s.said != nil {
		texts[2] = s.said.text
	}
	return texts
}

func saysShortened(text string) bool {
	return strings.HasSuffix(text, "...") || strings.HasSuffix(text, "…") || strings.Contains(text[max(0, len(text)-40):], "truncated")
}

// endsEarly is true of the beginning of a JSON object or list. An SDK that cuts a value leaves no other sign.
func endsEarly(text string) bool {
	if len(text) < lowestLengthLimit || (text[0] != '{' && text[0] != '[') {
		return false
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return errors.Is(decoder.SkipValue(), io.ErrUnexpectedEOF)
}

type length struct{ bytes, characters int }

// exceeds shows that no limit cut a text, whether its SDK counts bytes, characters or UTF-16 units.
func (l length) exceeds(text string) bool {
	return l.bytes > len(text)+utf8.UTFMax && l.characters > len(utf16.Encode([]rune(text)))
}

// longestValues are by service, since each has limits of its own.
func (t *tree) longestValues() map[string]length {
	longest := map[string]length{}
	for _, s := range t.steps {
		most := longest[s.Service]
		for _, value := range s.Attributes {
			text, _ := value.(string)
			most = length{max(most.bytes, len(text)), max(most.characters, utf8.RuneCountInString(text))}
		}
		longest[s.Service] = most
	}
	return longest
}
