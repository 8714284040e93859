package verdict_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/verdict"
	"github.com/evalatch/evalatch/test/seeded"
)

var savedBaseline = (&verdict.Baseline{
	Format: verdict.BaselineFormat, Origin: verdict.Origin{Name: "main", UID: "1"},
	Scenarios: []verdict.BaselineScenario{{ID: "a", Content: "sha256:1", Trials: standings("ppf")}, {ID: `{"id":`, Content: "sha256:2", Trials: standings("e")}},
}).File()

var restoring = seeded.Property{
	Examples: []string{string(savedBaseline)},
	Holds: func(t rapid.TB, text string) {
		read, err := verdict.ParseBaseline([]byte(text))
		if err != nil && text == string(savedBaseline) {
			t.Fatalf("%v", err)
		}
		if err == nil && !bytes.Equal(read.File(), savedBaseline) {
			t.Fatalf("an edit went unnoticed: %s", read.File())
		}
	},
}

func FuzzParseBaseline(f *testing.F) { restoring.Fuzz(f) }

func TestAnEditedBaselineIsRefusedOrTheSame(t *testing.T) { restoring.Check(t) }
