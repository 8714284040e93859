package report

import (
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Proof words how far a valid dataset has come, in a few lines.
func Proof(proof *v1alpha1.Proof, release v1alpha1.State) []string {
	readiness := v1alpha1.ConditionReleaseReady
	if release.Phase != v1alpha1.PhaseReady {
		readiness = v1alpha1.ConditionSpecificationReady + ", and not " + readiness
	}
	lines := []string{readiness + ": " + v1alpha1.Printable(release.Message)}
	if proof.References == 0 {
		lines = append(lines, "no scenario has a reference, so no fault was planted; `evalatch dataset record` takes them from a run")
	} else {
		lines = append(lines, fmt.Sprintf("%d of %d checks proven; %d of %d planted faults caught (references: %d, counterexamples: %d)",
			proof.Proven, proof.Checks, proof.Caught, proof.Planted, proof.References, proof.Counterexamples))
	}
	if proof.AwaitingJudge > 0 {
		lines = append(lines, fmt.Sprintf("counterexamples that only a judge can reject: %d; `evalatch validate --judge` asks it", proof.AwaitingJudge))
	}
	return lines
}

// DatasetFinding words a finding, with one line for each case that it lists.
func DatasetFinding(place string, finding v1alpha1.DatasetFinding) string {
	lines := []string{fmt.Sprintf("%s: %s: %s", place, finding.Reason, finding.Message)}
	for _, example := range finding.Examples {
		lines = append(lines, "  "+example)
	}
	if more := int(finding.Count) - len(finding.Examples); more > 0 && len(finding.Examples) > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more; --all lists them", more))
	}
	for i, line := range lines {
		lines[i] = v1alpha1.Printable(line)
	}
	return strings.Join(lines, "\n")
}
