package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/diff"
)

// DiffBrevity is how many ids, renames, groups and warnings of a difference are shown, unless all are asked for.
const DiffBrevity = 20

// Diff words a difference in lines, with at most limit items in each list.
func Diff(found *diff.Report, limit int) (lines, warnings []string) {
	changed := 0
	for _, group := range found.Changed {
		changed += len(group.Scenarios)
	}
	lines = []string{fmt.Sprintf("%d added, %d removed, %d renamed, %d changed, %d unchanged",
		len(found.Added), len(found.Removed), len(found.Renamed), changed, found.Unchanged)}
	ids := func(all []string) string {
		return strings.Join(someOf(all, limit/4, "", func(id string) []string { return []string{id} }), ", ")
	}
	if len(found.Added) > 0 {
		lines = append(lines, "added    "+ids(found.Added))
	}
	if len(found.Removed) > 0 {
		lines = append(lines, "removed  "+ids(found.Removed))
	}
	lines = append(lines, someOf(found.Renamed, limit, " renames; --all lists them", func(rename diff.Rename) []string {
		return []string{fmt.Sprintf("renamed  %s to %s", rename.Old, rename.New)}
	})...)
	lines = append(lines, someOf(found.Changed, limit, " kinds of change; --all lists them", func(group diff.Group) []string {
		heading := "changed  " + ids(group.Scenarios)
		if len(group.Scenarios) > 1 {
			heading += "; in the first:"
		}
		return append([]string{heading}, someOf(group.Fields, limit, " fields", func(field diff.Field) []string {
			return []string{fmt.Sprintf("  %s: %s → %s%s", field.Path, cmp.Or(field.Old, "none"), cmp.Or(field.New, "none"), effectMarks[field.Effect])}
		})...)
	})...)
	return lines, someOf(found.Warnings, limit, " warnings; --all lists them", func(warning diff.Warning) []string {
		what := map[diff.Effect]string{
			diff.Removed: "removed", diff.Weakened: "weakened in " + warning.Path, diff.Changed: "changed in " + warning.Path + ", which may weaken it",
		}
		return []string{fmt.Sprintf("from production, and %s: %s", what[warning.Effect], ids(warning.Scenarios))}
	})
}

var effectMarks = map[diff.Effect]string{diff.Weakened: "  (weaker)"}

func someOf[T any](all []T, limit int, rest string, word func(T) []string) (lines []string) {
	for _, item := range all[:min(len(all), limit)] {
		for _, line := range word(item) {
			lines = append(lines, v1alpha1.Printable(line))
		}
	}
	if len(all) > limit {
		lines = append(lines, fmt.Sprintf("and %d more%s", len(all)-limit, rest))
	}
	return lines
}
