package dataset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Selected is the part of a dataset that a run holds.
type Selected struct {
	// Scenarios are sorted by id.
	Scenarios []Entry
	// UnknownIDs and UnknownTags were asked for and are not in the dataset.
	UnknownIDs, UnknownTags []string
	// MatchedNothing is true if the selection by itself picks no scenario.
	MatchedNothing bool
}

// Select applies a selection, which may be nil. With keepHighRisk, as for a gate,
// every high-risk scenario is added to it and those that explore are left out.
func (c *Content) Select(selection *v1alpha1.Selection, keepHighRisk bool) Selected {
	leftOut := func(entry Entry) bool { return keepHighRisk && entry.Explores }
	if selection == nil {
		if !slices.ContainsFunc(c.Scenarios, leftOut) {
			return Selected{Scenarios: c.Scenarios}
		}
		selection = &v1alpha1.Selection{}
	}
	var selected Selected
	ids, tagsSeen := map[string]bool{}, map[string]bool{}
	for _, id := range selection.IDs {
		ids[id] = true
		if _, found := c.Find(id); !found {
			selected.UnknownIDs = append(selected.UnknownIDs, id)
		}
	}

	var matched []int
	for i, entry := range c.Scenarios {
		tagged := len(selection.Tags) == 0
		for _, tag := range entry.Tags {
			if slices.Contains(selection.Tags, tag) {
				tagged, tagsSeen[tag] = true, true
			}
		}
		if tagged && !leftOut(entry) && admits(selection.Risks, entry.Risk) && admits(selection.Tiers, entry.Tier) && (len(ids) == 0 || ids[entry.ID]) {
			matched = append(matched, i)
		}
	}
	for _, tag := range selection.Tags {
		if !tagsSeen[tag] {
			selected.UnknownTags = append(selected.UnknownTags, tag)
		}
	}
	selected.MatchedNothing = len(matched) == 0

	keep := make([]bool, len(c.Scenarios))
	for _, i := range c.sample(matched, selection.Sample) {
		keep[i] = true
	}
	for i, entry := range c.Scenarios {
		if keep[i] || (keepHighRisk && entry.Risk == v1alpha1.RiskHigh) {
			selected.Scenarios = append(selected.Scenarios, entry)
		}
	}
	return selected
}

func admits[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

// sample ranks scenarios by a hash of the seed and their id, so adding one scenario displaces at most one other.
func (c *Content) sample(indexes []int, sample *v1alpha1.Sample) []int {
	if sample == nil || int(sample.Size) >= len(indexes) {
		return indexes
	}
	ranks := make([][sha256.Size]byte, len(c.Scenarios))
	for _, i := range indexes {
		ranks[i] = sha256.Sum256(fmt.Appendf(nil, "%d\n%s", sample.Seed, c.Scenarios[i].ID))
	}
	slices.SortFunc(indexes, func(a, b int) int { return bytes.Compare(ranks[a][:], ranks[b][:]) })
	return indexes[:sample.Size]
}
