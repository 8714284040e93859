package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// parts are the page's sections. Each has the objects that can be reached from its roots and that no earlier one has.
var parts = []struct {
	heading, about string
	roots          []string
}{
	{"EvalDataset", "A versioned set of scenarios: see [Datasets](../datasets.md).", []string{"EvalDatasetSpec", "EvalDatasetStatus"}},
	{"Scenarios", "The API server keeps these as written, and `evalatch validate` and the operator read them strictly. " +
		"See [Datasets](../datasets.md), [Checks](../checks.md), [Mock tools](../mocks.md) and [Judges](../judges.md).", []string{"Scenario", "Tool", "Rubric"}},
	{"EvalRun", "One evaluation of one agent on one dataset: see [Runs](../runs.md).", []string{"EvalRunSpec", "EvalRunStatus"}},
	{"ReleaseGate", "Holds a release until a run clears it: see [Gates](../gates.md).", []string{"ReleaseGateSpec", "ReleaseGateStatus"}},
	{"ReleaseDecision", "A person's act on a gate: see [Decisions](../decisions.md).", []string{"ReleaseDecisionSpec", "ReleaseDecisionStatus"}},
}

func writeAPI(p *page) error {
	declared, err := readDeclarations("api/v1alpha1")
	if err != nil {
		return err
	}
	p.paragraph("# API reference")
	p.paragraph("Every field of `%s`. All four kinds are namespaced, and `kubectl get evalatch` lists them together.", v1alpha1.GroupVersion)
	w := apiWriter{page: p, declared: declared, placed: map[string]bool{}}
	var index [][]string
	for _, part := range parts {
		var links []string
		for _, root := range part.roots {
			w.placed[root] = true
			links = append(links, linkTo(root, root))
		}
		index = append(index, []string{linkTo(part.heading, part.heading), strings.Join(links, ", ")})
	}
	p.table([]string{"Part", "Starts at"}, index)

	for _, part := range parts {
		p.paragraph("## %s\n\n%s", part.heading, part.about)
		for _, root := range part.roots {
			err = errors.Join(err, w.object(root))
		}
	}
	return errors.Join(err, w.formats())
}

type apiWriter struct {
	*page
	declared declarations
	placed   map[string]bool
}

// object writes one, and after it those that it is the first to refer to.
func (w apiWriter) object(name string) error {
	o, err := w.declared.object(name)
	if err != nil {
		return err
	}
	w.paragraph("### %s\n\n%s", name, plain(o.text))
	var rows [][]string
	var referred []string
	for _, f := range o.fields {
		initial := code(f.initial)
		if f.required {
			initial = "required"
		}
		rows = append(rows, []string{code(f.name), f.kind, initial, f.limits(), plain(f.text)})
		referred = append(referred, f.refers...)
	}
	w.table([]string{"Field", "Type", "Default", "Bounds", "Description"}, rows)
	if rules := slices.Concat(o.bounds, o.rules); len(rules) > 0 {
		w.paragraph("Its rules, in the words of their refusals:\n\n- %s", strings.Join(rules, "\n- "))
	}
	for _, next := range referred {
		if !w.placed[next] {
			w.placed[next] = true
			err = errors.Join(err, w.object(next))
		}
	}
	return err
}

func (w apiWriter) formats() error {
	var rows [][]string
	for _, name := range formats {
		c, err := readComment(w.declared[name].doc)
		if err != nil {
			return err
		}
		rows = append(rows, []string{name, c.limits(), plain(c.text)})
	}
	w.paragraph("## Formats\n\nThese are strings.")
	w.table([]string{"Format", "Bounds", "Description"}, rows)
	return nil
}

func (c comment) limits() string { return strings.Join(slices.Concat(c.bounds, c.rules), "; ") }
