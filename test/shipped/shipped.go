// Package shipped holds the alerts, the dashboard and the manual to the metrics that a process serves.
package shipped

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// namesIn lists the checker's metrics, or else the operator's. A histogram's series go by its name.
func namesIn(text string, ofChecker bool) (names []string) {
	for _, name := range regexp.MustCompile(`evalatch_\w+`).FindAllString(text, -1) {
		if strings.HasPrefix(name, "evalatch_checker_") == ofChecker {
			names = append(names, regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// NameOnly fails if they name a metric that the page lacks, or if the reference leaves one out, as when hack/docs/objects.yaml gives it no series. It is for a package under internal.
func NameOnly(t *testing.T, page string, ofChecker bool) {
	t.Helper()
	served := namesIn(page, ofChecker)
	for path, namesAll := range map[string]bool{
		"config/prometheus/rules.yaml": false, "config/prometheus/rules_test.yaml": false, "config/prometheus/dashboard.json": false,
		"docs/reference/metrics.md": true,
	} {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		named := namesIn(string(text), ofChecker)
		want := slices.DeleteFunc(slices.Clone(served), func(name string) bool { return !namesAll && !slices.Contains(named, name) })
		if diff := cmp.Diff(want, named); diff != "" || len(named) == 0 {
			t.Errorf("%s (-served +named):\n%s", path, diff)
		}
	}
}
