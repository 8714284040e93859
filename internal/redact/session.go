package redact

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/trace"
)

// Session redacts one trace, in which a value has one placeholder. It is not safe for concurrent use.
type Session struct {
	rules *Rules
	values
	// telling has a bit for the length of each text that gave a value away when it was learned. No other is searched twice.
	telling uint64
	// taken has the placeholders that the input came with, and counts the last number given out for each label.
	taken  map[Placeholder]bool
	counts map[string]int
	// dataset is what Keep was given, and foldedDataset the same in lower case, once it is needed.
	dataset       []byte
	foldedDataset string
}

// Begin starts on a trace.
func (r *Rules) Begin() *Session { return &Session{rules: r} }

// Keep spares the values, other than secrets, that stand in a scenario. It comes before anything else.
func (s *Session) Keep(scenario []byte) { s.dataset = scenario }

// Learn notes what JSON holds that must go, so that it also goes from whatever else the session redacts.
// Learn all parts of a trace before redacting the first. Anything but JSON is read as text.
func (s *Session) Learn(jsonValue []byte) {
	s.pass(view(jsonValue), formOf(jsonValue, asJSON), true, false)
}

// LearnText is Learn for plain text.
func (s *Session) LearnText(text string) { s.pass(text, asText, true, false) }

// JSON redacts a value, and returns the same slice if nothing had to go. Anything but JSON then comes back as a JSON string.
func (s *Session) JSON(jsonValue []byte) []byte {
	return s.document(jsonValue, formOf(jsonValue, asJSON))
}

// Native is JSON for the Native of a trace, which is known to be valid, and whose own keys, names, ids, times and usage stay.
func (s *Session) Native(native []byte) []byte { return s.document(native, asNative) }

// Text redacts a text.
func (s *Session) Text(text string) string {
	s.LearnText(text)
	redacted, _ := s.replace(text, asText)
	return redacted
}

// Reply learns and redacts a reply in place. The names and ids of its events stay.
func (s *Session) Reply(reply *trace.Reply) {
	parts := []*jsontext.Value{}
	for i := range reply.Turns {
		s.LearnText(reply.Turns[i].Input)
		parts = append(parts, &reply.Turns[i].Output, &reply.Turns[i].State)
	}
	for i := range reply.Events {
		parts = append(parts, &reply.Events[i].Args, &reply.Events[i].Result, &reply.Events[i].Error)
	}
	parts = append(parts, &reply.Output, &reply.State)
	for _, part := range parts {
		s.Learn(*part)
	}
	for known := 0; known != len(s.byIdentity); {
		known = len(s.byIdentity)
		for i := range reply.Turns {
			reply.Turns[i].Input, _ = s.replace(reply.Turns[i].Input, asText)
		}
		for _, part := range parts {
			*part = s.replaceIn(*part, formOf(*part, asJSON))
		}
	}
}

func formOf(data []byte, ifJSON form) form {
	if isJSON(view(data)) {
		return ifJSON
	}
	return asText
}

// document edits as it learns, which is enough for most traces: those with nothing but addresses to take out.
func (s *Session) document(data []byte, as form) []byte {
	atOnce := s.counts == nil && as != asText
	edits := s.pass(view(data), as, true, atOnce)
	switch {
	case !atOnce:
	case s.looksBack():
		s.counts = nil
		for _, known := range s.byIdentity {
			known.placeholder = ""
		}
	case edits == nil:
		return data
	default:
		return apply(view(data), edits)
	}
	return s.replaceIn(data, as)
}

// looksBack says whether something was met that bears on what came before it.
func (s *Session) looksBack() bool { return s.seeks() || s.taken != nil }

func (s *Session) replaceIn(data []byte, as form) []byte {
	switch redacted, changed := s.replace(view(data), as); {
	case !changed:
		return data
	case as == asText:
		return trace.Text(redacted)
	default:
		return []byte(redacted)
	}
}

// replace goes round again if taking one value out laid another bare, which may also stand earlier.
func (s *Session) replace(text string, as form) (redacted string, changed bool) {
	for known := 0; known != len(s.byIdentity); {
		known = len(s.byIdentity)
		if edits := s.pass(text, as, false, true); len(edits) > 0 {
			text, changed = view(apply(text, edits)), true
		}
	}
	return text, changed
}

func (s *Session) note(text, label string) *value {
	known, fresh := s.values.note(text, label)
	if fresh && s.dataset != nil && known.placeholder == "" {
		known.kept = label != Secret && known.label != Secret && (known.kept || s.inDataset(text))
	}
	return known
}

func (s *Session) inDataset(text string) bool {
	if s.foldedDataset == "" {
		s.foldedDataset = strings.ToLower(view(unescape(nil, view(s.dataset))))
	}
	text = strings.ToLower(text)
	for rest := 0; ; {
		i := strings.Index(s.foldedDataset[rest:], text)
		if i < 0 {
			return false
		}
		if rest += i + len(text); !splitsWord(s.foldedDataset, rest-len(text)) && !splitsWord(s.foldedDataset, rest) {
			return true
		}
	}
}

func (s *Session) reserve(text string) {
	for p, _, end := nextPlaceholder(text); end >= 0; p, _, end = nextPlaceholder(text) {
		if s.taken == nil {
			s.taken = map[Placeholder]bool{}
		}
		s.taken[Placeholder{strings.Clone(p.Label), p.Number}], text = true, text[end:]
	}
}

func (s *Session) placeholderOf(v *value) string {
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	for v.placeholder == "" {
		s.counts[v.label]++
		if p := (Placeholder{v.label, s.counts[v.label]}); !s.taken[p] {
			v.placeholder = p.String()
		}
	}
	return v.placeholder
}
