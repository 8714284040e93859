package v1alpha1_test

import (
	stdjson "encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/seeded"
)

var quantities = seeded.Property{
	Examples: []string{`2`, `"500m"`, `"256Mi"`, `null`, `1.5`},
	Holds: func(t rapid.TB, text string) {
		var got v1alpha1.Quantity
		var whole int64
		var want string
		err := stdjson.Unmarshal([]byte(text), &got)
		valid := stdjson.Unmarshal([]byte(text), &want) == nil
		if !valid && stdjson.Unmarshal([]byte(text), &whole) == nil {
			valid, want = true, strings.TrimSpace(text)
		}
		if valid != (err == nil) || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	},
}

func FuzzQuantity(f *testing.F) { quantities.Fuzz(f) }

func TestAQuantityIsTextOrAWholeNumber(t *testing.T) { quantities.Check(t) }

var showing = seeded.Property{
	Examples: []string{"plain words of some length", "\x1b[31mred\u202e\r\n", "ééééé😀😀"},
	Holds: func(t rapid.TB, text string) {
		shown := v1alpha1.Printable(text)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) || v1alpha1.Printable(shown) != shown {
			t.Fatalf("it is shown as %q", shown)
		}
		if cut := v1alpha1.Truncate(shown, 12); len(cut) > 12 || !utf8.ValidString(cut) || !strings.HasPrefix(shown, strings.TrimSuffix(cut, "…")) {
			t.Fatalf("%q is cut to %q", shown, cut)
		}
	},
}

func FuzzPrintable(f *testing.F) { showing.Fuzz(f) }

func TestAnyTextIsSafeToShowAndToCut(t *testing.T) { showing.Check(t) }
