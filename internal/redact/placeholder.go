package redact

import (
	"iter"
	"strconv"
	"strings"
)

// The labels of what is always taken out. A listed field's is its name, and a pattern's that of its named group, or MATCH.
const (
	Email  = "EMAIL"
	Phone  = "PHONE"
	Card   = "CARD"
	SSN    = "SSN"
	IBAN   = "IBAN"
	Secret = "SECRET"
)

const (
	maxLabel  = 40
	maxDigits = 7
)

// Placeholder stands for one value of a trace.
type Placeholder struct {
	Label string
	// Number counts from 1 for each label.
	Number int
}

// String is how it stands in a text, such as [EMAIL_1].
func (p Placeholder) String() string { return "[" + p.Label + "_" + strconv.Itoa(p.Number) + "]" }

// Holds says whether a text has a placeholder.
func Holds(text string) bool {
	_, start, _ := nextPlaceholder(text)
	return start >= 0
}

// Placeholders lists those of a text, each once, in the order in which they first stand.
func Placeholders(text string) (all []Placeholder) {
	seen := map[Placeholder]bool{}
	for p, _, end := nextPlaceholder(text); end >= 0; p, _, end = nextPlaceholder(text) {
		if text = text[end:]; !seen[p] {
			seen[p], all = true, append(all, p)
		}
	}
	return all
}

// Fill puts a text in the place of each placeholder.
func Fill(text string, standIn func(Placeholder) string) string {
	var filled strings.Builder
	for p, start, end := nextPlaceholder(text); end >= 0; p, start, end = nextPlaceholder(text) {
		filled.WriteString(text[:start] + standIn(p))
		text = text[end:]
	}
	return filled.String() + text
}

// Remains are the parts of a text that are sure to be as they were: one more than it has placeholders.
func Remains(text string) []string {
	var parts []string
	for _, part := range between(text) {
		parts = append(parts, part)
	}
	for i := range len(parts) - 1 {
		if strings.HasSuffix(parts[i], `"`) && strings.HasPrefix(strings.TrimLeft(parts[i+1], `\`), `"`) { // it may have been a number
			parts[i], parts[i+1] = strings.TrimRight(parts[i], `\"`), strings.TrimLeft(parts[i+1], `\"`)
		}
	}
	return parts
}

// between gives the offset and the text of each stretch around the placeholders.
func between(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for offset := 0; ; {
			_, start, end := nextPlaceholder(text[offset:])
			if start < 0 {
				yield(offset, text[offset:])
				return
			}
			if !yield(offset, text[offset:offset+start]) {
				return
			}
			offset += end
		}
	}
}

// nextPlaceholder gives offsets of -1 if there is none.
func nextPlaceholder(text string) (p Placeholder, start, end int) {
	for {
		bracket := strings.IndexByte(text[end:], '[')
		if bracket < 0 {
			return Placeholder{}, -1, -1
		}
		start = end + bracket
		if end = start + 1; !isUpper(byteAt(text, end)) {
			continue
		}
		for c := byteAt(text, end); isUpper(c) || isDigit(c) || c == '_'; c = byteAt(text, end) {
			end++
		}
		inner := text[start+1 : end]
		cut := strings.LastIndexByte(inner, '_')
		digits := inner[cut+1:]
		if byteAt(text, end) == ']' && cut > 0 && cut <= maxLabel && len(digits) <= maxDigits && allDigits(digits) && digits[0] != '0' {
			number, _ := strconv.Atoi(digits)
			return Placeholder{inner[:cut], number}, start, end + 1
		}
	}
}
