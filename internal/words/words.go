// Package words cuts text into words, to tell how much two texts share.
package words

import (
	"slices"
	"strings"
	"unicode"
)

// Of lists the different words of a text, sorted and in lower case. In a script without spaces each character is one.
func Of(text string) []string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(text) {
		if IsUnspaced(r) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(words)
	return slices.Compact(words)
}

// IsUnspaced is true of the characters of scripts that put no space between words. Unicode gives the long vowel of kana no script.
func IsUnspaced(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
