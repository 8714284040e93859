package label

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// MaxBatch is the most labels, judgments or scores that one call takes.
const MaxBatch = 20000

// WholeBatch is the index of a refusal that is about no one item.
const WholeBatch = -1

const maxNameBytes = 256

// Refusal is one thing wrong with one item of a batch.
type Refusal struct {
	// Index is the item's place in the batch, or WholeBatch.
	Index   int    `json:"index"`
	Trace   string `json:"trace,omitzero"`
	Message string `json:"message"`
}

// Refusals is the error of a batch of which nothing was stored.
type Refusals []Refusal

// Add records an item's problems.
func (r *Refusals) Add(index int, traceID string, problems strict.Problems) {
	for _, problem := range problems {
		*r = append(*r, Refusal{Index: index, Trace: fmt.Sprintf("%.64s", traceID), Message: problem.String()})
	}
}

// Err is nil if nothing was refused.
func (r Refusals) Err() error {
	if len(r) == 0 {
		return nil
	}
	return r
}

func (r Refusals) Error() string {
	var problems strict.Problems
	for _, refusal := range r {
		place := fmt.Sprintf("item %d", refusal.Index)
		if refusal.Trace != "" {
			place = "trace " + v1alpha1.Printable(refusal.Trace)
		} else if refusal.Index == WholeBatch {
			place = ""
		}
		problems.Add(place, "%s", refusal.Message)
	}
	return problems.Error()
}

// CheckBatch refuses more than MaxBatch items.
func CheckBatch(count int) error {
	if count > MaxBatch {
		return Refusals{{Index: MaxBatch, Message: fmt.Sprintf("there are %d, and the limit at once is %d; send them in parts", count, MaxBatch)}}
	}
	return nil
}

func validateName(problems *strict.Problems, place, name string) {
	if name == "" || len(name) > maxNameBytes || name != strings.Join(strings.Fields(v1alpha1.Printable(name)), " ") {
		problems.Add(place, "must be one line of 1 to %d bytes with single spaces, and none around it", maxNameBytes)
	}
}

func validateText(problems *strict.Problems, place, text string, limit int) {
	if len(text) > limit {
		problems.Add(place, "is %d bytes, and the limit is %d; shorten it", len(text), limit)
	} else if !utf8.ValidString(text) {
		problems.Add(place, "is not UTF-8")
	}
}
