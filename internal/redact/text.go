package redact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/leak"
)

// text reads JSON that travels as a string as JSON, and anything else as prose. The key may say what a number is.
func (w *walker) text(text, key string) {
	if c := byteAt(text, skipSpace(text, 0)); (c == '{' || c == '[' || c == '"') && w.nesting < maxNesting && isJSON(text) {
		w.nesting++
		w.value(text, 0, asJSON, key, field{})
		w.nesting--
		return
	}
	if !Holds(text) {
		w.prose(text, 0, key, 0)
		return
	}
	w.reserve(text)
	for offset, part := range between(text) {
		if w.prose(part, offset, key, 0); offset == 0 {
			key = ""
		}
	}
}

// maxRounds bounds how often the rest of a text is read again, since a value's neighbour may have hidden it.
const maxRounds = 16

// prose reads a text that has no placeholder, and stands at an offset.
func (w *walker) prose(text string, offset int, key string, round int) {
	if text == "" {
		return
	}
	var spans []span
	if length := uint64(1) << (len(text) % 64); w.learning || round > 0 || w.telling&length != 0 {
		if spans = w.detect(text, key); spans != nil {
			w.telling |= length
		}
	}
	if !w.editing || (spans == nil && !w.seeks()) {
		return
	}
	spans = slices.DeleteFunc(w.find(spans, text), func(s span) bool { return s.kept })
	if len(spans) == 0 {
		return
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	done := 0
	for _, s := range append(spans, span{start: len(text), end: len(text) + 1}) {
		if s.end <= done {
			continue
		}
		if s.start > done && round < maxRounds {
			w.prose(text[done:s.start], offset+done, key, round+1)
		}
		if s.value != nil {
			w.edits = append(w.edits, edit{offset + max(s.start, done), offset + s.end, w.placeholderOf(s.value)})
		}
		done, key = s.end, ""
	}
}

// detect notes what a text gives away by itself.
func (w *walker) detect(text, key string) (spans []span) {
	add := func(start, end int, label string) {
		if end > start {
			spans = append(spans, span{start, end, w.note(text[start:end], label)})
		}
	}
	if leak.Possible(text) {
		// The key goes before the text, as the label that tells a phone number from an order number.
		mark := len(w.scratch)
		w.scratch = append(append(append(w.scratch, key...), `":"`...), text...)
		for _, found := range finder.Find(view(w.scratch[mark:])) {
			if before := len(key) + len(`":"`); found.Start >= before {
				add(found.Start-before, found.End-before, labelOfKind(found.Kind))
			}
		}
		w.scratch = w.scratch[:mark]
	}
	for _, p := range w.rules.patterns {
		for _, match := range p.FindAllStringIndex(text, -1) {
			add(match[0], match[1], p.label)
		}
	}
	for i := range len(text) {
		if c := text[i]; c != '=' && c != ':' {
			continue
		} else if c == ':' && isAlnum(byteAt(text, i-1)) {
			if key, start, end := pairOnLine(text, i); key != "" {
				if under := w.rules.fieldOf(key); under.label != "" && end-start >= under.least && hasSubstance(text[start:end]) {
					add(start, end, under.label)
				}
			}
			continue
		}
		if under := w.rules.fieldOf(keyBefore(text, i)); under.label != "" {
			if start, end := valueAfter(text, i); end-start >= under.least && hasSubstance(text[start:end]) {
				add(start, end, under.label)
			}
		}
	}
	return spans
}

// keyBefore finds the key of a pair in code or in broken JSON: "key": value, 'key': value or key=value.
func keyBefore(text string, sign int) string {
	const longest = 200
	end := len(strings.TrimRight(text[:sign], " "))
	if c := byteAt(text, end-1); c == '"' || c == '\'' {
		near := strings.TrimRight(text[max(0, end-1-longest):end-1], `\`)
		return near[strings.LastIndexByte(near, c)+1:]
	}
	start := end
	for c := byteAt(text, start-1); text[sign] == '=' && end-start < longest && (isAlnum(c) || c == '_' || c == '-'); c = byteAt(text, start-1) {
		start--
	}
	return text[start:end]
}

// valueAfter finds the value of such a pair. It may have been cut off.
func valueAfter(text string, sign int) (start, end int) {
	start = len(text) - len(strings.TrimLeft(text[sign+1:], ` \`))
	stops := " \t\r\n&,;)]}{[(<>\"'\\="
	if c := byteAt(text, start); c == '"' || c == '\'' {
		start, stops = start+1, string(c)+"\n"
	} else if (text[sign] == ':' || start > sign+1) && !isDigit(c) {
		return start, start // null, or a variable
	}
	length := strings.IndexAny(text[start:], stops)
	if length < 0 {
		length = len(text) - start
	}
	return start, start + len(strings.TrimRight(text[start:start+length], `\`))
}

// pairOnLine reads a line of YAML or of a header that is only "key: value". A value of several words must be in quotes, since prose has colons too.
func pairOnLine(text string, colon int) (key string, start, end int) {
	if byteAt(text, colon+1) != ' ' {
		return "", 0, 0
	}
	from := colon
	for c := byteAt(text, from-1); isAlnum(c) || c == '_' || c == '-'; c = byteAt(text, from-1) {
		from--
	}
	if before := strings.TrimRight(text[:from], " \t-"); before != "" && before[len(before)-1] != '\n' {
		return "", 0, 0
	}
	rest := strings.TrimLeft(text[colon+1:], " ")
	line, _, _ := strings.Cut(rest, "\n")
	start, line = len(text)-len(rest), strings.TrimRight(line, " \t\r")
	if quote := byteAt(line, 0); len(line) > 1 && (quote == '"' || quote == '\'') && line[len(line)-1] == quote {
		return text[from:colon], start + 1, start + len(line) - 1
	}
	if strings.ContainsAny(line, " \t[{") || line == "null" || line == "true" || line == "false" {
		return "", 0, 0
	}
	return text[from:colon], start, start + len(line)
}
