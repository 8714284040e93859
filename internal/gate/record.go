package gate

import (
	"maps"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/verdict"
)

const (
	maxFailedContent = 3
	maxRecordMessage = 600
	maxRecordImages  = 20
)

// record moves the decision to the front of the history, where it stands once.
func (d *decider) record(r ruling, found *evidence) {
	record := d.newRecord(r, found)
	history := d.plan.Status.History
	if len(history) > 0 && SameDecision(&history[0], &record) {
		// One build can go by several tags.
		last := &history[0]
		renamed := slices.DeleteFunc(record.Images, func(image v1alpha1.Image) bool { return slices.Contains(last.Images, image) })
		if last.Message == record.Message && slices.Equal(last.FailedContent, record.FailedContent) && len(renamed) == 0 {
			return
		}
		images := slices.Concat(renamed, last.Images)
		record.Time, record.Images = last.Time, images[:min(len(images), max(len(d.Candidate.Images), maxRecordImages))]
	}
	history = slices.DeleteFunc(history, func(past v1alpha1.ReleaseRecord) bool { return SameDecision(&past, &record) })
	history = slices.Insert(history, 0, record)
	d.plan.Status.History, d.plan.NewRecord = history[:min(len(history), v1alpha1.MaxDecisions)], true
}

// recordWithdrawal keeps an override that was deleted before any verdict from being the last word on its images.
func (d *decider) recordWithdrawal() {
	i := slices.IndexFunc(d.History, func(past v1alpha1.ReleaseRecord) bool { return past.Revision == d.Revision })
	if i >= 0 && d.History[i].User != "" {
		d.record(ruling{verdict: v1alpha1.VerdictPending, state: *waiting(v1alpha1.ReasonWithdrawn, "the override by %q was deleted", d.History[i].User)}, nil)
	}
}

// SameDecision says whether two records are of one decision, of which one may know more.
func SameDecision(a, b *v1alpha1.ReleaseRecord) bool {
	return a.Revision == b.Revision && a.Verdict == b.Verdict && a.User == b.User
}

func (d *decider) newRecord(r ruling, found *evidence) v1alpha1.ReleaseRecord {
	run := &d.Gate.Spec.Run
	record := v1alpha1.ReleaseRecord{
		Verdict: r.verdict, Reason: r.state.Reason, Message: v1alpha1.TruncateEncoded(r.state.Message, maxRecordMessage), Time: *d.now(),
		Revision: d.Revision, Candidate: d.Candidate.Digest, Build: d.Candidate.Build,
		Subject: run.Subject, Dataset: *d.Dataset, Policy: run.Policy, Run: d.plan.Status.Run,
	}
	for _, container := range slices.Sorted(maps.Keys(d.Candidate.Images)) {
		record.Images = append(record.Images, d.Candidate.Images[container])
	}
	for _, failure := range d.Sticking[:min(len(d.Sticking), maxFailedContent)] {
		record.FailedContent = append(record.FailedContent, failure.Content)
	}
	if r.by != nil {
		record.User = r.by.Spec.User
	}
	if found != nil {
		record.RunVerdict = found.verdict
	}
	if result := d.plan.Result; result != nil && result.Status.Score != nil {
		record.Score = verdict.Describe(result.Status.Score)
		for _, finding := range result.Status.Findings {
			if finding.Effect == v1alpha1.EffectWarning {
				record.Warnings = append(record.Warnings, finding.Reason)
			}
		}
	}
	return record
}

// Coverage is what a release record says about single scenarios.
type Coverage struct {
	Content *dataset.Content
	// Previous is the content of the version before; nil for the first.
	Previous *dataset.Content
	// Valid and Failed hold the ids with a trial that passed or failed, and with one that failed.
	Valid, Failed map[string]bool
}

// Assume stands in for the trials of a run whose retention is over: a complete run covered what it selected.
func (c *Coverage) Assume(selection *v1alpha1.Selection, status *v1alpha1.EvalRunStatus) {
	c.Valid, c.Failed = map[string]bool{}, map[string]bool{}
	for _, entry := range c.Content.Select(selection, true).Scenarios {
		c.Valid[entry.ID] = !status.Partial
	}
	for _, failure := range status.Failures {
		c.Failed[failure.Scenario] = true
	}
}

