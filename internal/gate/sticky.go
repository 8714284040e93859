package gate

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

// Failure is a critical scenario that a candidate once failed.
type Failure struct {
	Content  v1alpha1.Digest
	Scenario string
	Run      string
	Message  string
}

// FailuresOnRecord are those of a candidate that a gate's own status remembers, should the store be lost.
func FailuresOnRecord(history []v1alpha1.ReleaseRecord, candidate v1alpha1.Digest) (failures []Failure) {
	for _, record := range history {
		if record.Candidate != candidate {
			continue
		}
		for _, content := range record.FailedContent {
			failures = append(failures, Failure{Content: content, Run: record.Run, Message: "the store no longer has the details"})
		}
	}
	return failures
}

// Sticking keeps the failures whose scenario is still in the dataset, whatever its id, its risk and the selection are now.
func Sticking(failures []Failure, content *dataset.Content) (sticking []Failure) {
	for _, entry := range content.Scenarios {
		digest := entry.ContentDigest()
		if i := slices.IndexFunc(failures, func(failure Failure) bool { return failure.Content == digest }); i >= 0 {
			failure := failures[i]
			failure.Scenario = entry.ID
			sticking = append(sticking, failure)
		}
	}
	return sticking
}
