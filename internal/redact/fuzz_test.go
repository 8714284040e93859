package redact_test

import (
	"fmt"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/test/seeded"
)

var filling = seeded.Property{
	Examples: []string{"write to [EMAIL_1] or [[ACCOUNT_ID_12]]", "[A_] [_1] [A_01] [A_12345678] [A_1"},
	Holds: func(t rapid.TB, text string) {
		placeholder := regexp.MustCompile(`\[([A-Z][A-Z0-9_]{0,39})_([1-9][0-9]{0,6})\]`)
		got := redact.Fill(text, func(p redact.Placeholder) string { return fmt.Sprintf("<%s %d>", p.Label, p.Number) })
		if want := placeholder.ReplaceAllString(text, "<$1 $2>"); got != want || redact.Holds(text) != placeholder.MatchString(text) {
			t.Fatalf("got %q; want %q", got, want)
		}
	},
}

func FuzzPlaceholders(f *testing.F) { filling.Fuzz(f) }

func TestPlaceholdersAgreeWithARegularExpression(t *testing.T) { filling.Check(t) }
