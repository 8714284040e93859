// Package calibration measures a judge against people's labels, and says how far it is to be trusted. It does no I/O.
package calibration

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Use is a rubric that goes to a judge, and what hangs on it in a run.
type Use struct {
	// Rubric leaves out the expected answer, which differs by scenario.
	Rubric  rubric.Rubric
	Version v1alpha1.Digest
	Dataset v1alpha1.ObjectName
	Counted bool
	// CriticalTrials is how many of those the run puts to it.
	CriticalTrials int32
}

// Uses lists each version of a rubric in the content, selected or not, in the order of the scenarios.
func Uses(content *dataset.Content, run *v1alpha1.EvalRunSpec) (uses []Use) {
	places := map[v1alpha1.Digest]int{}
	rest, policy := content.Select(run.Select, run.Target.Candidate != nil).Scenarios, run.Policy
	for _, entry := range content.Scenarios {
		runs := len(rest) > 0 && rest[0].ID == entry.ID
		if runs {
			rest = rest[1:]
		}
		if !entry.Judged {
			continue
		}
		decides := runs && !entry.Explores
		for _, r := range rubric.Of(&entry.Scenario().Expect) {
			if r.Expert {
				continue
			}
			version := r.Version()
			place, known := places[version]
			if r.Answer = ""; !known {
				place, places[version], uses = len(uses), len(uses), append(uses, Use{Rubric: r, Version: version, Dataset: run.Dataset.Name})
			}
			use := &uses[place]
			use.Counted = use.Counted || (decides && verdict.Counted(entry.Risk, entry.Tier, policy))
			if decides && verdict.Critical(entry.Risk, entry.Tier, policy) {
				use.CriticalTrials += run.Trials
			}
		}
	}
	return uses
}
