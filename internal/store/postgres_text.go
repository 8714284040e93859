package store

import (
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text holds no NUL and no invalid UTF-8, and an agent may say either. Such a byte is stored as one of 256 private-use
// characters, as are the bytes of those characters themselves. So all text comes back as it was, and two keys never become one.
const (
	firstEscape = '\U0010FE00'
	// escapeLead is how each of them starts in UTF-8.
	escapeLead = "\xf4\x8f"
)

func isEscape(r rune) bool { return r&^0xff == firstEscape }

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, escapeLead) {
		return text
	}
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || isEscape(r) || (r == utf8.RuneError && size == 1) {
			r, size = firstEscape+rune(text[0]), 1
		}
		escaped, text = utf8.AppendRune(escaped, r), text[size:]
	}
	return string(escaped)
}

func unescapeText(escaped string) string {
	if !strings.Contains(escaped, escapeLead) {
		return escaped
	}
	var text []byte
	for _, r := range escaped {
		if isEscape(r) {
			text = append(text, byte(r))
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return string(text)
}
