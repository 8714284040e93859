package verdict

import (
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// BaselineFormat names the form of a Baseline. Stores and files hold it, so add a version instead of changing this one.
const BaselineFormat = baselineGroup + "v1"

const baselineGroup = "baseline.evalatch.dev/"

// Baseline is what a later run needs of a complete one. It holds no input, output or trace.
type Baseline struct {
	Format string `json:"apiVersion"`
	Origin
	// Scenarios are the counted ones, by id.
	Scenarios []BaselineScenario `json:"scenarios"`
}

// Origin says which run some evidence is from.
type Origin struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
	// Revision is empty unless the run was evidence for a gate.
	Revision v1alpha1.Digest  `json:"revision,omitempty"`
	Harness  v1alpha1.Harness `json:"harness"`
}

// sharesTrials holds for the runs of one revision too, since each inherits from the earlier ones.
func (o *Origin) sharesTrials(other *Origin) bool {
	return (o.UID != "" && o.UID == other.UID) || (o.Revision != "" && o.Revision == other.Revision)
}

// BaselineScenario is one scenario's planned trials.
type BaselineScenario struct {
	ID      string          `json:"id"`
	Content v1alpha1.Digest `json:"content"`
	Trials  Standings       `json:"trials"`
}

// NamedBaseline is something that a run is to be compared with.
type NamedBaseline struct {
	// Name is what the status calls it.
	Name string `json:"name"`
	// Baseline is nil if it was named and cannot be found.
	Baseline *Baseline `json:"baseline,omitempty"`
	// Optional lets the other rules decide if it cannot be compared, as with a gate's last release.
	// That raises a warning, unless there is not even a name, as before a gate's first release.
	Optional bool `json:"optional,omitempty"`
}

// Baseline is the evidence as later runs see it, or nil if a planned trial has not run.
func (e *Evidence) Baseline() *Baseline {
	if !e.complete() {
		return nil
	}
	return e.outcomes()
}

func (e *Evidence) outcomes() *Baseline {
	baseline := &Baseline{Format: BaselineFormat, Origin: e.Origin, Scenarios: make([]BaselineScenario, 0, len(e.Scenarios))}
	for i := range e.Scenarios {
		tally := &e.Scenarios[i]
		if tally.Counted(e.Policy) {
			baseline.Scenarios = append(baseline.Scenarios, BaselineScenario{ID: tally.ID, Content: e.Content(i), Trials: slices.Clone(tally.Trials)})
		}
	}
	return baseline
}
