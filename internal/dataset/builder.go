package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// MaxScenarios is the most that a dataset may hold.
const MaxScenarios = 1_000_000

// Validator finds what is wrong with a scenario's checks. It is called concurrently.
type Validator interface {
	Validate(*v1alpha1.Scenario) strict.Problems
}

// FromSpec builds an EvalDataset's content from its inline scenarios and the files of its sources, each with its tools and defaults.
// files has an item for each source, which is nil if that was not found. Its error is always a strict.Problems.
func FromSpec(spec *v1alpha1.EvalDatasetSpec, files []Files, validator Validator) (*Content, error) {
	shared, problems := readShared(spec, validator)
	if len(problems) > 0 {
		return nil, problems // the scenarios cannot be judged without them
	}
	b := builder{shared: shared}
	for i, scenario := range spec.Scenarios {
		b.written = append(b.written, written{json: scenario.Raw, origin: "spec.scenarios", item: i, converted: true})
	}
	for i, source := range spec.Sources {
		b.addSource(fmt.Sprintf("spec.sources[%d]", i), source, files[i])
	}
	content, err := b.build(validator)
	if err == nil && spec.Version != "" {
		if err := Unasked(content.Scenarios); err != nil {
			return nil, strict.Problems{{Place: "spec.version", Message: err.Error() + ", or leave the version out until then"}}
		}
	}
	return content, err
}

// FromDocuments builds content from a bare scenario file. Its error is always a strict.Problems.
func FromDocuments(name string, documents []strict.Document, validator Validator) (*Content, error) {
	b := builder{shared: &shared{}}
	b.addDocuments(name, documents)
	return b.build(validator)
}

// written is a scenario as the user wrote it, and where.
type written struct {
	json   []byte
	origin string
	// line is 0 for an item of a list, which item then numbers.
	line, item int
	// converted says that it came through YAML or the API server, which round numbers beyond 64 bits.
	converted bool
}

func (w written) place() string {
	if w.line > 0 {
		return fmt.Sprintf("%s:%d", w.origin, w.line)
	}
	return fmt.Sprintf("%s[%d]", w.origin, w.item)
}

type builder struct {
	shared  *shared
	written []written
	// expanded is the size of the sources' files as JSON.
	expanded int
	problems strict.Problems
}

// addDocuments takes each document as a scenario or a list of scenarios. It stops once they are too many.
func (b *builder) addDocuments(name string, documents []strict.Document) {
	b.written = slices.Grow(b.written, len(documents))
	for _, document := range documents {
		if jsontext.Value(document.JSON).Kind() != '[' {
			b.written = append(b.written, written{json: document.JSON, origin: name, line: document.Line, converted: document.FromYAML})
			continue
		}
		list := jsontext.NewDecoder(bytes.NewBuffer(document.JSON))
		_, _ = list.ReadToken() // a document is valid JSON
		for i := 0; len(b.written) <= MaxScenarios; i++ {
			item, err := list.ReadValue()
			if err != nil { // the end of the list
				break
			}
			end := int(list.InputOffset())
			b.written = append(b.written, written{json: document.JSON[end-len(item) : end], origin: name, item: i, converted: document.FromYAML})
		}
	}
}

func (b *builder) build(validator Validator) (*Content, error) {
	if len(b.written) > MaxScenarios {
		b.problems.Add("", "the dataset has too many scenarios, and the limit is %d; split it", MaxScenarios)
		return nil, b.problems
	}
	if b.expanded > maxExpandedBytes {
		b.problems.Add("spec.sources", "with their aliases, the files come to more than the limit of %d MiB as JSON; split the dataset", maxExpandedBytes>>20)
		return nil, b.problems
	}
	if size := b.shared.size * len(b.written); size > maxSharedBytes {
		b.problems.Add("spec", "tools, rubrics and defaults, copied into each of %d scenarios, come to %d MiB, and the limit is %d; split the dataset",
			len(b.written), size>>20, maxSharedBytes>>20)
		return nil, b.problems
	}
	entries := b.readAll(validator)
	firstUse := make(map[string]int, len(entries))
	for i, entry := range entries {
		if first, repeated := firstUse[entry.ID]; repeated && entry.ID != "" {
			b.problems.Add(b.written[i].place(), "the id %q is already used at %s; give each scenario its own", entry.ID, b.written[first].place())
		} else {
			firstUse[entry.ID] = i
		}
	}
	if len(b.problems) == 0 {
		b.problems = b.shared.misusedRubrics()
	}
	if len(entries) == 0 && len(b.problems) == 0 {
		b.problems.Add("", "the dataset has no scenario; add one")
	}
	if len(b.problems) > 0 {
		return nil, b.problems
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	return newContent(entries), nil
}

// readAll reads the scenarios on all cores, and reports their problems in the order of the input.
func (b *builder) readAll(validator Validator) []Entry {
	entries := make([]Entry, len(b.written))
	found := make([]strict.Problems, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for part := range found {
		group.Go(func() {
			// Nobody else can recover on this goroutine, and one dataset must not end the operator.
			defer func() {
				if cause := recover(); cause != nil {
					found[part].Add("", "evalatch failed on this dataset, which is a bug to report: %v", cause)
				}
			}()
			var kept slab
			for i := part * len(entries) / len(found); i < (part+1)*len(entries)/len(found); i++ {
				var problems strict.Problems
				if entries[i], problems = readScenario(b.written[i], b.shared, validator); problems == nil {
					entries[i].ID, entries[i].Body = kept.id(entries[i].ID), kept.body(entries[i].Body)
					continue
				}
				place := b.written[i].place()
				if id := entries[i].ID; id != "" {
					place += fmt.Sprintf(" (scenario %.80q)", id)
				}
				found[part].Include(place, problems)
			}
		})
	}
	group.Wait()
	b.problems = append(b.problems, slices.Concat(found...)...)
	return entries
}
