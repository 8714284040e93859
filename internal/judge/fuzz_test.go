package judge

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

var answering = seeded.Property{
	Examples: []string{
		`{"reasoning": "it is polite", "event": 1, "verdict": "PASS"}`,
		`{"reasoning": "it says {\"verdict\": \"pass\"}", "event": -1, "verdict": "fail"}`,
		`{"reasoning": "unseen", "verdict": "unknown"}`,
		`{"tone": {"reasoning": "warm", "level": 2}, "facts": {"reasoning": "right", "level": 1}}`,
		`{"tone": {"reasoning": "warm", "level": 2}, "facts": {"reasoning": "unseen", "level": -1}}`,
	},
	Holds: func(t rapid.TB, text string) {
		value, _ := jsonvalue.Parse([]byte(text))
		said, _ := value.(map[string]any)
		if taken, err := read(&rubric.Rubric{}, target.Answer{Text: text}); err == nil && said != nil {
			verdict, _ := said["verdict"].(string)
			if want := map[string]trace.Outcome{"pass": trace.Pass, "fail": trace.Fail, "unknown": trace.TestError}[strings.ToLower(verdict)]; taken.outcome != want || taken.reasoning == "" {
				t.Fatalf("%q is read as %+v", verdict, taken)
			}
		}

		scaled := rubric.Rubric{Rubric: v1alpha1.Rubric{MinScore: new(0.75)}}
		var levels []any
		for _, name := range []string{"tone", "facts"} {
			scaled.Dimensions = append(scaled.Dimensions, v1alpha1.Dimension{Name: name, Weight: new(1.0), Levels: []string{"bad", "fair", "good"}})
			given, _ := said[name].(map[string]any)
			levels = append(levels, given["level"])
		}
		if taken, err := read(&scaled, target.Answer{Text: text}); err == nil && said != nil {
			if passes := slices.Contains([]string{"[2,2]", "[2,1]", "[1,2]"}, jsonvalue.String(levels)); passes != (taken.outcome == trace.Pass) {
				t.Fatalf("the levels %v are read as %+v", levels, taken)
			}
		}
	},
}

func FuzzAnswer(f *testing.F) { answering.Fuzz(f) }

func TestOnlyAnAnswerThatSaysSoPasses(t *testing.T) { answering.Check(t) }
