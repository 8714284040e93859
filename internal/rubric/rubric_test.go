package rubric

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Stored labels and calibrations name rubrics by these, so an upgrade must change none.
func TestNamesAndVersionsAreStable(t *testing.T) {
	expect := &v1alpha1.Expect{
		Rubrics:    []v1alpha1.Rubric{{Name: "polite", PassIf: "It is polite.", Needs: []string{NeedsState, NeedsEvents}}},
		Assertions: []string{"It apologises.", "It apologises."},
		Answer:     "42",
	}
	if problems := Complete(&expect.Rubrics[0]); problems != nil {
		t.Fatal(problems)
	}
	var got string
	for _, r := range Of(expect) {
		got += r.Name + " " + r.Version().Short() + "; "
	}
	if want := "polite ee2c98171870; assertion-b8bc6c86f7d8 f036813826be; answer 52b55b2d4f37; "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheExpectedAnswerIsNoPartOfTheVersion(t *testing.T) {
	one, other := Of(&v1alpha1.Expect{Answer: "42"})[0], Of(&v1alpha1.Expect{Answer: "43"})[0]
	if one.Version() != other.Version() || one.Answer == other.Answer {
		t.Errorf("%+v and %+v would be calibrated apart, or ask the same", one, other)
	}
}
