package v1alpha1_test

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/crowded"
	_ "github.com/evalatch/evalatch/test/seeded"
)

// A crowded status is megabytes of JSON, so each case is slow.
func init() { _ = flag.Set("rapid.checks", "30") }

func drawn(t *rapid.T) crowded.Filler {
	return crowded.Filler{
		Letter: rapid.SampledFrom([]string{"<", "a", "\x01", `"`, "\u2028", "😀", "\xff"}).Draw(t, "letter"),
		Up:     func(most int) int { return most - rapid.IntRange(0, most-1).Draw(t, "under") },
	}
}

// fitted requires that the status is within the limit, and that fitting it again changes nothing, or a reconciler would write for ever.
func fitted[Status any](t *rapid.T, object interface{ Fit() }, status *Status) {
	object.Fit()
	size := v1alpha1.EncodedSize(status)
	if object.Fit(); size >= v1alpha1.MaxStatusBytes || v1alpha1.EncodedSize(status) != size {
		t.Fatalf("the status has %d bytes, and then %d", size, v1alpha1.EncodedSize(status))
	}
}

func TestARunsStatusFitsAndKeepsItsFigures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := &v1alpha1.EvalRun{Status: drawn(t).Run()}
		before := run.Status.DeepCopy()
		fitted(t, run, &run.Status)
		after := &run.Status
		if !cmp.Equal(before.ByRisk, after.ByRisk) || len(before.Findings) != len(after.Findings) || before.Failures[0].Scenario != after.Failures[0].Scenario {
			t.Fatal("a score, a finding or the first failure was lost")
		}
	})
}

func TestADatasetsStatusFitsAndKeepsItsVersions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dataset := &v1alpha1.EvalDataset{Status: drawn(t).Dataset()}
		before := dataset.Status.DeepCopy()
		if fitted(t, dataset, &dataset.Status); !cmp.Equal(before.Versions, dataset.Status.Versions) || len(before.Proof.Findings) != len(dataset.Status.Proof.Findings) {
			t.Fatal("a version or a finding was lost")
		}
	})
}

func TestAGatesStatusFitsAndKeepsWhatItDecidesBy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gate := &v1alpha1.ReleaseGate{Status: drawn(t).Gate()}
		before := gate.Status.DeepCopy()
		fitted(t, gate, &gate.Status)
		after := &gate.Status
		if !cmp.Equal(before.Candidate, after.Candidate) || len(after.History) == 0 || after.HistoryCut != (v1alpha1.EncodedSize(before) >= v1alpha1.MaxStatusBytes) {
			t.Fatalf("the candidate or the history was lost, or historyCut is wrongly %t", after.HistoryCut)
		}
		for i, record := range after.History {
			if was := before.History[i]; record.Revision != was.Revision || !cmp.Equal(record.FailedContent, was.FailedContent) || record.NotCovered.Count != was.NotCovered.Count {
				t.Fatalf("record %d is no longer the same decision", i)
			}
		}
	})
}

func TestTruncateEncodedCountsEscapes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.StringOf(rapid.SampledFrom([]rune("a<\"\x00é😀"))).Draw(t, "text"), rapid.IntRange(4, 100).Draw(t, "limit")
		cut := v1alpha1.TruncateEncoded(text, limit)
		fits := v1alpha1.EncodedSize(text) <= limit+2
		if v1alpha1.EncodedSize(cut) > limit+2 || fits != (cut == text) || !utf8.ValidString(cut) || !strings.HasPrefix(text, strings.TrimSuffix(cut, "…")) {
			t.Fatalf("got %q", cut)
		}
	})
}
