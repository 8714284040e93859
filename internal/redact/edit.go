package redact

import (
	"strings"
	"unicode/utf8"

	"github.com/evalatch/evalatch/internal/leak"
)

// edit puts a text in the place of a stretch. Edits are in order and do not overlap.
type edit struct {
	start, end int
	text       string
}

func apply(text string, edits []edit) string {
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	out.WriteString(text[done:])
	return out.String()
}

func shift(edits []edit, by int) {
	for i := range edits {
		edits[i].start, edits[i].end = edits[i].start+by, edits[i].end+by
	}
}

// unescape appends the inside of a JSON string. Unlike a decoder it leaves invalid UTF-8 alone, so that offsets can be traced back.
func unescape(out []byte, raw string) []byte {
	for {
		i := strings.IndexByte(raw, '\\')
		if i < 0 {
			return append(out, raw...)
		}
		r, size := leak.EscapeAt(raw[i:])
		if size == 0 {
			r, size = '\\', 1
		}
		out, raw = utf8.AppendRune(append(out, raw[:i]...), r), raw[i+size:]
	}
}

var escaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// escape turns edits of what a JSON string says into edits of how it is written.
func escape(edits []edit, raw string) {
	var written, said int
	advance := func(to int) int {
		for said < to {
			if r, size := leak.EscapeAt(raw[written:]); size > 0 {
				written, said = written+size, said+len(string(r))
			} else {
				written, said = written+1, said+1
			}
		}
		return written
	}
	for i, e := range edits {
		edits[i] = edit{advance(e.start), advance(e.end), escaper.Replace(e.text)}
	}
}
