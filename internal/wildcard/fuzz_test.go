package wildcard_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/wildcard"
	"github.com/evalatch/evalatch/test/seeded"
)

var matching = seeded.Property{
	Examples: []string{"delete_* delete_user", "a*b*a aba", "*/*.? a/b/c.?", "ab*ba aba", "** "},
	Holds: func(t rapid.TB, text string) {
		pattern, name, _ := strings.Cut(strings.ToValidUTF8(text, "?"), " ")
		oracle := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if got := wildcard.Match(pattern, name); got != oracle.MatchString(name) {
			t.Fatalf("%q on %q gives %v", pattern, name, got)
		}
	},
}

func FuzzMatch(f *testing.F) { matching.Fuzz(f) }

func TestMatchAgreesWithARegularExpression(t *testing.T) { matching.Check(t) }
