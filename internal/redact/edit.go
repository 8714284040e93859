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

func apply(text string, edits []edit) []byte {
	out, done := make([]byte, 0, len(text)+len(edits)*len("[EMAIL_1]")), 0
	for _, e := range edits {
		out, done = append(append(out, text[done:e.start]...), e.text...), e.end
	}
	return append(out, text[done:]...)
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
		if strings.Contains(e.text, `"`) {
			e.text = escaper.Replace(e.text)
		}
		edits[i] = edit{advance(e.start), advance(e.end), e.text}
	}
}
