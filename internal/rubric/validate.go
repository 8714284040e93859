package rubric

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// The parts of a trace that a rubric may need besides the output.
const (
	NeedsEvents = "events"
	NeedsState  = "state"
)

const (
	maxLevels = 10
	// MaxRubrics is the most rubrics and assertions that a scenario may have.
	MaxRubrics      = 50
	defaultMinScore = 0.8
)

// A name has to do as a column of a spreadsheet and as a key of a provider's schema.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_]{0,62}$`) })

func validateName(problems *strict.Problems, place, name string) {
	if !validName().MatchString(name) {
		problems.Add(place, "must be a letter and up to 62 more letters, digits, - and _, such as polite-refusal")
	}
}

func validateText(problems *strict.Problems, place, text string) {
	if strings.TrimSpace(text) == "" {
		problems.Add(place, "is empty; fill it in or remove it")
	}
}

// Complete validates a rubric and writes its defaults out, so that a frozen dataset keeps them whatever later versions choose.
func Complete(r *v1alpha1.Rubric) (problems strict.Problems) {
	validateName(&problems, "name", r.Name)
	if r.Name == answerName || strings.HasPrefix(r.Name, assertionPrefix) {
		problems.Add("name", "%q is taken by a short form; choose another", r.Name)
	}
	if r.PassIf != "" {
		validateText(&problems, "passIf", r.PassIf)
	}
	for i, condition := range r.FailIf {
		validateText(&problems, fmt.Sprintf("failIf[%d]", i), condition)
	}
	for i, part := range r.Needs {
		strict.OneOf(&problems, fmt.Sprintf("needs[%d]", i), part, NeedsEvents, NeedsState)
	}
	switch binary, scaled := r.PassIf != "" || len(r.FailIf) > 0, len(r.Dimensions) > 0; {
	case binary == scaled:
		problems.Add("", "needs passIf or failIf, or else dimensions; a rubric is one or the other")
	case scaled && r.Expert:
		problems.Add("expert", "goes with passIf and failIf, since a label is a pass or a fail")
	case scaled:
		completeDimensions(&problems, r)
	case r.MinScore != nil:
		problems.Add("minScore", "goes with dimensions; remove it")
	}
	slices.Sort(r.Needs)
	r.Needs = slices.Compact(r.Needs)
	return problems
}

func completeDimensions(problems *strict.Problems, r *v1alpha1.Rubric) {
	if len(r.Dimensions) > v1alpha1.MaxDimensions {
		problems.Add("dimensions", "has %d, and the limit is %d; split the rubric", len(r.Dimensions), v1alpha1.MaxDimensions)
		return
	}
	if r.MinScore = cmp.Or(r.MinScore, new(defaultMinScore)); *r.MinScore <= 0 || *r.MinScore > 1 {
		problems.Add("minScore", "must be above 0, which would always pass, and at most 1")
	}
	for i := range r.Dimensions {
		d, place := &r.Dimensions[i], fmt.Sprintf("dimensions[%d].", i)
		validateName(problems, place+"name", d.Name)
		if slices.IndexFunc(r.Dimensions, func(other v1alpha1.Dimension) bool { return other.Name == d.Name }) < i {
			problems.Add(place+"name", "%q is listed twice; remove one", d.Name)
		}
		if ready, known := readyMade[d.Name]; known {
			if d.Description = cmp.Or(d.Description, ready.description); d.Levels == nil {
				d.Levels = ready.levels
			}
			if ready.onEvents {
				r.Needs = append(r.Needs, NeedsEvents)
			}
		}
		validateDimension(problems, place, d)
	}
}

func validateDimension(problems *strict.Problems, place string, d *v1alpha1.Dimension) {
	if d.Weight = cmp.Or(d.Weight, new(1.0)); *d.Weight <= 0 || *d.Weight > 1e6 {
		problems.Add(place+"weight", "must be above 0 and at most 1000000")
	}
	switch {
	case d.Levels == nil:
		problems.Add(place+"levels", "is required; describe each level, worst first, or for a ready-made dimension %s", strict.Advise(d.Name, readyMadeNames()))
	case len(d.Levels) < 2 || len(d.Levels) > maxLevels:
		problems.Add(place+"levels", "must describe 2 to %d levels, worst first", maxLevels)
	case d.MinLevel < 0 || int(d.MinLevel) >= len(d.Levels):
		problems.Add(place+"minLevel", "must be 0 to %d, since levels are numbered from 0", len(d.Levels)-1)
	}
	for i, level := range d.Levels {
		validateText(problems, fmt.Sprintf("%slevels[%d]", place, i), level)
	}
}

// ValidateShortForms refuses blank ones, and more questions than one trial should cost.
func ValidateShortForms(expect *v1alpha1.Expect) (problems strict.Problems) {
	if count := len(expect.Rubrics) + len(expect.Assertions); count > MaxRubrics {
		problems.Add("expect", "has %d rubrics and assertions, and the limit is %d; split the scenario", count, MaxRubrics)
	}
	for i, assertion := range expect.Assertions {
		validateText(&problems, fmt.Sprintf("expect.assertions[%d]", i), assertion)
	}
	if expect.Answer != "" {
		validateText(&problems, "expect.answer", expect.Answer)
	}
	return problems
}
