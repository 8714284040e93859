package gate

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Failure is a critical scenario that a candidate once failed.
type Failure struct {
	Content  v1alpha1.Digest
	Scenario string
	Run      string
	Message  string
}

// FailuresOnRecord are those of a candidate that a gate's own status remembers, should the store be lost.
func FailuresOnRecord(history []v1alpha1.Decision, candidate v1alpha1.Digest) (failures []Failure) {
	for _, decision := range history {
		if decision.Candidate != candidate {
			continue
		}
		for _, content := range decision.FailedContent {
			failures = append(failures, Failure{Content: content, Run: decision.Run, Message: "the store no longer has the details"})
		}
	}
	return failures
}

// Sticking keeps the failures whose scenario is still critical in the dataset, under whatever id, and selected or not.
func Sticking(failures []Failure, content *dataset.Content, policy v1alpha1.Policy) (sticking []Failure) {
	for _, entry := range content.Scenarios {
		if !verdict.Critical(entry.Risk, entry.Tier, policy) {
			continue
		}
		digest := entry.ContentDigest()
		if i := slices.IndexFunc(failures, func(failure Failure) bool { return failure.Content == digest }); i >= 0 {
			failure := failures[i]
			failure.Scenario = entry.ID
			sticking = append(sticking, failure)
		}
	}
	return sticking
}
