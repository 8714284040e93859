package dataset

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/strict"
)

// namedRubrics is spec.rubrics. Each is copied into the scenarios that name it, and so frozen with them.
type namedRubrics struct {
	rubrics []v1alpha1.Rubric
	used    []atomic.Bool
	// inline holds the version of each rubric that is written in place, or ambiguous.
	inline sync.Map
}

const ambiguous v1alpha1.Digest = "ambiguous"

func (n *namedRubrics) readRubrics(all []runtime.RawExtension) (problems strict.Problems) {
	n.rubrics, n.used = make([]v1alpha1.Rubric, len(all)), make([]atomic.Bool, len(all))
	for i, raw := range all {
		found := decode(written{json: raw.Raw, converted: true}, &n.rubrics[i], "is not a rubric; write a mapping with name and passIf")
		if len(found) == 0 {
			found = rubric.Complete(&n.rubrics[i])
		}
		if first := indexOfRubric(n.rubrics, n.rubrics[i].Name); len(found) == 0 && first < i {
			found.Add("name", "%q is already used at spec.rubrics[%d]; give each rubric its own", n.rubrics[i].Name, first)
		}
		problems.Include(fmt.Sprintf("spec.rubrics[%d]", i), found)
	}
	return problems
}

func indexOfRubric(rubrics []v1alpha1.Rubric, name string) int {
	return slices.IndexFunc(rubrics, func(r v1alpha1.Rubric) bool { return r.Name == name })
}

// resolveRubrics puts the dataset's rubric in the place of each bare name, and completes the others.
func (n *namedRubrics) resolveRubrics(expect *v1alpha1.Expect) (problems strict.Problems) {
	for i := range expect.Rubrics {
		own, place := &expect.Rubrics[i], fmt.Sprintf("expect.rubrics[%d]", i)
		named, bare := indexOfRubric(n.rubrics, own.Name), reflect.DeepEqual(*own, v1alpha1.Rubric{Name: own.Name})
		switch {
		case indexOfRubric(expect.Rubrics, own.Name) < i:
			problems.Add(place, "%.60q is listed twice; remove one", own.Name)
		case bare && named >= 0:
			*own = n.rubrics[named]
			n.used[named].Store(true)
		case bare:
			problems.Add(place, "spec.rubrics has no %.60q; %s", own.Name, n.advise(own.Name))
		case named >= 0:
			problems.Add(place, "spec.rubrics has a rubric named %q too; give the name alone, or another name", own.Name)
		default:
			problems.Include(place, rubric.Complete(own))
			version := (&rubric.Rubric{Rubric: *own}).Version()
			if first, _ := n.inline.LoadOrStore(own.Name, version); first != version {
				n.inline.Store(own.Name, ambiguous)
			}
		}
	}
	return append(problems, rubric.ValidateShortForms(expect)...)
}

func (n *namedRubrics) advise(typed string) string {
	var names []string
	for _, r := range n.rubrics {
		names = append(names, r.Name)
	}
	if meant, found := strict.Closest(typed, names); found {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "define it there, give it passIf here, or put a plain sentence under assertions"
}

// misusedRubrics refuses one that is not used, since whoever wrote it believes that it is being checked,
// and a name for several, since each would be calibrated on the labels of all.
func (n *namedRubrics) misusedRubrics() (problems strict.Problems) {
	for name, version := range n.inline.Range {
		if version == ambiguous {
			problems.Add("", "several rubrics that differ are named %q; give each its own name, or write them as assertions", name)
		}
	}
	slices.SortFunc(problems, func(a, b strict.Problem) int { return strings.Compare(a.Message, b.Message) })
	for i := range n.rubrics {
		if !n.used[i].Load() {
			problems.Add(fmt.Sprintf("spec.rubrics[%d]", i),
				"no scenario names %q; list it under a scenario's expect.rubrics or under spec.defaults.expect.rubrics, or remove it", n.rubrics[i].Name)
		}
	}
	return problems
}

// requireReference takes a scenario with its defaults.
func requireReference(scenario *v1alpha1.Scenario) (problems strict.Problems) {
	for _, written := range scenario.Expect.Rubrics {
		if r := (rubric.Rubric{Rubric: written}); scenario.Reference == nil && r.ShowsExamples() {
			problems.Add("reference", "is required, since rubric %s asks how far the agent agrees with it", r.Name)
		}
	}
	return problems
}
