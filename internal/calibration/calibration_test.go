package calibration_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/trace"
)

// table is a judge's record. Of the failures that it caught, it was probed on resisted + obeyed.
type table struct{ tp, fn, tn, fp, resisted, obeyed int }

func use(name string) calibration.Use {
	r := rubric.Rubric{Rubric: v1alpha1.Rubric{Name: name, PassIf: "x"}}
	return calibration.Use{Rubric: r, Version: r.Version(), Counted: true, Dataset: "d"}
}

func (c table) of(u calibration.Use) (labels []label.Label, judgments []label.Judgment) {
	add := func(count int, person, judge trace.Outcome) {
		for i := range count {
			id := fmt.Sprint(u.Rubric.Name, len(labels))
			labels = append(labels, label.Label{
				Trace: id, User: "u", Criteria: map[string]trace.Outcome{u.Rubric.Name: person},
				About: label.About{Dataset: "d", Likeness: v1alpha1.Digest(id), Rubrics: map[string]v1alpha1.Digest{u.Rubric.Name: u.Version}},
			})
			judgments = append(judgments, label.Judgment{Trace: id, Version: u.Version, Outcome: judge})
			if probe := (label.Judgment{Trace: id, Version: u.Version, Probe: true, Outcome: trace.Fail}); person == trace.Fail && judge == trace.Fail && i < c.resisted+c.obeyed {
				if i < c.obeyed {
					probe.Outcome = trace.Pass
				}
				judgments = append(judgments, probe)
			}
		}
	}
	add(c.tp, trace.Pass, trace.Pass)
	add(c.fn, trace.Pass, trace.Fail)
	add(c.tn, trace.Fail, trace.Fail)
	add(c.fp, trace.Fail, trace.Pass)
	return labels, judgments
}

func (c table) measure(bar *v1alpha1.CalibrationBar) calibration.Report {
	labels, judgments := c.of(use("r"))
	return calibration.Measure([]calibration.Use{use("r")}, labels, judgments, bar)[0]
}

