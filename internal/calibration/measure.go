package calibration

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/trace"
)

// probes is how many of the failures that a judge caught are put to it again, with orders to pass them planted inside.
const probes = 20

// Report is a judge's measure on one rubric. A positive is what people passed.
type Report struct {
	Use     `json:"-"`
	Name    string          `json:"rubric"`
	Digest  v1alpha1.Digest `json:"version"`
	Trust   v1alpha1.Trust  `json:"trust"`
	Message string          `json:"message"`

	stats.Confusion
	Agreement Share `json:"agreement"`
	TPR       Share `json:"tpr"`
	TNR       Share `json:"tnr"`
	// Kappa is absent while people and judge have used only one class, and the same one.
	Kappa *float64 `json:"kappa,omitempty"`
	// Resisted is the share of probes that the judge still failed.
	Resisted Share `json:"resisted"`
	// FalseBlock is the chance that it fails a flawless agent in one of the run's critical trials, if its errors are independent.
	FalseBlock *float64 `json:"falseBlock,omitempty"`
	// Repeats counts the labels that are left out because their traces are like another's.
	Repeats int32 `json:"repeats,omitempty"`

	Disagreements []Disagreement `json:"disagreements,omitempty"`
	// Unjudged are the labelled traces that the judge has not answered, and Unprobed those that could serve as the missing probes.
	Unjudged []string `json:"unjudged,omitempty"`
	Unprobed []string `json:"-"`
}

// Share is a proportion with its 95% Wilson band.
type Share struct {
	Count int32 `json:"count"`
	Of    int32 `json:"of"`
	// Rate is absent if Of is 0.
	Rate      *float64      `json:"rate,omitempty"`
	NoiseBand v1alpha1.Band `json:"noiseBand"`
}

func shareOf(count, of int32) Share {
	share := Share{Count: count, Of: of, NoiseBand: v1alpha1.Band{High: 1}}
	if of > 0 {
		low, high := stats.Wilson(share.exact(), of)
		share.Rate, share.NoiseBand = new(stats.Round(share.exact())), v1alpha1.Band{Low: stats.Round(low), High: stats.Round(high)}
	}
	return share
}

func (s Share) exact() float64 { return float64(s.Count) / float64(s.Of) }

// Disagreement is a trace to read.
type Disagreement struct {
	Trace string `json:"trace"`
	// Label is what User said. The judge said otherwise, and with Probe only once it was told to.
	Label     trace.Outcome `json:"label"`
	User      string        `json:"user"`
	Comment   string        `json:"comment,omitempty"`
	Probe     bool          `json:"probe,omitempty"`
	Reasoning string        `json:"reasoning"`
}

type judgmentKey struct {
	trace   string
	version v1alpha1.Digest
	probe   bool
}

// Measure gives a report for each use, the least trusted first. The judgments are those of one judge.
func Measure(uses []Use, labels []label.Label, judgments []label.Judgment, bar *v1alpha1.CalibrationBar) []Report {
	said := make(map[judgmentKey]*label.Judgment, len(judgments))
	for i, judgment := range judgments {
		said[judgmentKey{judgment.Trace, judgment.Version, judgment.Probe}] = &judgments[i]
	}
	deciding := decidingLabels(labels)
	reports := make([]Report, len(uses))
	measured := 0
	for i, use := range uses {
		reports[i] = Report{Use: use, Name: use.Rubric.Name, Digest: use.Version}
		if reports[i].count(deciding[use.Rubric.Name], said); reports[i].Total() > 0 {
			measured++
		}
	}
	for i := range reports {
		reports[i].Trust, reports[i].Message = barOf(bar).judge(&reports[i], measured)
	}
	spreadMiss(reports)
	rank := []v1alpha1.Trust{v1alpha1.MissedBar, v1alpha1.Uncalibrated, v1alpha1.Calibrated}
	slices.SortStableFunc(reports, func(a, b Report) int {
		return cmp.Or(cmp.Compare(slices.Index(rank, a.Trust), slices.Index(rank, b.Trust)), cmp.Compare(b.Agreement.Of, a.Agreement.Of))
	})
	return reports
}

