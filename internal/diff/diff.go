// Package diff says what changed between two versions of a dataset, and whether a scenario from production lost any of its force.
// It does no I/O.
package diff

import (
	"bytes"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
)

const production v1alpha1.Provenance = "production"

// Effect is what a change does to a scenario's power to catch a fault.
type Effect string

// The effects.
const (
	// Harmless: whatever failed before still fails, and matters as much.
	Harmless Effect = "harmless"
	// Changed: it cannot be told.
	Changed  Effect = "changed"
	Weakened Effect = "weakened"
	// Removed is said of a whole scenario.
	Removed Effect = "removed"
)

// Field is a change to one field or check.
type Field struct {
	Path   string `json:"path"`
	Effect Effect `json:"effect"`
	// Old and New are JSON, cut to a line. Of a list they hold the items that went and that came. Each is empty if there is none.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// Group is the scenarios in which the same fields changed to the same effect, as all do when a default changes.
type Group struct {
	// Scenarios are the new ids, and Fields have the values of the first.
	Scenarios []string `json:"scenarios"`
	Fields    []Field  `json:"fields"`
}

// Rename is a scenario that asks and checks the same under another id.
type Rename struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// Warning is one way in which scenarios from production were removed, weakened or perhaps weakened.
type Warning struct {
	Effect Effect `json:"effect"`
	// Path is empty if they were removed.
	Path string `json:"path,omitempty"`
	// Scenarios are the old ids.
	Scenarios []string `json:"scenarios"`
}

// Report is the difference. A scenario that was renamed and relabelled is in both Renamed and Changed.
type Report struct {
	Unchanged int       `json:"unchanged"`
	Added     []string  `json:"added"`
	Removed   []string  `json:"removed"`
	Renamed   []Rename  `json:"renamed"`
	Changed   []Group   `json:"changed"`
	Warnings  []Warning `json:"warnings"`
}

type comparison struct {
	Report
	compiler *check.Compiler
	// groups and warnings give the place of each in the report.
	groups, warnings map[string]int
}

// Compare takes the compiler that tries the old counterexamples on the new checks.
func Compare(before, after *dataset.Content, compiler *check.Compiler) *Report {
	c := &comparison{
		Report:   Report{Added: []string{}, Removed: []string{}, Renamed: []Rename{}, Changed: []Group{}, Warnings: []Warning{}},
		compiler: compiler, groups: map[string]int{}, warnings: map[string]int{},
	}
	var gone, come []dataset.Entry
	for _, old := range before.Scenarios {
		switch kept, found := after.Find(old.ID); {
		case !found:
			gone = append(gone, old)
		case bytes.Equal(old.Body, kept.Body):
			c.Unchanged++
		default:
			c.pair(old, kept)
		}
	}
	for _, entry := range after.Scenarios {
		if _, found := before.Find(entry.ID); !found {
			come = append(come, entry)
		}
	}
	// Among scenarios of the same content, those whose labels agree too belong together.
	gone, come = c.rename(gone, come, allButID)
	gone, come = c.rename(gone, come, dataset.Entry.ContentDigest)
	for _, entry := range come {
		c.Added = append(c.Added, entry.ID)
	}
	for _, entry := range gone {
		if c.Removed = append(c.Removed, entry.ID); entry.Scenario().Provenance == production {
			c.warn(entry.ID, Removed, "")
		}
	}
	slices.SortFunc(c.Renamed, func(a, b Rename) int { return strings.Compare(a.Old, b.Old) })
	gravest := []Effect{Removed, Weakened, Changed}
	slices.SortStableFunc(c.Warnings, func(a, b Warning) int { return slices.Index(gravest, a.Effect) - slices.Index(gravest, b.Effect) })
	return &c.Report
}

func allButID(entry dataset.Entry) v1alpha1.Digest {
	fields := membersOf(entry.Body)
	delete(fields, "id")
	return v1alpha1.DigestOf("", encode(fields))
}

// rename pairs the entries that have the same key, and returns the others.
func (c *comparison) rename(gone, come []dataset.Entry, key func(dataset.Entry) v1alpha1.Digest) (stillGone, stillNew []dataset.Entry) {
	if len(gone) == 0 || len(come) == 0 {
		return gone, come
	}
	free, taken := map[v1alpha1.Digest][]dataset.Entry{}, map[string]bool{}
	for _, entry := range come {
		digest := key(entry)
		free[digest] = append(free[digest], entry)
	}
	for _, old := range gone {
		digest := key(old)
		if len(free[digest]) == 0 {
			stillGone = append(stillGone, old)
			continue
		}
		renamed := free[digest][0]
		free[digest], taken[renamed.ID] = free[digest][1:], true
		c.Renamed = append(c.Renamed, Rename{old.ID, renamed.ID})
		c.pair(old, renamed)
	}
	return stillGone, slices.DeleteFunc(come, func(entry dataset.Entry) bool { return taken[entry.ID] })
}

func (c *comparison) pair(before, after dataset.Entry) {
	fields, fromProduction := c.fields(before, after)
	if len(fields) == 0 {
		return
	}
	var signature strings.Builder
	for _, field := range fields {
		signature.WriteString(field.Path + "\n" + string(field.Effect) + "\n")
		if fromProduction && field.Effect != Harmless {
			c.warn(before.ID, field.Effect, field.Path)
		}
	}
	group := itemFor(c.groups, signature.String(), &c.Changed, Group{Fields: fields})
	group.Scenarios = append(group.Scenarios, after.ID)
}

func (c *comparison) warn(id string, effect Effect, path string) {
	warning := itemFor(c.warnings, string(effect)+" "+path, &c.Warnings, Warning{Effect: effect, Path: path})
	warning.Scenarios = append(warning.Scenarios, id)
}

// itemFor finds the item of a key, which is first if the key is new.
func itemFor[T any](places map[string]int, key string, list *[]T, first T) *T {
	if _, known := places[key]; !known {
		places[key], *list = len(*list), append(*list, first)
	}
	return &(*list)[places[key]]
}
