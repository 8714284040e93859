package production

import (
	"slices"
	"strings"
	"unicode"
)

var readingVerbs = []string{
	"browse", "calculate", "check", "compute", "count", "describe", "fetch", "find", "get", "has", "inspect", "is", "list", "load", "look", "lookup",
	"query", "read", "retrieve", "search", "show", "think", "validate", "verify", "view",
}

// Acts guesses from a tool's name whether it changes something, since a trace does not say. Any does but one that starts with a verb such as get.
func Acts(tool string) bool {
	// A server's name may come first.
	tool = strings.ReplaceAll(tool, "__", ".")
	tool = tool[strings.LastIndexAny(tool, "./:")+1:]
	var spaced strings.Builder
	var last rune
	for _, r := range tool {
		if !unicode.IsLetter(r) || (unicode.IsUpper(r) && unicode.IsLower(last)) {
			spaced.WriteByte(' ')
		}
		if last = r; unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	words := strings.Fields(spaced.String())
	if len(words) == 0 || !slices.Contains(readingVerbs, words[0]) {
		return true
	}
	return len(words) > 1 && (words[1] == "or" || words[1] == "and" || (words[0] == "check" && (words[1] == "in" || words[1] == "out")))
}
