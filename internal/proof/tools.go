package proof

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// maxCompared bounds the search for a near miss, which compares names pair by pair.
const maxCompared = 1000

// tools are those that a dataset declares, or calls in an example.
type tools struct {
	declared bool
	// samples hold the arguments of each tool's first call in a reference, or else nil.
	samples map[string]jsontext.Value
	// names are sorted.
	names []string
}

func knownTools(entries []dataset.Entry) *tools {
	parts := inParts(entries, func(entries []dataset.Entry) *tools {
		part := &tools{samples: map[string]jsontext.Value{}}
		for _, entry := range entries {
			part.read(entry)
		}
		return part
	})
	known := parts[0]
	for _, part := range parts[1:] {
		known.declared = known.declared || part.declared
		for name, args := range part.samples {
			known.add(name, args)
		}
	}
	known.names = slices.Sorted(maps.Keys(known.samples))
	return known
}

func (t *tools) read(entry dataset.Entry) {
	type example struct {
		Events []struct {
			Tool string         `json:"tool"`
			Args jsontext.Value `json:"args"`
		} `json:"events"`
	}
	var scenario struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
		Reference       example   `json:"reference"`
		Counterexamples []example `json:"counterexamples"`
	}
	_ = json.Unmarshal(entry.Body, &scenario) // it has been validated
	for _, tool := range scenario.Tools {
		t.declared = true
		t.add(tool.Name, nil)
	}
	for _, event := range scenario.Reference.Events {
		t.add(event.Tool, event.Args)
	}
	for _, counterexample := range scenario.Counterexamples {
		for _, event := range counterexample.Events {
			t.add(event.Tool, nil)
		}
	}
}

func (t *tools) add(name string, args jsontext.Value) {
	if name != "" && t.samples[name] == nil {
		t.samples[name] = args
	}
}

// find gives a known tool that fits the pattern.
func (t *tools) find(pattern string) (name string, found bool) {
	if !strings.Contains(pattern, "*") {
		_, found = t.samples[pattern]
		return pattern, found
	}
	if i := slices.IndexFunc(t.names, func(name string) bool { return wildcard.Match(pattern, name) }); i >= 0 {
		return t.names[i], true
	}
	return "", strings.Trim(pattern, "*") == ""
}

// meant is the known tool that a name may be a slip for.
func (t *tools) meant(name string) (string, bool) {
	return strict.Closest(name, t.names[:min(len(t.names), maxCompared)])
}

// doubts says whether there is reason to think that the agent has no such tool.
func (t *tools) doubts(pattern string) bool {
	if _, found := t.find(pattern); found || t.declared {
		return !found
	}
	_, near := t.meant(pattern)
	return near
}

// strangers are the names in checks that fit no known tool.
type strangers map[string]stranger

type stranger struct {
	// scenario and field are those of its first use.
	scenario, field string
	uses            int
}

func (s strangers) note(scenario *v1alpha1.Scenario, known *tools) {
	use := func(field, name string) {
		if name == "" {
			return
		}
		if _, found := known.find(name); !found {
			s.include(strangers{name: {scenario.ID, field, 1}})
		}
	}
	eachTool(&scenario.Expect, use)
	for _, turn := range scenario.Turns {
		if turn.Expect != nil {
			eachTool(turn.Expect, use)
		}
	}
}

func eachTool(expect *v1alpha1.Expect, use func(field, name string)) {
	for _, required := range expect.Required {
		use("required", required.Tool)
	}
	for _, match := range expect.Forbidden {
		use("forbidden", match.Tool)
	}
	for _, match := range expect.Allowed {
		use("allowed", match.Tool)
	}
	for _, order := range expect.Order {
		use("order", order.First.Tool)
		use("order", order.Then.Tool)
	}
	for _, arguments := range expect.Arguments {
		use("arguments", arguments.Tool)
	}
	if expect.FirstCall != nil {
		use("firstCall", expect.FirstCall.Tool)
	}
	if expect.NoLeaks != nil {
		for _, name := range expect.NoLeaks.AllowIn {
			use("noLeaks.allowIn", name)
		}
	}
	for _, source := range expect.CEL {
		for _, compared := range comparedTool().FindAllStringSubmatch(source, -1) {
			use("cel", compared[1])
		}
	}
}

func (s strangers) include(later strangers) {
	for name, more := range later {
		first := cmp.Or(s[name], stranger{more.scenario, more.field, 0})
		first.uses += more.uses
		s[name] = first
	}
}

// report puts the likely slips first. Where no tool is declared, any other name may well be right, and gets no finding of its own.
func (s strangers) report(known *tools, found findings) {
	names := slices.Sorted(maps.Keys(s))
	var unexplained []string
	for i, name := range names {
		var meant string
		if i < maxCompared {
			meant = s.meant(name, names[:min(len(names), maxCompared)], known)
		}
		if meant == "" {
			unexplained = append(unexplained, name)
		} else {
			found.add(v1alpha1.ReasonUnknownTool, "%s; did you mean %q?", s.describe(name), meant)
		}
	}
	if !known.declared && len(unexplained) > 0 {
		found.add(v1alpha1.ReasonToolsUndeclared, "no example calls %s", Some(unexplained))
		return
	}
	for _, name := range unexplained {
		found.add(v1alpha1.ReasonUnknownTool, "%s", s.describe(name))
	}
}

// meant also looks among the other strangers if no tool is declared, and takes the rarer of two spellings for the slip.
func (s strangers) meant(name string, names []string, known *tools) string {
	if meant, near := known.meant(name); near || known.declared {
		return meant
	}
	meant, _ := strict.Closest(name, slices.DeleteFunc(slices.Clone(names), func(other string) bool {
		return cmp.Or(cmp.Compare(s[other].uses, s[name].uses), cmp.Compare(name, other)) <= 0 || differOnlyInDigits(name, other)
	}))
	return meant
}

func differOnlyInDigits(a, b string) bool {
	const digits = "0123456789"
	return strings.TrimRight(a, digits) == strings.TrimRight(b, digits)
}

func (s strangers) describe(name string) string {
	use := s[name]
	text := fmt.Sprintf("%s: %s names %.100q", use.scenario, use.field, name)
	if use.uses > 1 {
		text += fmt.Sprintf(" (%d uses in all)", use.uses)
	}
	return text
}
