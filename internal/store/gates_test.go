package store

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestADecisionMadeAgainKeepsItsTime(t *testing.T) {
	s, start := newStore(t), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	sameVerdict := func(a, b *v1alpha1.ReleaseRecord) bool { return a.Verdict == b.Verdict }
	var told, stored []int64
	for second, verdict := range []v1alpha1.Verdict{v1alpha1.VerdictFailed, v1alpha1.VerdictFailed, v1alpha1.VerdictPassed} {
		record := v1alpha1.ReleaseRecord{Verdict: verdict, Time: metav1.NewTime(start.Add(time.Duration(second) * time.Second))}
		must(t, s.SaveRecord(t.Context(), "shop", "support", &record, sameVerdict))
		told = append(told, record.Time.Unix()-start.Unix())
	}
	records, err := s.ReleaseRecords(t.Context(), "shop", "support")
	must(t, err)
	for _, record := range records {
		stored = append(stored, record.Time.Unix()-start.Unix())
	}
	equal(t, "the times that the caller got", []int64{0, 0, 2}, told)
	equal(t, "the stored times", []int64{2, 0}, stored)
}
