package shrink

import (
	"slices"
	"strings"
	"unicode"
)

// reduce is delta debugging: it takes out ever shorter stretches while the rest still holds, until no single item can go.
func reduce[T any](items []T, holds func([]T) bool) []T {
	for size := max(len(items)/2, 1); len(items) > 0; size = max(size/2, 1) {
		before := len(items)
		// From the end, since what follows a failure is the likeliest to be idle.
		for end := len(items); end > 0; end -= size {
			if rest := slices.Concat(items[:max(end-size, 0)], items[end:]); holds(rest) {
				items = rest
			}
		}
		if size == 1 && len(items) == before {
			break
		}
	}
	return items
}

// pieces cuts a text after each character that ends one, with the white space that follows. Joined, they are the text.
func pieces(text string, ends func(r, next rune) bool) (all []string) {
	runes, start, ended := []rune(text), 0, false
	for i := 0; i+1 < len(runes); i++ {
		if ended = ended || ends(runes[i], runes[i+1]); ended && !unicode.IsSpace(runes[i+1]) {
			all, start, ended = append(all, string(runes[start:i+1])), i+1, false
		}
	}
	return append(all, string(runes[start:]))
}

func endsSentence(r, next rune) bool {
	return strings.ContainsRune("\n。！？", r) || (strings.ContainsRune(".!?", r) && unicode.IsSpace(next))
}

func endsWord(r, _ rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("、，。！？", r)
}