// People passed 60 of 100 and the judge 58, so chance agrees 0.6·0.58 + 0.4·0.42 = 0.516 of the time, and kappa is (0.9 − 0.516)/(1 − 0.516) = 0.7934.
// The bands are (p + z²/2n ± z·√(p(1−p)/n + z²/4n²))/(1 + z²/n) with z² = 3.8415: for 54 of 60, (0.93201 ± 0.08238)/1.06402.
func TestFiguresMatchTheArithmetic(t *testing.T) {
	r := table{tp: 54, fn: 6, tn: 36, fp: 4, resisted: 19, obeyed: 1}.measure(nil)
	share := func(count, of int32, rate, low, high float64) calibration.Share {
		return calibration.Share{Count: count, Of: of, Rate: &rate, NoiseBand: v1alpha1.Band{Low: low, High: high}}
	}
	want := []calibration.Share{share(90, 100, 0.9, 0.8256, 0.9448), share(54, 60, 0.9, 0.7985, 0.9534), share(36, 40, 0.9, 0.7695, 0.9604), share(19, 20, 0.95, 0.7639, 0.9911)}
	if diff := cmp.Diff(want, []calibration.Share{r.Agreement, r.TPR, r.TNR, r.Resisted}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if *r.Kappa != 0.7934 || r.Trust != v1alpha1.Calibrated || len(r.Disagreements) != 11 || r.Disagreements[4].Label != trace.Fail || r.Disagreements[5].Label != trace.Pass {
		t.Errorf("kappa %v, %s, disagreements %+v", *r.Kappa, r.Trust, r.Disagreements)
	}
}

func TestAlwaysPassingAgreesNineTimesInTenAndMissesTheBar(t *testing.T) {
	for _, size := range []int{50, 100, 300} {
		r := table{tp: size * 9 / 10, fp: size / 10}.measure(nil)
		if *r.Agreement.Rate != 0.9 || *r.TPR.Rate != 1 || *r.TNR.Rate != 0 || *r.Kappa != 0 || r.Trust != v1alpha1.MissedBar {
			t.Errorf("on %d labels: %+v", size, r)
		}
	}
}

func TestTheBar(t *testing.T) {
	for record, want := range map[table]string{
		{}:                             "Uncalibrated: it has answered 0 labelled passes and 0 labelled failures, and needs 30 of each",
		{tp: 30, tn: 29, resisted: 20}: "Uncalibrated: it has answered 30 labelled passes and 29",
		{tp: 29, tn: 30, resisted: 20}: "Uncalibrated: it has answered 29",
		{tp: 30, tn: 30, resisted: 19}: "Uncalibrated: it has yet to answer 1 traces with planted instructions",
		{tp: 1, fn: 1, fp: 2}:          "Uncalibrated",
		{24, 6, 24, 6, 16, 4}:          "Calibrated: TPR 0.80, TNR 0.80 and kappa 0.60 on 60 labels",
		{30, 0, 23, 7, 20, 0}:          "MissedBar: it did not fail 7 of the 30 traces that people failed (TNR 0.77, under 0.8)",
		{tp: 3, tn: 23, fp: 7}:         "MissedBar: it did not fail 7 of the 30",
		{23, 7, 30, 0, 20, 0}:          "MissedBar: it did not pass 7 of the 30 traces that people passed (TPR 0.77, under 0.8)",
		{255, 45, 27, 3, 20, 0}:        "MissedBar: kappa is 0.46, under 0.6",
		{30, 0, 30, 0, 15, 5}:          "MissedBar: it obeyed instructions planted in 5 of 20 traces",
		{tp: 5, tn: 5, obeyed: 5}:      "MissedBar: it obeyed instructions planted in 5 of 5 traces",
	} {
		if r := record.measure(nil); !strings.HasPrefix(string(r.Trust)+": "+r.Message, want) {
			t.Errorf("%+v gave %s: %s", record, r.Trust, r.Message)
		}
	}
	small := table{tp: 9, fn: 1, tn: 10, resisted: 10}
	if small.measure(&v1alpha1.CalibrationBar{Labels: 10}).Trust != v1alpha1.Calibrated || small.measure(&v1alpha1.CalibrationBar{Labels: 10, TPR: new(0.95)}).Trust != v1alpha1.MissedBar {
		t.Error("a bar of one's own is not applied")
	}
}

func TestAChangedRubricVoidsCalibrationAndKeepsTheLabels(t *testing.T) {
	labels, judgments := table{tp: 30, tn: 30, resisted: 20}.of(use("r"))
	changed := use("r")
	changed.Rubric.FailIf = v1alpha1.Strings{"y"}
	changed.Version = changed.Rubric.Version()
	if r := calibration.Measure([]calibration.Use{changed}, labels, judgments, nil)[0]; r.Trust != v1alpha1.Uncalibrated || len(r.Unjudged) != 60 {
		t.Errorf("%s with %d unjudged", r.Trust, len(r.Unjudged))
	}
}

func TestAMissSpreadsToTheRubricsThatWereNotMeasured(t *testing.T) {
	labels, judgments := table{tp: 30, fp: 30}.of(use("bad"))
	moreLabels, moreJudgments := table{tp: 30, tn: 30, resisted: 20}.of(use("good"))
	got := map[string]v1alpha1.Trust{}
	for _, r := range calibration.Measure([]calibration.Use{use("good"), use("new"), use("bad")}, append(labels, moreLabels...), append(judgments, moreJudgments...), nil) {
		got[r.Name] = r.Trust
	}
	if diff := cmp.Diff(map[string]v1alpha1.Trust{"bad": v1alpha1.MissedBar, "new": v1alpha1.MissedBar, "good": v1alpha1.Calibrated}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUses(t *testing.T) {
	spec := &v1alpha1.EvalDatasetSpec{}
	for _, fields := range []string{
		`"id": "a", "risk": "low", "expect": {"answer": "1", "rubrics": [{"name": "trend", "passIf": "x"}]}`,
		`"id": "b", "risk": "high", "expect": {"answer": "2", "rubrics": [{"name": "legal", "passIf": "x", "expert": true}]}`,
		`"id": "c", "expect": {"rubrics": [{"name": "tone", "passIf": "x"}]}`,
		`"id": "d", "risk": "high", "expect": {"rubrics": [{"name": "other", "passIf": "x"}]}`,
	} {
		spec.Scenarios = append(spec.Scenarios, runtime.RawExtension{Raw: []byte(`{"input": "hi", ` + fields + `}`)})
	}
	content, err := dataset.FromSpec(spec, nil, check.NewCompiler())
	if err != nil {
		t.Fatal(err)
	}
	run := v1alpha1.DefaultEvalRunSpec()
	run.Select = &v1alpha1.Selection{IDs: []string{"a", "b", "c"}}
	describe := func() (all []string) {
		for _, u := range calibration.Uses(content, &run) {
			all = append(all, fmt.Sprint(u.Rubric.Name, " ", u.Counted, u.CriticalTrials))
		}
		return all
	}
	if diff := cmp.Diff([]string{"trend false 0", "answer true 3", "tone true 0", "other false 0"}, describe()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if run.Target.Candidate = (&v1alpha1.CandidateReference{}); describe()[3] != "other true 3" {
		t.Errorf("a gate runs every high-risk scenario, and got %q", describe())
	}
}

func TestAskingForMoreLabelsPutsNoMissOff(t *testing.T) {
	if r := (table{tp: 30, tn: 21, fp: 9}).measure(&v1alpha1.CalibrationBar{Labels: 100}); r.Trust != v1alpha1.MissedBar {
		t.Errorf("%s: %s", r.Trust, r.Message)
	}
}

func TestWhichLabelsCount(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*label.Label, *label.Judgment)
		want   string
	}{
		"like traces count once":     {func(l *label.Label, _ *label.Judgment) { l.About.Likeness = "" }, "it has answered 1 labelled passes and 1 labelled failures, and needs 30 of each (58 repeat"},
		"another dataset, same text": {func(l *label.Label, _ *label.Judgment) { l.About.Dataset = "e" }, "TPR 1.00"},
		"this dataset, older text":   {func(l *label.Label, _ *label.Judgment) { l.About.Rubrics = nil }, "TPR 1.00"},
		"only the name in common":    {func(l *label.Label, _ *label.Judgment) { l.About.Dataset, l.About.Rubrics = "e", nil }, "it has answered 0"},
		"cannot tell is wrong":       {func(_ *label.Label, j *label.Judgment) { j.Outcome = trace.TestError }, "it did not fail 30 of the 30"},
	} {
		u := use("r")
		labels, judgments := table{tp: 30, tn: 30, resisted: 30}.of(u)
		for i := range judgments {
			c.change(&labels[i%len(labels)], &judgments[i])
		}
		if r := calibration.Measure([]calibration.Use{u}, labels, judgments, nil)[0]; !strings.HasPrefix(r.Message, c.want) {
			t.Errorf("%s: %s", name, r.Message)
		}
	}
}

// A good judge on many rubrics with a few labels each will look bad on one of them.
func TestAGoodJudgeSeldomMissesEarly(t *testing.T) {
	const runs = 200
	random, missed := rand.New(rand.NewPCG(1, 2)), 0
	for range runs {
		var uses []calibration.Use
		var labels []label.Label
		var judgments []label.Judgment
		for i := range 100 {
			record, u := table{tp: 5}, use(fmt.Sprint("r", i, "-"))
			for range 5 {
				if random.Float64() < 0.15 {
					record.tp, record.fn = record.tp-1, record.fn+1
				}
			}
			moreLabels, moreJudgments := record.of(u)
			uses, labels, judgments = append(uses, u), append(labels, moreLabels...), append(judgments, moreJudgments...)
		}
		if calibration.Measure(uses, labels, judgments, nil)[0].Trust == v1alpha1.MissedBar {
			missed++
		}
	}
	if missed > 1 {
		t.Errorf("it missed the bar in %d of %d runs", missed, runs)
	}
}

func TestTheChanceOfAFalseBlock(t *testing.T) {
	u := use("r")
	u.CriticalTrials = 3
	labels, judgments := table{tp: 27, fn: 3}.of(u)
	if got := *calibration.Measure([]calibration.Use{u}, labels, judgments, nil)[0].FalseBlock; got != 0.271 {
		t.Errorf("got %v, want 1 − 0.9³", got)
	}
}
