package leak

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxLayers is how many times over a text may have been escaped.
const maxLayers = 6

// layer is a text with some rounds of JSON's escaping undone.
type layer struct {
	text  string
	depth int
	// origin holds, for each offset and the end, the offset in the text that was searched. It is nil for that text.
	origin []int32
}

func (l layer) offset(i int) int {
	if l.origin == nil {
		return i
	}
	return int(l.origin[i])
}

func (l layer) locate(found []Finding) []Finding {
	for i := range found {
		found[i].Start, found[i].End = l.offset(found[i].Start), l.offset(found[i].End)
	}
	return found
}

// unescape is no JSON parser, since escaped text also comes in the midst of prose, or cut off.
func (l layer) unescape() (next layer, escaped bool) {
	if l.depth == maxLayers || !strings.Contains(l.text, `\`) {
		return l, false
	}
	plain, origin := make([]byte, 0, len(l.text)), make([]int32, 0, len(l.text)+1)
	for i := 0; i < len(l.text); {
		r, size := EscapeAt(l.text[i:])
		if size == 0 {
			plain, size = append(plain, l.text[i]), 1
		} else {
			plain, escaped = utf8.AppendRune(plain, r), true
		}
		for len(origin) < len(plain) {
			origin = append(origin, int32(l.offset(i)))
		}
		i += size
	}
	return layer{string(plain), l.depth + 1, append(origin, int32(l.offset(len(l.text))))}, escaped
}

// EscapeAt gives a size of 0 unless the text starts with one of JSON's escapes.
func EscapeAt(text string) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	r, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 12
	}
	return r, 6
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isUpper(c &^ 0x20) }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }

// byteAt is 0 outside the text.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// skip returns the end of the letters, digits and further characters that start at i.
func skip(text string, i int, further string) int {
	for i < len(text) && (isAlnum(text[i]) || strings.IndexByte(further, text[i]) >= 0) {
		i++
	}
	return i
}

func indexFrom(text string, from int, part string) int {
	if i := strings.Index(text[from:], part); i >= 0 {
		return from + i
	}
	return -1
}
