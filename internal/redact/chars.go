package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

func isDigit(c byte) bool { return c-'0' < 10 }
func isUpper(c byte) bool { return c-'A' < 26 }
func isLower(c byte) bool { return c-'a' < 26 }
func isAlnum(c byte) bool { return isDigit(c) || isLower(c|0x20) }

func lower(c byte) byte {
	if isUpper(c) {
		return c | 0x20
	}
	return c
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// byteAt is 0 outside the text.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// inWord is false of the scripts that put no space between words, in which a name may start anywhere.
func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return isAlnum(byte(r))
	}
	return unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Mn)
}

// wordEnd is the end of the word that starts at i, or of the one character if it is in none.
func wordEnd(text string, i int) int {
	end := i
	for isAlnum(byteAt(text, end)) {
		end++
	}
	for {
		r, size := utf8.DecodeRuneInString(text[end:])
		switch {
		case inWord(r):
			end += size
		case end == i:
			return end + size
		default:
			return end
		}
	}
}

// splitsWord says whether an offset lies within a word, or within a date or a decimal number.
func splitsWord(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i:])
	joins := func(at int) bool {
		return isDigit(byteAt(text, at-1)) && isDigit(byteAt(text, at+1)) && strings.IndexByte("-.:", byteAt(text, at)) >= 0
	}
	return (inWord(before) && inWord(after) && byteAt(text, i-2) != '\\') || joins(i) || joins(i-1)
}

// view spares a copy of what is only read. Whatever outlives the call must be cloned.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
