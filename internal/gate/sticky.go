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

// FailedContent lists the contents that failed, sorted and each once.
func FailedContent(failures []Failure) (contents []v1alpha1.Digest) {
	for _, failure := range failures {
		contents = append(contents, failure.Content)
	}
	return asSet(contents)
}

// Scenario is the id that a content has in a dataset.
type Scenario struct {
	ID      string
	Content v1alpha1.Digest
}

// ScenariosWith finds those of a dataset that have one of the sorted contents, whatever their id, their risk and the selection are now.
func ScenariosWith(contents []v1alpha1.Digest, in *dataset.Content) (found []Scenario) {
	for _, entry := range in.Scenarios {
		digest := entry.ContentDigest()
		if _, wanted := slices.BinarySearch(contents, digest); wanted {
			found = append(found, Scenario{entry.ID, digest})
		}
	}
	return found
}

// Sticking gives each of the scenarios the first failure of its content.
func Sticking(failures []Failure, scenarios []Scenario) (sticking []Failure) {
	first := map[v1alpha1.Digest]Failure{}
	for _, failure := range slices.Backward(failures) {
		first[failure.Content] = failure
	}
	for _, scenario := range scenarios {
		failure := first[scenario.Content]
		failure.Scenario = scenario.ID
		sticking = append(sticking, failure)
	}
	return sticking
}