// Describe fills in a record's lists, in full.
func (c *Coverage) Describe(record *v1alpha1.ReleaseRecord, sticking []Failure) {
	known := map[v1alpha1.Digest]bool{}
	if c.Previous != nil {
		for _, entry := range c.Previous.Scenarios {
			known[entry.ContentDigest()] = true
		}
	}
	record.FailedHighRisk, record.NewScenarios, record.NotCovered = nil, nil, nil
	for _, entry := range c.Content.Scenarios {
		failed := c.Failed[entry.ID] || slices.ContainsFunc(sticking, func(failure Failure) bool { return failure.Scenario == entry.ID })
		if failed && entry.Risk == v1alpha1.RiskHigh {
			record.FailedHighRisk = listed(record.FailedHighRisk, entry.ID)
		}
		if c.Previous != nil && !known[entry.ContentDigest()] {
			record.NewScenarios = listed(record.NewScenarios, entry.ID)
		}
		if !failed && !c.Valid[entry.ID] {
			record.NotCovered = listed(record.NotCovered, entry.ID)
		}
	}
}

func listed(list *v1alpha1.ScenarioList, id string) *v1alpha1.ScenarioList {
	if list == nil {
		list = &v1alpha1.ScenarioList{}
	}
	list.Count, list.IDs = list.Count+1, append(list.IDs, id)
	return list
}

// Abridge cuts a record's lists down to what a status holds.
func Abridge(record *v1alpha1.ReleaseRecord) {
	for _, list := range []*v1alpha1.ScenarioList{record.FailedHighRisk, record.NewScenarios, record.NotCovered} {
		if list != nil {
			list.IDs = list.IDs[:min(len(list.IDs), v1alpha1.MaxListedScenarios)]
		}
	}
}

// Restore gives back what a history lost to the size of its status. stored is newest first, and may lack any of it.
func Restore(history, stored []v1alpha1.ReleaseRecord) []v1alpha1.ReleaseRecord {
	indexIn := func(records []v1alpha1.ReleaseRecord, record *v1alpha1.ReleaseRecord) int {
		return slices.IndexFunc(records, func(other v1alpha1.ReleaseRecord) bool { return SameDecision(&other, record) })
	}
	restored, last := slices.Clone(history), -1
	for i := range restored {
		if last = indexIn(stored, &restored[i]); last >= 0 {
			// The rest stays as the status has it, which may be newer than a store that was restored from a backup.
			cut, whole := &restored[i], &stored[last]
			cut.Message, cut.Subject = whole.Message, whole.Subject
			cut.FailedHighRisk, cut.NewScenarios, cut.NotCovered = whole.FailedHighRisk, whole.NewScenarios, whole.NotCovered
			if len(whole.Images) > len(cut.Images) {
				cut.Images = whole.Images
			}
		}
	}
	for i := last + 1; last >= 0 && i < len(stored) && len(restored) < v1alpha1.MaxDecisions; i++ {
		if indexIn(restored, &stored[i]) < 0 {
			restored = append(restored, stored[i])
		}
	}
	return restored
}

// clearedImages are those of each build whose last word was Passed.
func clearedImages(history []v1alpha1.ReleaseRecord) (images []v1alpha1.Image) {
	settled := map[v1alpha1.Digest]bool{}
	for _, record := range history {
		if settled[record.Build] || !judges(&record) {
			continue
		}
		settled[record.Build] = true
		for _, image := range record.Images {
			if record.Verdict == v1alpha1.VerdictPassed && !slices.Contains(images, image) && len(images) < v1alpha1.MaxClearedImages {
				images = append(images, image)
			}
		}
	}
	return images
}

// judges is false of a record that only says that the gate gave up waiting.
func judges(record *v1alpha1.ReleaseRecord) bool {
	return record.Verdict != v1alpha1.VerdictInconclusive || record.RunVerdict != ""
}
