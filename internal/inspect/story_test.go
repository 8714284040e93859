package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/trace"
	_ "github.com/evalatch/evalatch/test/seeded"
)

func equal[T any](t interface{ Errorf(string, ...any) }, what string, want, got T) {
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func tell(t interface{ Fatal(...any) }, native string, scores ...trace.Score) *Story {
	story, err := Tell(&label.Subject{Scenario: []byte(`{"id":"a","input":"hi"}`), Native: []byte(native), Scores: scores})
	if err != nil {
		t.Fatal(err)
	}
	return story
}

func TestAScoreStandsBesideItsEvent(t *testing.T) {
	failed := func(check string, event int) trace.Score {
		return trace.Score{Check: check, Outcome: trace.Fail, Event: &event}
	}
	story := tell(t, `{"turns":[{"input":"one"},{"input":"two"}],"events":[{"tool":"a"},{"tool":"b"},{"tool":"c","turnIndex":1},{"tool":"d","turnIndex":1}]}`,
		failed("forbidden[0]", 1), failed("turns[1].forbidden[0]", 1), failed("turns[1].order[0]", 2), failed("rubrics[0]", 4), failed("cel[0]", -1))
	var beside []string
	for _, turn := range story.Turns {
		for _, step := range turn.Steps {
			for _, score := range step.Scores {
				beside = append(beside, turn.Input+" "+step.Name+" "+score.Check)
			}
		}
	}
	equal(t, "a turn's check counts within its turn", []string{"one b forbidden[0]", "two d turns[1].forbidden[0]"}, beside)
	equal(t, "scores that point past the events", 3, len(story.Scores))
}

func TestEventsNestByTheirSpans(t *testing.T) {
	var depths []int
	for _, step := range tell(t, `{"events":[{"tool":"a","spanId":"1","parentSpanId":"0"},{"tool":"b","spanId":"2","parentSpanId":"1"},
		{"tool":"c","parentSpanId":"2"},{"tool":"d"},{"tool":"e","spanId":"5","parentSpanId":"5","turnIndex":-3}]}`).Steps() {
		depths = append(depths, step.Depth)
	}
	equal(t, "depths", []int{0, 1, 2, 0, 0}, depths)
}

func TestNoEventsDifferFromUncapturedOnes(t *testing.T) {
	equal(t, "empty", true, tell(t, `{"events":[]}`).EventsCaptured)
	equal(t, "absent", false, tell(t, `{"output":"x"}`).EventsCaptured)
	equal(t, "the input of an attempt with no reply", "hi", tell(t, "").Turns[0].Input)
}

// calls makes a story of words such as a1: the tool a with the argument 1.
func calls(t interface{ Fatal(...any) }, words ...string) *Story {
	events := make([]string, len(words))
	for i, word := range words {
		events[i] = fmt.Sprintf(`{"tool":%q,"args":{"n":%s}}`, word[:1], word[1:])
	}
	return tell(t, `{"events":[`+strings.Join(events, ",")+`]}`)
}

func TestAlign(t *testing.T) {
	for _, c := range []struct {
		left, right string
		want        []Difference
	}{
		{"a1 b1 c1", "a1 c1", []Difference{Same, OnlyLeft, Same}},
		{"a1 c1", "a1.0 b1 c2", []Difference{Same, OnlyRight, Changed}},
		{"a1 a2", "a2", []Difference{OnlyLeft, Same}},
		{"a1", "b1", []Difference{OnlyLeft, OnlyRight}},
	} {
		var got []Difference
		for _, row := range Align(calls(t, strings.Fields(c.left)...), calls(t, strings.Fields(c.right)...)) {
			got = append(got, row.Difference)
		}
		equal(t, c.left+" against "+c.right, c.want, got)
	}
}

func keepsEveryStepInOrder(t interface{ Errorf(string, ...any) }, left, right *Story) {
	var lefts, rights []*Step
	for _, row := range Align(left, right) {
		if row.Left != nil {
			lefts = append(lefts, row.Left)
		}
		if row.Right != nil {
			rights = append(rights, row.Right)
		}
		if row.Left != nil && row.Right != nil && row.Left.Name != row.Right.Name {
			t.Errorf("%s faces %s", row.Left.Name, row.Right.Name)
		}
	}
	if !slices.Equal(lefts, left.Steps()) || !slices.Equal(rights, right.Steps()) {
		t.Errorf("a step was lost, repeated or moved")
	}
}

func TestAlignKeepsEveryStepInOrder(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a1", "a2", "b1", "c1"}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		keepsEveryStepInOrder(t, calls(t, words.Draw(t, "left")...), calls(t, words.Draw(t, "right")...))
	})
	keepsEveryStepInOrder(t, calls(t, slices.Repeat([]string{"a1", "b1"}, 1100)...), calls(t, slices.Repeat([]string{"a1", "c1", "b1"}, 1100)...))
}
