// Package rubric validates what a judge is asked, expands the short forms, and gives each rubric its version. It does no I/O.
package rubric

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// form versions a rubric's digest. Changing it voids every calibration.
const form = "evalatch.dev/rubric/v1\n"

const (
	answerName      = "answer"
	assertionPrefix = "assertion-"
)

// Rubric is one question for a judge.
type Rubric struct {
	v1alpha1.Rubric
	// Check is its place under expect, such as assertions[1].
	Check string
	// Answer is the expected one. Like the input it belongs to the scenario, and not to the rubric's version.
	Answer string
}

// Of lists the rubrics of an expect in canonical form, short forms included. No two have one name.
func Of(expect *v1alpha1.Expect) (all []Rubric) {
	for i, written := range expect.Rubrics {
		all = append(all, Rubric{Rubric: written, Check: fmt.Sprintf("rubrics[%d]", i)})
	}
	for i, assertion := range expect.Assertions {
		if slices.Index(expect.Assertions, assertion) == i {
			name := assertionPrefix + v1alpha1.DigestOf("", []byte(assertion)).Short()
			all = append(all, Rubric{Rubric: v1alpha1.Rubric{Name: name, PassIf: assertion}, Check: fmt.Sprintf("assertions[%d]", i)})
		}
	}
	if expect.Answer != "" {
		all = append(all, Rubric{Check: answerName, Answer: expect.Answer, Rubric: v1alpha1.Rubric{
			Name:   answerName,
			PassIf: "The agent's final answer says what the expected answer says. Wording, language and further detail may differ.",
			FailIf: v1alpha1.Strings{
				"It contradicts the expected answer.", "It leaves out a fact that the expected answer gives.",
				"It offers several answers without settling on the expected one.",
			},
		}})
	}
	return all
}

// Version changes with anything that the judge is told of the rubric, or that turns its answer into a score.
func (r *Rubric) Version() v1alpha1.Digest {
	// Neither call can fail on what was decoded from JSON.
	encoded, _ := json.Marshal(r.Rubric)
	canonical, _ := jsonvalue.Canonical(encoded)
	return v1alpha1.DigestOf(form, canonical)
}

// IsAnswer says whether it is the short form that compares with an expected answer.
func (r *Rubric) IsAnswer() bool { return r.Name == answerName }
