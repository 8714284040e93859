package seeded

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Property is a rule that a parser keeps on any input. It serves as a fuzz target and as a property test.
type Property struct {
	Examples []string
	Holds    func(t rapid.TB, text string)
}

// Fuzz starts from the examples, which go test also runs as they are.
func (p Property) Fuzz(f *testing.F) {
	for _, example := range p.Examples {
		f.Add(example)
	}
	f.Fuzz(func(t *testing.T, text string) { p.Holds(t, text) })
}

// Check edits the examples by whole tokens. Far more of those get past the syntax than of a fuzzer's edits to bytes.
func (p Property) Check(t *testing.T) {
	token := regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|[\w.+-]+|\s+|.`)
	var examples [][]string
	for _, example := range p.Examples {
		examples = append(examples, token.FindAllString(example, -1))
	}
	words := slices.DeleteFunc(slices.Concat(examples...), isPunctuation)
	rapid.Check(t, func(t *rapid.T) {
		tokens := slices.Clone(pick(t, examples))
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			tokens = edit(t, tokens, words)
		}
		text := strings.Join(tokens, "")
		t.Logf("input: %q", text)
		p.Holds(t, text)
	})
}

var (
	values = []string{
		`null`, `true`, `0`, `-1`, `-0`, `1.5`, `1e3`, `1e308`, `1e400`, `9223372036854775807`, `18446744073709551616`,
		`""`, `" "`, `"null"`, `"{}"`, `"[null]"`, `"é\n😀"`, `"\u0000"`, `"\ud83d"`, "\"\xff\"", `[]`, `{}`, `[null]`, `[[]]`, `[{}]`, `{"": null}`,
	}
	marks = []string{
		" ", "\t", "\n", "\r", "\r\n", "\n\n", "\n---\n", "\x00", "\xff", "\u0085", "\u00a0", "\u2028", "\ufeff", "İ",
		`"`, `'`, `\`, ",", ":", "-", "*", "#", " # note\n", "!", "&a ", "*a", "? ", "|", "@", "/", "%", "=", "{", "}", "[", "]",
	}
)

func edit(t *rapid.T, tokens, words []string) []string {
	if len(tokens) == 0 {
		return []string{pick(t, values)}
	}
	at := index(t, len(tokens))
	switch kind := index(t, 10); kind {
	case 0:
		return slices.Delete(tokens, at, at+1)
	case 1, 2:
		return slices.Insert(tokens, at, pick(t, marks))
	case 3:
		return slices.Insert(tokens, index(t, len(tokens)), slices.Clone(tokens[at:endOfValue(tokens, at)])...)
	default:
		for at < len(tokens)-1 && isPunctuation(tokens[at]) && nesting[tokens[at]] <= 0 {
			at++
		}
		if kind > 6 || len(words) == 0 {
			words = values
		}
		return slices.Replace(tokens, at, endOfValue(tokens, at), pick(t, words))
	}
}

var nesting = map[string]int{"{": 1, "[": 1, "}": -1, "]": -1}

func endOfValue(tokens []string, start int) int {
	depth := 0
	for i := start; i < len(tokens); i++ {
		if depth += nesting[tokens[i]]; depth <= 0 {
			return i + 1
		}
	}
	return len(tokens)
}

func isPunctuation(token string) bool { return strings.Trim(token, "{}[],: \t\r\n") == "" }

func pick[T any](t *rapid.T, from []T) T { return from[index(t, len(from))] }

// index scatters rapid's numbers, which favour the small ones and so the start of a text.
func index(t *rapid.T, length int) int {
	const goldenRatio = 0x9e3779b97f4a7c15
	return int(rapid.Uint64().Draw(t, "choice") * goldenRatio >> 32 % uint64(length))
}
