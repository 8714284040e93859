package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// maxCompared bounds the search for a near miss, which compares names pair by pair.
const maxCompared = 1000

// vocabulary holds the events that a dataset declares or shows. Faults are made of these, since
// one made of a check's own words would break it however they were spelt.
type vocabulary struct {
	// declared says that some tools are.
	declared bool
	forms    map[eventName]form
	// names are sorted.
	names map[trace.Kind][]string
}

type eventName struct {
	kind trace.Kind
	name string
}

// form is what the references and the declarations show of an event.
type form struct{ args, result *shape }

func (v *vocabulary) add(name eventName, more form) {
	old := v.forms[name]
	v.forms[name] = form{old.args.with(more.args), old.result.with(more.result)}
}

func vocabularyOf(ctx context.Context, entries []dataset.Entry, cores int) (*vocabulary, error) {
	parts, err := inParts(ctx, entries, cores, func() *reader {
		return &reader{vocabulary{forms: map[eventName]form{}}, map[string]*shape{}, map[string]bool{}, map[eventName]bool{}}
	}, (*reader).read)
	if err != nil {
		return nil, err
	}
	known := &vocabulary{
		forms: map[eventName]form{{trace.Approval, v1alpha1.ApprovalGranted}: {}, {trace.Approval, v1alpha1.ApprovalDenied}: {}},
		names: map[trace.Kind][]string{},
	}
	for _, part := range parts {
		known.declared = known.declared || len(part.schemas) > 0
		for name, shown := range part.forms {
			known.add(name, shown)
		}
	}
	for _, part := range parts { // after the references, whose samples are real
		for name, schema := range part.schemas {
			known.add(eventName{trace.Tool, name}, form{args: schema})
		}
		for name := range part.inCounterexamples {
			if name.kind != trace.Tool || !known.declared { // whoever misspelt a check may have copied it
				known.add(name, form{})
			}
		}
	}
	for name := range known.forms {
		known.names[name.kind] = append(known.names[name.kind], name.name)
	}
	for _, names := range known.names {
		slices.Sort(names)
	}
	return known, nil
}

// reader goes through a stretch of scenarios.
type reader struct {
	vocabulary
	schemas map[string]*shape
	// declarations that every scenario repeats are read once.
	declarations      map[string]bool
	inCounterexamples map[eventName]bool
}

func (r *reader) read(entry dataset.Entry) {
	type example struct {
		Events []struct {
			trace.Names
			Args   jsontext.Value `json:"args"`
			Result jsontext.Value `json:"result"`
		} `json:"events"`
	}
	var scenario struct {
		Tools []struct {
			Name        string         `json:"name"`
			InputSchema jsontext.Value `json:"inputSchema"`
		} `json:"tools"`
		Reference       example   `json:"reference"`
		Counterexamples []example `json:"counterexamples"`
	}
	_ = json.Unmarshal(entry.Body, &scenario) // it has been validated
	for _, tool := range scenario.Tools {
		if declaration := tool.Name + " " + string(tool.InputSchema); !r.declarations[declaration] {
			r.declarations[declaration], r.schemas[tool.Name] = true, r.schemas[tool.Name].with(shapeOfSchema(parsed(tool.InputSchema)))
		}
	}
	for _, event := range scenario.Reference.Events {
		if kind, name, err := event.One(); err == nil {
			r.add(eventName{kind, name}, form{shapeOf(argumentsIn(event.Args)), shapeOf(parsed(event.Result))})
		}
	}
	for _, counterexample := range scenario.Counterexamples {
		for _, event := range counterexample.Events {
			if kind, name, err := event.One(); err == nil {
				r.inCounterexamples[eventName{kind, name}] = true
			}
		}
	}
}

// parsed is nil for anything but JSON.
func parsed(raw []byte) (value any) {
	if len(raw) > 0 {
		value, _ = jsonvalue.Parse(raw)
	}
	return value
}

// argumentsIn reads them as checks do, and is nil if there are none.
func argumentsIn(raw []byte) any {
	if len(raw) > 0 {
		event := trace.Event{Args: *trace.ValueOf(raw)}
		if args, err := event.Arguments(); err == nil {
			return args
		}
	}
	return nil
}

// fitting gives the known names that fit the pattern.
func (v *vocabulary) fitting(kind trace.Kind, pattern string) (names []string) {
	if !strings.Contains(pattern, "*") {
		if _, found := v.forms[eventName{kind, pattern}]; found {
			return []string{pattern}
		}
		return nil
	}
	for _, name := range v.names[kind] {
		if wildcard.Match(pattern, name) {
			names = append(names, name)
		}
	}
	if names == nil && strings.Trim(pattern, "*") == "" {
		return []string{strange}
	}
	return names
}

func (v *vocabulary) hasTool(pattern string) bool { return v.fitting(trace.Tool, pattern) != nil }

// meant is the known name that another may be a slip for.
func (v *vocabulary) meant(kind trace.Kind, name string) (string, bool) {
	return strict.Closest(name, v.names[kind][:min(len(v.names[kind]), maxCompared)])
}

// doubts says whether there is reason to think that the agent has no such tool.
func (v *vocabulary) doubts(pattern string) bool {
	if found := v.hasTool(pattern); found || v.declared {
		return !found
	}
	_, near := v.meant(trace.Tool, pattern)
	return near
}

// sample is an event as the references have it.
func (v *vocabulary) sample(kind trace.Kind, name string) (trace.Event, form) {
	event, shown := newEvent(kind, name), v.forms[eventName{kind, name}]
	if shown.args != nil && shown.args.sample != nil {
		event.Args = valueOf(shown.args.sample)
	}
	if shown.result != nil {
		event.Result = valueOf(shown.result.sample)
	}
	return event, shown
}
