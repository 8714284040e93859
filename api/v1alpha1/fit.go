package v1alpha1

import (
	"encoding/json"
	"maps"
	"slices"
	"sort"
)

const (
	// MaxStatusBytes bounds every status, as JSON.
	MaxStatusBytes = 64 << 10
	// MaxCandidateBytes bounds a gate's candidate, as JSON. Its pins and watches rest on that, so it is refused and never cut.
	MaxCandidateBytes = 16 << 10
)

// EncodedSize is the size of a part of an object as the API server stores it.
func EncodedSize[T any](value T) int {
	encoded, _ := json.Marshal(value) // what cannot be encoded is refused when it is written
	return len(encoded)
}

// TruncateEncoded is Truncate by the size in JSON, where a character such as < takes six bytes.
func TruncateEncoded(text string, limit int) string {
	const quotes, shortest = 2, len("…")
	if text = Truncate(text, limit); 6*len(text) <= limit || EncodedSize(text) <= limit+quotes {
		return text
	}
	tooLong := sort.Search(limit-shortest, func(n int) bool { return EncodedSize(Truncate(text, shortest+n)) > limit+quotes })
	if tooLong == 0 {
		return "…"
	}
	return Truncate(text, shortest+tooLong-1)
}

// fit makes each cut in turn, again and again while it says that there is more to take, until the status is small enough.
func fit[T any](status *T, cuts ...func() (more bool)) {
	for len(cuts) > 0 && EncodedSize(status) >= MaxStatusBytes {
		if !cuts[0]() {
			cuts = cuts[1:]
		}
	}
}

// halve keeps the first half of a list, but no fewer than least, and says whether it can be halved again.
func halve[T any](list *[]T, least int) bool {
	*list = (*list)[:min(len(*list), max(len(*list)/2, least))]
	return len(*list) > least
}

// shorten gives a cut that halves the room of each text.
func shorten(texts []*string) func() bool {
	const least = 128
	room := 2048
	return func() bool {
		room /= 2
		for _, text := range texts {
			*text = TruncateEncoded(*text, room)
		}
		return room > least
	}
}

// Fit brings the status under MaxStatusBytes. It takes from messages and then from lists of examples, never a count or a finding.
func (r *EvalRun) Fit() {
	if EncodedSize(&r.Status) < MaxStatusBytes {
		return
	}
	r.Status = *r.Status.DeepCopy()
	s := &r.Status
	exploration, judging, judge := orNew(s.Exploration), orNew(s.Judging), orNew(orNew(s.Harness).Judge)
	texts := []*string{&exploration.Error, &s.Image}
	for _, failures := range [][]Failure{s.Failures, exploration.Failures} {
		for i := range failures {
			texts = append(texts, &failures[i].Message)
		}
	}
	for i := range s.Findings {
		texts = append(texts, &s.Findings[i].Message)
	}
	for i := range judge.Rubrics {
		texts = append(texts, &judge.Rubrics[i].Message)
	}
	fit(s, shorten(texts), func() bool {
		return slices.Contains([]bool{
			halve(&exploration.Failures, 1), halve(&judging.Rubrics, 1), halve(&judge.Rubrics, 1),
			halve(&orNew(s.Comparison).Regressed, 1), halve(&orNew(s.PinnedComparison).Regressed, 1),
		}, true)
	}, func() bool { return halve(&s.Failures, 1) })
}

func orNew[T any](pointer *T) *T {
	if pointer == nil {
		return new(T)
	}
	return pointer
}

// Fit brings the status under MaxStatusBytes by shortening the findings of the proof.
func (d *EvalDataset) Fit() {
	d.Status.Proof = d.Status.Proof.DeepCopy()
	findings := orNew(d.Status.Proof).Findings
	var texts []*string
	for i := range findings {
		texts = append(texts, &findings[i].Message)
		for j := range findings[i].Examples {
			texts = append(texts, &findings[i].Examples[j])
		}
	}
	fit(&d.Status, shorten(texts), func() (more bool) {
		for i := range findings {
			more = halve(&findings[i].Examples, 1) || more
		}
		return more
	})
}

// Fit brings the status under MaxStatusBytes. It takes from the history, oldest first, since the store has all of that.
func (g *ReleaseGate) Fit() {
	if EncodedSize(&g.Status) < MaxStatusBytes {
		return
	}
	g.Status = *g.Status.DeepCopy()
	s := &g.Status
	s.HistoryCut = true
	latest, older := &ReleaseRecord{}, s.History
	if len(older) > 0 {
		latest, older = &older[0], older[1:]
	}
	fit(s, func() bool {
		for i := range older {
			older[i].dropDetails()
		}
		return false
	}, func() bool {
		for excess := EncodedSize(s) - MaxStatusBytes; excess >= 0 && len(s.History) > 1; s.History = s.History[:len(s.History)-1] {
			excess -= EncodedSize(s.History[len(s.History)-1])
		}
		return false
	}, func() bool {
		latest.dropDetails()
		return false
	}, func() bool {
		// Without an image the admission policy refuses it, which is the safe side. The candidate's own come last.
		own := slices.Collect(maps.Values(orNew(s.Candidate).Images))
		for i, image := range slices.Backward(s.ClearedImages) {
			if !slices.Contains(own, image) {
				s.ClearedImages = slices.Delete(s.ClearedImages, i, i+1)
				return true
			}
		}
		return false
	}, func() bool { return halve(&latest.Images, 0) }, func() bool { return halve(&s.ClearedImages, 0) })
}

// dropDetails leaves what a gate decides by, should the store be lost.
func (r *ReleaseRecord) dropDetails() {
	r.Message, r.Subject = TruncateEncoded(r.Message, 128), nil
	for _, list := range []*ScenarioList{r.FailedHighRisk, r.NewScenarios, r.NotCovered} {
		if list != nil {
			list.IDs = []string{}
		}
	}
}