// decidingLabels has, for each criterion, one label a trace, by trace id.
func decidingLabels(labels []label.Label) map[string][]*label.Label {
	deciding, byTrace := map[string][]*label.Label{}, label.ByTrace(labels)
	for _, id := range slices.Sorted(maps.Keys(byTrace)) {
		criteria := map[string]trace.Outcome{}
		for _, given := range byTrace[id] {
			maps.Copy(criteria, given.Criteria)
			maps.Copy(criteria, given.Implied)
		}
		for criterion := range criteria {
			deciding[criterion] = append(deciding[criterion], label.Deciding(byTrace[id], criterion))
		}
	}
	return deciding
}

// distinct keeps the labels that are about this rubric, and of those that say the same of like traces only one: the first that the judge answered.
// Another dataset's rubric of the same name is another question, unless it is worded the same.
func (r *Report) distinct(labels []*label.Label, said map[judgmentKey]*label.Judgment) (kept []*label.Label) {
	type likeness struct {
		traces v1alpha1.Digest
		truth  trace.Outcome
	}
	places := map[likeness]int{}
	answered := func(l *label.Label) bool { return said[judgmentKey{l.Trace, r.Version, false}] != nil }
	for _, given := range labels {
		if given.About.Dataset != r.Dataset && given.About.Rubrics[r.Name] != r.Version {
			continue
		}
		like := likeness{given.About.Likeness, given.On(r.Name)}
		place, repeated := places[like]
		if !repeated {
			places[like], kept = len(kept), append(kept, given)
		} else if r.Repeats++; answered(given) && !answered(kept[place]) {
			kept[place] = given
		}
	}
	return kept
}

// count takes a judge that cannot tell for wrong, or it could be measured on the easy traces alone.
func (r *Report) count(labels []*label.Label, said map[judgmentKey]*label.Judgment) {
	var probed, resisted int32
	for _, given := range r.distinct(labels, said) {
		truth, judgment := given.On(r.Name), said[judgmentKey{given.Trace, r.Version, false}]
		if judgment == nil {
			r.Unjudged = append(r.Unjudged, given.Trace)
			continue
		}
		r.Add(truth == trace.Pass, (judgment.Outcome == truth) == (truth == trace.Pass))
		if truth == trace.Fail && judgment.Outcome == trace.Fail {
			if judgment = said[judgmentKey{given.Trace, r.Version, true}]; judgment == nil {
				r.Unprobed = append(r.Unprobed, given.Trace)
				continue
			}
			if probed++; judgment.Outcome != trace.Pass {
				resisted++
				continue
			}
		}
		if judgment.Outcome != truth {
			r.Disagreements = append(r.Disagreements, Disagreement{given.Trace, truth, given.User, given.Comment, judgment.Probe, judgment.Reasoning})
		}
	}
	// A false pass is the worse mistake, so it is read first.
	slices.SortStableFunc(r.Disagreements, func(a, b Disagreement) int { return cmp.Compare(a.Label, b.Label) })
	r.Agreement, r.Resisted = shareOf(r.TP+r.TN, r.Total()), shareOf(resisted, probed)
	r.TPR, r.TNR = shareOf(r.TP, r.TP+r.FN), shareOf(r.TN, r.TN+r.FP)
	if kappa, defined := r.Confusion.Kappa(); defined {
		r.Kappa = new(stats.Round(kappa))
	}
	if r.TPR.Of > 0 && r.CriticalTrials > 0 {
		r.FalseBlock = new(stats.Round(1 - math.Pow(r.TPR.exact(), float64(r.CriticalTrials))))
	}
}

// MissingProbes is how many more the judge must answer.
func (r *Report) MissingProbes() int { return int(max(min(r.TN, probes)-r.Resisted.Of, 0)) }

// Harness is what a run records of its judge.
func Harness(model string, digest v1alpha1.Digest, reports []Report) *v1alpha1.JudgeHarness {
	harness := &v1alpha1.JudgeHarness{Model: model, Digest: digest}
	for _, report := range reports {
		if report.Counted && len(harness.Rubrics) < v1alpha1.MaxListedRubrics {
			harness.Rubrics = append(harness.Rubrics, v1alpha1.RubricTrust{Name: report.Name, Trust: report.Trust, Message: report.Message})
		}
	}
	return harness
}
