package leak_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/leak"
	"github.com/evalatch/evalatch/test/seeded"
)

var finding = seeded.Property{
	Examples: []string{
		"write to ann@example.com or call +49 30 1234 5678 about Project X",
		`{"card": "4111 1111 1111 1111", "iban": "DE89 3704 0044 0532 0130 00", "ssn": "078-05-1120"}`,
		`"postgres:\/\/app:hunter2hunter2@db.test\n\u0061nn\\u0040example.com"`,
		"key AKIA" + "QWERTYUIOPASDFGH, ghp_" + strings.Repeat("a1B2", 9),
		"-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat("QUJD", 20) + "\n-----END PRIVATE KEY-----",
		"-----BEGIN " + "PRIVATE KEY-----\nQUJD\n-----END PRIVATE KEY……",
	},
	Holds: func(t rapid.TB, text string) {
		found := leak.New(leak.Rules{Secrets: true, PersonalData: true}).Find(text)
		if len(found) > 0 && !leak.Possible(text) {
			t.Fatalf("the quick look misses %v", found)
		}
		listed := leak.New(leak.Rules{Values: []string{"project x"}}).Find(text)
		if len(listed) == 0 && strings.Contains(text, "Project X") {
			t.Fatalf("the listed value is missed")
		}
		for _, findings := range [][]leak.Finding{found, listed} {
			start := 0
			for _, one := range findings {
				if one.Start < start || one.End <= one.Start || one.End > len(text) {
					t.Fatalf("%v is out of order or out of the text", findings)
				}
				if start = one.Start; utf8.ValidString(text) && !utf8.ValidString(text[one.Start:one.End]) {
					t.Fatalf("%v cuts a character", one)
				}
			}
		}
	},
}

func FuzzFind(f *testing.F) { finding.Fuzz(f) }

func TestFindingsLieInTheTextAndTheQuickLookMissesNone(t *testing.T) { finding.Check(t) }
