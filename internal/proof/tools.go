package proof

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// strangers are the names in checks that fit no known tool.
type strangers map[string]stranger

type stranger struct {
	// scenario and field are those of its first use.
	scenario, field string
	uses            int
}

func (s strangers) note(scenario *v1alpha1.Scenario, known *vocabulary) {
	use := func(field, name string) {
		if name != "" && !known.hasTool(name) {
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
func (s strangers) report(known *vocabulary, found findings) {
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
func (s strangers) meant(name string, names []string, known *vocabulary) string {
	if meant, near := known.meant(trace.Tool, name); near || known.declared {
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
