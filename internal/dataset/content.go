// Package dataset turns what users write into validated, canonical content with a digest, and selects from it.
package dataset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// The versions of the canonical forms. Changing a form changes every stored digest, so add a version instead.
const (
	datasetForm  = "evalatch.dev/dataset/v1\n"
	scenarioForm = "evalatch.dev/scenario/v1\n"
)

// Content is a dataset's scenarios, sorted by id. It is never modified.
type Content struct {
	Digest    v1alpha1.Digest
	Scenarios []Entry
}

// Entry is a scenario as canonical JSON, with the fields that selecting and counting need.
// Decoded scenarios take several times the memory, so they exist only while their trials run.
type Entry struct {
	ID   string        `json:"id"`
	Risk v1alpha1.Risk `json:"risk"`
	Tier v1alpha1.Tier `json:"tier"`
	Tags []string      `json:"tags"`
	// Explores is true of a scenario with a simulated user. It is reported apart and decides nothing.
	Explores bool `json:"-"`
	// Unasked is true of a scenario that has no input yet or has a todo, and Judged of one with rubrics.
	Unasked bool           `json:"-"`
	Judged  bool           `json:"-"`
	Body    jsontext.Value `json:"-"`
}

// Scenario decodes the entry.
func (e Entry) Scenario() *v1alpha1.Scenario {
	scenario := &v1alpha1.Scenario{}
	_ = json.Unmarshal(e.Body, scenario) // this package wrote it
	return scenario
}

// present notes that a field is there, and keeps none of it.
type present bool

func (p *present) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*p = true
	return dec.SkipValue()
}

func newContent(scenarios []Entry) *Content {
	content := &Content{Scenarios: scenarios}
	hash := sha256.New()
	hash.Write([]byte(datasetForm))
	_ = content.Encode(hash) // a hash takes every write
	content.Digest = v1alpha1.DigestFrom([sha256.Size]byte(hash.Sum(nil)))
	return content
}

// Encode writes the content as JSON Lines.
func (c *Content) Encode(w io.Writer) error {
	for _, entry := range c.Scenarios {
		for _, part := range [...][]byte{entry.Body, newline} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
	}
	return nil
}

var newline = []byte("\n")

// Decode reads what Encode wrote, and makes sure that it is the content that was asked for.
func Decode(data []byte, want v1alpha1.Digest) (*Content, error) {
	scenarios := make([]Entry, 0, bytes.Count(data, newline))
	var kept slab
	for line := range bytes.Lines(data) {
		stored := struct {
			Entry
			Todo     present `json:"todo"`
			Input    present `json:"input"`
			Turns    present `json:"turns"`
			Simulate present `json:"simulate"`
			Expect   struct {
				Rubrics    present `json:"rubrics"`
				Assertions present `json:"assertions"`
				Answer     present `json:"answer"`
			} `json:"expect"`
		}{Entry: Entry{Risk: v1alpha1.RiskMedium, Body: bytes.TrimSuffix(line, newline)}}
		if err := json.Unmarshal(line, &stored); err != nil {
			return nil, fmt.Errorf("stored dataset %s is damaged: %w", want.Short(), err)
		}
		stored.Explores, stored.Unasked = bool(stored.Simulate), bool(stored.Todo) || !bool(stored.Input || stored.Turns || stored.Simulate)
		stored.Judged = bool(stored.Expect.Rubrics || stored.Expect.Assertions || stored.Expect.Answer)
		stored.ID = kept.id(stored.ID)
		scenarios = append(scenarios, stored.Entry)
	}
	content := newContent(scenarios)
	if content.Digest != want {
		return nil, fmt.Errorf("stored dataset %s is damaged: its digest is %s", want.Short(), content.Digest.Short())
	}
	return content, nil
}

// ContentDigest covers what the scenario asks and checks. Renaming or relabelling it, or giving it examples, changes nothing.
func (e Entry) ContentDigest() v1alpha1.Digest { return v1alpha1.DigestFrom(e.ContentSum()) }

// ContentSum is ContentDigest in less memory.
func (e Entry) ContentSum() [sha256.Size]byte {
	labels := [...]string{"id", "risk", "tier", "provenance", "source", "tags", "cause", "causes", "reference", "counterexamples"}
	// Body is canonical JSON that this package wrote, so reading it cannot fail, and the members that stay are copied as they stand.
	body := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(body)
	body.Reset(bytes.NewBuffer(e.Body), jsontext.AllowDuplicateNames(true))
	kept := append(make([]byte, 0, 1<<10), scenarioForm+"{"...)
	for _, _ = body.ReadToken(); body.PeekKind() == '"'; {
		name, _ := body.ReadValue()
		start, isLabel := body.InputOffset()-int64(len(name)), slices.Contains(labels[:], string(name[1:len(name)-1]))
		if _ = body.SkipValue(); !isLabel {
			kept = append(append(kept, e.Body[start:body.InputOffset()]...), ',')
		}
	}
	return sha256.Sum256(append(bytes.TrimSuffix(kept, []byte(",")), '}'))
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// Find returns the scenario with that id.
func (c *Content) Find(id string) (Entry, bool) {
	i, found := slices.BinarySearchFunc(c.Scenarios, id, func(e Entry, id string) int { return strings.Compare(e.ID, id) })
	if !found {
		return Entry{}, false
	}
	return c.Scenarios[i], true
}

// AsksTheSame says whether a trace of one is a trace of the other: they may differ in checks, labels and the classes of their tools.
func (e Entry) AsksTheSame(other Entry) bool {
	asks := func(entry Entry) *v1alpha1.Scenario {
		s := entry.Scenario()
		for i := range s.Turns {
			s.Turns[i].Expect = nil
		}
		s.Tools = slices.DeleteFunc(s.Tools, func(tool v1alpha1.Tool) bool { return tool.Replies == nil })
		for i := range s.Tools {
			s.Tools[i].Class = ""
		}
		return &v1alpha1.Scenario{Input: s.Input, Context: s.Context, Step: s.Step, Turns: s.Turns, Simulate: s.Simulate, Environment: s.Environment}
	}
	return bytes.Equal(e.Body, other.Body) || sameJSON(asks(e), asks(other))
}
