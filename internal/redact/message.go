package redact

import (
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/leak"
	"github.com/evalatch/evalatch/internal/trace"
)

// cutMark ends every excerpt that was cut short.
const cutMark = "…"

// Message redacts a text that quotes what the session has learned, perhaps cut short in the middle of a value.
func (s *Session) Message(text string) string {
	parts := strings.Split(text, cutMark)
	for i, part := range parts[:len(parts)-1] {
		if known, length := s.begun(part); known != nil && !known.kept {
			parts[i] = part[:len(part)-length] + s.placeholderOf(known)
		}
	}
	return s.Text(strings.Join(parts, cutMark))
}

// begun finds the value with whose longest beginning a text ends.
func (s *Session) begun(text string) (known *value, length int) {
	var found string
	for spelling, candidate := range s.bySpelling {
		for n := min(len(spelling), len(text)); n >= max(length, 2); n-- {
			if start := len(text) - n; strings.EqualFold(text[start:], spelling[:n]) && !splitsWord(text, start) && (n > length || spelling < found) {
				known, length, found = candidate, n, spelling
			}
		}
	}
	return known, length
}

// Fault is Message for one that quotes a reply which is gone. Nothing shows what a cut word would have become, so it is dropped.
func (s *Session) Fault(text string) string {
	parts := strings.Split(text, cutMark)
	for i, part := range parts[:len(parts)-1] {
		parts[i] = withoutLastWord(part)
	}
	return s.Message(strings.Join(parts, cutMark))
}

// withoutLastWord takes the groups of a number or an IBAN for one word. A word too long for an address keeps its start.
func withoutLastWord(text string) string {
	const longest = 100
	end := max(strings.LastIndexAny(text, ` "',`)+1, len(text)-longest)
	for end > 0 && len(text)-end < longest && text[end-1] == ' ' {
		start := strings.LastIndexAny(text[:end-1], ` "',:`) + 1
		group := leak.Squeeze(text[start:end])
		if !allDigits(group) && (len(group) != 4 || strings.ToUpper(text[start:end]) != text[start:end]) {
			break
		}
		end = start
	}
	return strings.ToValidUTF8(text[:end], "")
}

// Score redacts what a score says, and changes nothing that it shares with another.
func (s *Session) Score(score *trace.Score) {
	if score.Source == trace.CodeCheck && score.Outcome == trace.Pass { // these quote nothing
		return
	}
	if score.Reason = s.Message(score.Reason); score.Judgment == nil || score.Judgment.Dimensions == nil {
		return
	}
	score.Judgment = new(*score.Judgment)
	dimensions := slices.Clone(score.Judgment.Dimensions)
	for i := range dimensions {
		dimensions[i].Reason = s.Message(dimensions[i].Reason)
	}
	score.Judgment.Dimensions = dimensions
}

// Begin starts a session with only the rules that always hold, for a text that belongs to no run's settings.
func Begin() *Session { return new(Rules).Begin() }

// Mark tells checks and judges that the placeholders in a stored trace stand for values which they cannot see.
// In a trace that is not marked, such as a live one, a placeholder is plain text.
func Mark(stored *trace.Trace) {
	if !Holds(view(stored.Native)) {
		return
	}
	stored.Redacted = true
	for i := range stored.Events {
		stored.Events[i].Redacted = true
	}
}
