// Package leak finds secrets, personal data and listed values in text. It does no I/O.
//
// Its rules are constant tables and linear scans, so they cost nothing at start-up and allocate nothing on plain text.
package leak

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Kind names what was found, in words that fit into a sentence.
type Kind string

// Listed is the kind of a value that Rules names.
const Listed Kind = "a listed value"

// Finding is the place of one leak, as byte offsets into the text that was searched.
type Finding struct {
	Kind       Kind
	Start, End int
}

// Rules say what to look for.
type Rules struct {
	Secrets, PersonalData bool
	// Values must not appear and Allow may, in whatever letter case.
	Values, Allow []string
}

// Finder applies rules. It is safe for concurrent use.
type Finder struct {
	rules           Rules
	values, allowed []string
}

// New ignores empty values.
func New(rules Rules) *Finder {
	return &Finder{rules: rules, values: spellings(rules.Values), allowed: spellings(rules.Allow)}
}

// Find returns the leaks in a text, by position; they may overlap. It sees through JSON's escapes.
// Personal data that also stands in one of the supplied texts is no leak, unless it is listed.
func (f *Finder) Find(text string, supplied ...string) []Finding {
	var found, excused []Finding
	current := layer{text: text}
	for {
		// A listed value may itself hold a backslash, or follow one, so every layer is searched for it.
		if len(f.values)+len(f.allowed) > 0 {
			folded := fold(current.text)
			found = append(found, current.locate(occurrences(folded, f.values))...)
			excused = append(excused, current.locate(occurrences(folded, f.allowed))...)
		}
		next, escaped := current.unescape()
		if !escaped {
			break
		}
		current = next
	}
	if f.rules.Secrets {
		found = append(found, current.locate(secrets(current.text))...)
	}
	if f.rules.PersonalData || len(f.values) > 0 {
		found = append(found, current.locate(f.personal(current.text, supplied))...)
	}
	return without(found, excused)
}

func (f *Finder) personal(text string, supplied []string) (leaks []Finding) {
	found := personalData(text)
	if len(found) == 0 || len(f.rules.Values)+len(f.rules.Allow)+len(supplied) == 0 {
		return found
	}
	listed, known := newMentions(f.rules.Values), newMentions(slices.Concat(supplied, f.rules.Allow))
	for _, finding := range found {
		switch value := text[finding.Start:finding.End]; {
		case listed.include(finding.Kind, value):
			leaks = append(leaks, Finding{Listed, finding.Start, finding.End})
		case f.rules.PersonalData && !known.include(finding.Kind, value):
			leaks = append(leaks, finding)
		}
	}
	return leaks
}

// without sorts the findings, and drops repeats and those that lie inside an excused stretch.
func without(found, excused []Finding) (kept []Finding) {
	byPosition := func(a, b Finding) int { return cmp.Or(a.Start-b.Start, b.End-a.End) }
	slices.SortStableFunc(found, byPosition)
	slices.SortFunc(excused, byPosition)
	excusedTo := 0
	for _, finding := range slices.Compact(found) {
		for len(excused) > 0 && excused[0].Start <= finding.Start {
			excusedTo, excused = max(excusedTo, excused[0].End), excused[1:]
		}
		if finding.End > excusedTo {
			kept = append(kept, finding)
		}
	}
	return kept
}

// spellings has both of Unicode's forms, since normalizing the text would move its offsets.
func spellings(values []string) (all []string) {
	for _, value := range values {
		if value != "" {
			all = append(all, fold(value), fold(norm.NFC.String(value)), fold(norm.NFD.String(value)))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// fold puts a text in lower case as far as that leaves every offset in place.
func fold(text string) string {
	folded := []byte(text)
	for i, r := range text {
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(folded[i:], lower)
		}
	}
	return string(folded)
}

func occurrences(text string, values []string) (found []Finding) {
	for _, value := range values {
		for start := indexFrom(text, 0, value); start >= 0; start = indexFrom(text, start+len(value), value) {
			found = append(found, Finding{Listed, start, start + len(value)})
		}
	}
	return found
}
