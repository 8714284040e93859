package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/test/seeded"
)

// onePassed has passed only the gate shop/support, for the hash 5d4 and the Canary web.
type onePassed struct{}

func (onePassed) Verdict(_ context.Context, namespace, gate, subject string) (v1alpha1.Verdict, error) {
	if namespace == "shop" && gate == "support" && (subject == "5d4" || subject == "web") {
		return v1alpha1.VerdictPassed, nil
	}
	return v1alpha1.VerdictPending, nil
}

func (g onePassed) Standing(ctx context.Context, namespace, gate, canary string) (Standing, error) {
	verdict, err := g.Verdict(ctx, namespace, gate, canary)
	return Standing{Started: true, Verdict: verdict}, err
}

func asking(passed string, answer func(http.ResponseWriter, *http.Request) error) seeded.Property {
	wanted, _ := jsonvalue.Parse([]byte(passed))
	return seeded.Property{Examples: []string{passed}, Holds: func(t rapid.TB, text string) {
		w := httptest.NewRecorder()
		if err := answer(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(text))); err != nil {
			t.Fatalf("%v", err)
		}
		asked, err := jsonvalue.Parse([]byte(text))
		said := w.Code == http.StatusOK && strings.Contains(w.Body.String(), `"verdict":"Passed"`)
		if (text == passed && !said) || (said && err == nil && jsonvalue.Subset(wanted, asked) != nil) {
			t.Fatalf("the answer is %d %s", w.Code, w.Body)
		}
	}}
}

var argoQuestions = asking(`{"namespace": "shop", "gate": "support", "hash": "5d4"}`, func(w http.ResponseWriter, r *http.Request) error {
	return answerArgo(w, r, onePassed{})
})

func FuzzArgo(f *testing.F) { argoQuestions.Fuzz(f) }

func TestArgoHearsPassedOnlyOfWhatItAskedAbout(t *testing.T) { argoQuestions.Check(t) }

var flaggerCalls = asking(`{"name": "web", "namespace": "shop", "metadata": {"gate": "support"}}`, func(w http.ResponseWriter, r *http.Request) error {
	return answerFlagger(w, r, onePassed{}, flaggerHooks["passed"])
})

func FuzzFlagger(f *testing.F) { flaggerCalls.Fuzz(f) }

func TestFlaggerHearsPassedOnlyOfWhatItAskedAbout(t *testing.T) { flaggerCalls.Check(t) }

var batching = seeded.Property{
	Examples: []string{`[{"gate": "a"}, {"hash": "b"}]`, `[]`},
	Holds: func(t rapid.TB, text string) {
		var want []ArgoQuestion
		valid := json.Unmarshal([]byte(text), &want, json.RejectUnknownMembers(true)) == nil && want != nil
		call := &userCall{w: httptest.NewRecorder(), Request: httptest.NewRequest(http.MethodPost, "/", strings.NewReader(text))}
		if got, err := readBatch[ArgoQuestion](call, 1<<20); valid != (err == nil) || (valid && !slices.Equal(got, want)) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	},
}

func FuzzBatch(f *testing.F) { batching.Fuzz(f) }

func TestABatchIsReadAsTheLibraryReadsAList(t *testing.T) { batching.Check(t) }
