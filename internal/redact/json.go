package redact

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/leak"
)

// form is how an input is read. Within a trace, it says which part of the native form a value is.
type form int

const (
	asText form = iota
	asJSON
	asNative
	asSteps
	asTurns
	asIs
)

// member is the form of what stands under a key, and whether that key is the native form's own.
func (f form) member(key string) (inner form, own bool) {
	switch f {
	case asNative, asTurns:
		switch key {
		case "events":
			return asSteps, true
		case "turns":
			return asTurns, true
		case "input", "output", "state":
			return asJSON, true
		case "usage", "sight":
			return asIs, true
		}
	case asSteps:
		switch key {
		case "args", "result", "error":
			return asJSON, true
		case "tool", "state", "approval", "handoff", "guardrail", "callId", "spanId", "parentSpanId", "agentName",
			"startMicros", "endMicros", "seenBy", "unplaced", "reportedLate", "turnIndex":
			return asIs, true
		}
	case asIs:
		return asIs, true
	}
	return asJSON, false
}

// walker makes one pass over an input. It notes values, and if it is editing also says how to replace them.
// It reads valid JSON by hand, since it needs offsets and must not allocate.
type walker struct {
	Session
	// learning says that the input is new to the session.
	learning, editing bool
	edits             []edit
	// scratch is a stack of unescaped strings.
	scratch []byte
	// nesting counts the strings within which the JSON at hand travels.
	nesting int
}

const maxNesting = 8

var walkers = sync.Pool{New: func() any { return new(walker) }}

// pass takes valid JSON, unless it is told to read text.
func (s *Session) pass(input string, as form, learning, editing bool) []edit {
	w := walkers.Get().(*walker)
	w.Session, w.learning, w.editing = *s, learning, editing
	if as != asText {
		w.value(input, 0, as, "", field{})
	} else {
		w.text(input, "")
	}
	edits := w.edits
	*s, *w = w.Session, walker{scratch: w.scratch[:0]}
	walkers.Put(w)
	return edits
}

var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

func isJSON(text string) bool {
	return jsontext.Value(unsafe.Slice(unsafe.StringData(text), len(text))).IsValid(lenient...)
}

// value reads the one that follows offset i, and returns its end.
func (w *walker) value(doc string, i int, as form, key string, under field) int {
	if w.learning && w.looksBack() {
		w.editing = false // the edits will be thrown away
	}
	switch i = skipSpace(doc, i); doc[i] {
	case '{':
		return w.object(doc, i, as, under)
	case '[':
		for i = skipSpace(doc, i+1); doc[i] != ']'; {
			i = skipSpace(doc, w.value(doc, i, as, key, under))
		}
		return i + 1
	case '"':
		mark := len(w.scratch)
		content, end, bland := w.readString(doc, i)
		if as != asIs && (under.label != "" || !w.skips(bland)) {
			w.quoted(doc, i, end, content, key, under)
		}
		w.scratch = w.scratch[:mark]
		return end
	default:
		end := i
		for c := byteAt(doc, end); isAlnum(c) || c == '-' || c == '+' || c == '.'; c = byteAt(doc, end) {
			end++
		}
		if as != asIs && doc[i] != 'n' {
			w.literal(doc[i:end], i, key, under)
		}
		return end
	}
}

func (w *walker) object(doc string, i int, as form, under field) int {
	var redactedKeys map[string]bool
	for i = skipSpace(doc, i+1); doc[i] != '}'; {
		mark, inside := len(w.scratch), field{}
		key, end, bland := w.readString(doc, i)
		inner, own := as.member(key)
		if !own {
			if inside = w.rules.fieldOf(key); under.listed && inside.label == "" {
				inside = under
			}
		}
		if !own && !w.skips(bland) {
			first := len(w.edits)
			if w.quoted(doc, i, end, key, "", field{}); w.editing && (len(w.edits) > first || Holds(key)) {
				redactedKeys = w.keepApart(redactedKeys, doc[:end], i, first)
			}
		}
		i = skipSpace(doc, w.value(doc, end, inner, key, inside))
		w.scratch = w.scratch[:mark]
	}
	return i + 1
}

// keepApart numbers the key that ends doc if another spelling of it has become the same placeholder.
func (w *walker) keepApart(seen map[string]bool, doc string, start, firstEdit int) map[string]bool {
	if seen == nil {
		seen = map[string]bool{}
	}
	edits := append([]edit(nil), w.edits[firstEdit:]...)
	shift(edits, -start-1)
	key, suffix := string(unescape(nil, view(apply(doc[start+1:len(doc)-1], edits)))), ""
	for n := len(seen) + 1; seen[key+suffix]; n++ {
		suffix = Placeholder{"SPELLING", n}.String()
	}
	if seen[key+suffix] = true; suffix != "" {
		w.edits = append(w.edits, edit{len(doc) - 1, len(doc) - 1, suffix})
	}
	return seen
}

func (w *walker) quoted(doc string, start, end int, content, key string, under field) {
	first := len(w.edits)
	if under.label == "" || !w.whole(content, under) {
		w.text(content, key)
	}
	if edits := w.edits[first:]; len(edits) > 0 {
		escape(edits, doc[start+1:end-1])
		shift(edits, start+1)
	}
}

// literal turns a number or a truth value into a string if it has to go.
func (w *walker) literal(text string, start int, key string, under field) {
	first, isNumber := len(w.edits), text[0] != 't' && text[0] != 'f'
	if taken := (isNumber || under.listed) && w.whole(text, under); !taken && isNumber {
		w.prose(text, 0, key, 0)
	}
	if len(w.edits) > first {
		w.edits = append(w.edits[:first], edit{start, start + len(text), strconv.Quote(w.edits[first].text)})
	}
}

// whole takes all of a value if its key says so.
func (w *walker) whole(text string, under field) bool {
	if under.label == "" || len(text) < under.least {
		return false
	}
	w.reserve(text)
	if !hasSubstance(text) || (Holds(text) && !hasSubstance(strings.Join(Remains(text), ""))) {
		return false
	}
	known := w.note(text, cmp.Or(kindOf(text), under.label))
	if known.kept {
		return false
	}
	if editing := w.editing; w.learning {
		w.editing = false
		w.text(text, "") // a number within it may stand alone elsewhere
		w.editing = editing
	}
	if w.editing {
		w.edits = append(w.edits, edit{0, len(text), w.placeholderOf(known)})
	}
	return true
}

// readString reads the one that starts at i. A bland one is only short words, in which nothing can give itself away.
func (w *walker) readString(doc string, i int) (content string, end int, bland bool) {
	wordStart, longest := i+1, 0
	for end = i + 1; ; end++ {
		if c := doc[end]; !isLower(c|0x20) && c != '_' && c != '.' {
			if longest = max(longest, end-wordStart); c != ' ' && c != ',' {
				break
			}
			wordStart = end + 1
		}
	}
	bland, escaped := doc[end] == '"' && longest < leak.ShortestKey, false
	for ; doc[end] != '"'; end++ {
		if doc[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if !escaped {
		return doc[i+1 : end], end + 1, bland
	}
	mark := len(w.scratch)
	w.scratch = unescape(w.scratch, doc[i+1:end])
	return view(w.scratch[mark:]), end + 1, false
}

// skips says whether a string need not be looked at.
func (w *walker) skips(bland bool) bool {
	return bland && w.rules.patterns == nil && (!w.editing || !w.seeks())
}

// skipSpace also passes commas and colons.
func skipSpace(doc string, i int) int {
	for i < len(doc) && (doc[i] <= ' ' || doc[i] == ',' || doc[i] == ':') {
		i++
	}
	return i
}
