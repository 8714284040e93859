// Package crowded makes statuses that are as full as their writers can make them.
package crowded

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Filler writes each text with one letter. Up chooses each length, from 1 to the most.
type Filler struct {
	Letter string
	Up     func(most int) int
}

func (f Filler) text(most int) string { return strings.Repeat(f.Letter, f.Up(most/len(f.Letter))) }
func (f Filler) name(most int) string { return strings.Repeat("n", f.Up(most)) }

func some[T any](f Filler, most int, item T) []T { return slices.Repeat([]T{item}, f.Up(most)) }

func digest(i int) v1alpha1.Digest { return v1alpha1.DigestOf("", fmt.Append(nil, i)) }

const longReason = v1alpha1.ReasonCounterexampleAccepted

func (f Filler) observed(warnings ...string) (o v1alpha1.Observed) {
	o.SetState(1, v1alpha1.Stalled(longReason, f.text(100_000)))
	for _, kind := range warnings {
		o.Warn(kind, v1alpha1.Stalled(longReason, f.text(100_000)))
	}
	return o
}

func (f Filler) score() v1alpha1.Score {
	return v1alpha1.Score{N: 1e6, K: 100, Reducer: v1alpha1.ReducerPassAtK, Rate: new(0.1234), PassHatK: some(f, 100, 0.1234), PassAtK: some(f, 100, 0.1234)}
}

func (f Filler) dataset() *v1alpha1.DatasetIdentity {
	return &v1alpha1.DatasetIdentity{Name: v1alpha1.ObjectName(f.name(253)), Version: v1alpha1.VersionName(f.name(63)), Digest: digest(0)}
}

// Run is the status of a run that has everything to report.
func (f Filler) Run() v1alpha1.EvalRunStatus {
	score, dimensions := f.score(), map[string]float64{}
	for i := range v1alpha1.MaxDimensions {
		dimensions[fmt.Sprint(i, f.name(62))] = 0.1234
	}
	failures := some(f, 20, v1alpha1.Failure{Scenario: f.text(200), Risk: v1alpha1.RiskHigh, Message: f.text(1000), Trace: f.name(32)})
	comparison := &v1alpha1.Comparison{Baseline: f.name(253), Regressed: some(f, 20, f.text(200))}
	return v1alpha1.EvalRunStatus{
		Verdict: v1alpha1.VerdictFailed, Dataset: f.dataset(), Observed: f.observed(), Score: &score, Counted: &score, Failures: failures,
		ByRisk:     map[v1alpha1.Risk]v1alpha1.Score{"high": score, "medium": score, "low": score},
		ByTier:     map[v1alpha1.Tier]v1alpha1.Score{"golden": score, "negative": score, "edge": score},
		Comparison: comparison, PinnedComparison: comparison,
		Exploration: &v1alpha1.Exploration{Score: score, Failures: failures, Error: f.text(1200)},
		Findings:    some(f, 32, v1alpha1.Finding{Effect: v1alpha1.EffectInconclusive, Reason: longReason, Message: f.text(1500)}),
		Judging:     &v1alpha1.Judging{Rubrics: some(f, v1alpha1.MaxListedRubrics, v1alpha1.RubricResult{Name: f.text(200), Dimensions: dimensions})},
		Harness: &v1alpha1.Harness{Judge: &v1alpha1.JudgeHarness{
			Model: f.text(800), Digest: digest(0), Rubrics: some(f, v1alpha1.MaxListedRubrics, v1alpha1.RubricTrust{Name: f.text(200), Message: f.text(500)}),
		}},
	}
}

// Dataset is the status of a dataset with many versions and every weakness.
func (f Filler) Dataset() v1alpha1.EvalDatasetStatus {
	status := v1alpha1.EvalDatasetStatus{
		Observed: f.observed(), Digest: digest(0),
		Versions: some(f, v1alpha1.MaxListedVersions, v1alpha1.FrozenVersion{Version: v1alpha1.VersionName(f.name(63)), Digest: digest(0)}),
		Proof: &v1alpha1.Proof{Findings: some(f, 16, v1alpha1.DatasetFinding{
			Effect: v1alpha1.EffectWarning, Reason: longReason, Message: f.text(1000), Examples: some(f, v1alpha1.MaxFindingExamples, f.text(400)),
		})},
	}
	for _, kind := range []string{v1alpha1.ConditionSpecificationReady, v1alpha1.ConditionReleaseReady} {
		status.SetReadiness(kind, v1alpha1.Stalled(longReason, f.text(100_000)))
	}
	return status
}

// Gate is the status of a gate with many decisions about many containers.
func (f Filler) Gate() v1alpha1.ReleaseGateStatus {
	image := v1alpha1.Image{Name: f.name(400), Digest: string(digest(0))}
	candidate := &v1alpha1.Candidate{Digest: digest(0), Build: digest(0), Images: map[string]v1alpha1.Image{}}
	for most := f.Up(v1alpha1.MaxCandidateImages); len(candidate.Images) < most && v1alpha1.EncodedSize(candidate) < v1alpha1.MaxCandidateBytes; {
		candidate.Images[fmt.Sprint("c", len(candidate.Images))] = image
	}
	status := v1alpha1.ReleaseGateStatus{
		Verdict: v1alpha1.VerdictFailed, Revision: digest(0), Candidate: candidate, Dataset: f.dataset(), Run: f.name(253), Score: new(f.score()),
		ClearedImages: some(f, v1alpha1.MaxClearedImages, v1alpha1.Image{Name: f.name(400), Digest: string(digest(1))}),
		Observed:      f.observed(v1alpha1.GateWarnings...),
	}
	list, version := &v1alpha1.ScenarioList{Count: 1e6, IDs: some(f, v1alpha1.MaxListedScenarios, f.text(200))}, f.text(200)
	record := v1alpha1.ReleaseRecord{
		Verdict: v1alpha1.VerdictFailed, Reason: longReason, Message: f.text(600), Time: metav1.Unix(1e9, 0), User: f.text(320),
		Candidate: digest(0), Build: digest(0), Images: some(f, 100, image), Dataset: *f.dataset(), Run: f.name(253), Warnings: some(f, 32, longReason),
		Subject:        &v1alpha1.Subject{Agent: version, Model: version, Prompt: version, ToolSchema: version},
		FailedHighRisk: list, NewScenarios: list, NotCovered: list, FailedContent: some(f, 3, digest(0)),
	}
	for i := range f.Up(v1alpha1.MaxDecisions) {
		record.Revision = digest(i)
		status.History = append(status.History, *record.DeepCopy())
	}
	return status
}
