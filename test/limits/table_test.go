//go:build linux

package limits_test

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// sourceOf finds the first group of a pattern in a package's source.
func sourceOf(t *testing.T, folder, pattern string) string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(root, folder, "*.go"))
	must(t, err)
	for _, name := range names {
		source, err := os.ReadFile(name)
		must(t, err)
		if found := regexp.MustCompile(pattern).FindSubmatch(source); found != nil && !strings.HasSuffix(name, "_test.go") {
			return string(found[1])
		}
	}
	t.Fatalf("%s has nothing like %s", folder, pattern)
	return ""
}

// constantOf reads the source, so that a limit need not be exported for the sake of a test.
func constantOf(t *testing.T, folder, name string) int {
	t.Helper()
	expression := regexp.MustCompile(`\b[A-Za-z]\w*`).ReplaceAllStringFunc(sourceOf(t, folder, `(?m)^(?:const |\t)`+name+` += (.+)$`), func(other string) string {
		return strconv.Itoa(constantOf(t, folder, other))
	})
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
	must(t, err)
	value, _ := constant.Int64Val(result.Value)
	return int(value)
}

// maximumOf reads the marker from which the CRDs and the command line both get a field's limit.
func maximumOf(t *testing.T, field string) int {
	t.Helper()
	value, err := strconv.Atoi(sourceOf(t, "api/v1alpha1", `Maximum=(\d+)\n\t`+field+` int32`))
	must(t, err)
	return value
}

func TestTheManualStatesTheLimitsOfTheCode(t *testing.T) {
	in := func(pkg, name string) int { return constantOf(t, "internal/"+pkg, name) }
	api := func(name string) int { return constantOf(t, "api/v1alpha1", name) }
	limits := map[string]int{
		"A reply": in("target", "MaxReplyBytes"), "A streamed reply": in("target", "maxStreamBytes"), "Events in a trace": in("trace", "MaxEvents"),
		"Nesting": in("jsonvalue", "MaxDepth"), "List items": in("jsonvalue", "MaxItems"), "What a judge is shown": in("judge", "MaxDataBytes"),
		"A request to a mock": in("mock", "maxBody"), "Mock calls in a trial": in("mock", "maxCalls"),
		"A scenario": in("dataset", "MaxScenarioBytes"), "Scenarios in a dataset": in("dataset", "MaxScenarios"),
		"A dataset's source files": in("dataset", "MaxSourceBytes"), "Those files as JSON": in("dataset", "maxExpandedBytes"),
		"A file of `-f`": in("manifest", "maxFileBytes"), "YAML aliases": in("strict", "MaxAliasBytes"),
		"A Flux artifact": in("artifact", "maxDownloadBytes"), "A Flux artifact, expanded": in("artifact", "maxExpandedBytes"),
		"An xlsx file, unpacked": in("sheet", "maxUnpackedBytes"), "Cells in a sheet": in("sheet", "maxCells"),
		"An OTLP export, decompressed": in("otlp", "maxBatchBytes"), "Spans of a trial": in("otlp", "maxSpans"),
		"CEL cost": in("formula", "MaxCost"), "A value that CEL makes": in("formula", "MaxValueBytes"), "Values that CEL reads": in("formula", "MaxReads"),
		"JSON Schema steps": in("localschema", "MaxSteps"),
		"`trials`, or k":    maximumOf(t, "Trials"), "`shards`": maximumOf(t, "Shards"), "`concurrency`": maximumOf(t, "Concurrency"),
		"`rateLimit.requests`": maximumOf(t, "Requests"),
		"Calls about a gate":   in("server", "GateRate"), "Calls with an unknown token": in("server", "StrangerRate"),
		"Calls of an account": in("server", "AccountRate"), "Calls of a shard": in("server", "ShardRate"),
		"A status": api("MaxStatusBytes"), "A gate's candidate": api("MaxCandidateBytes"),
		"Its containers": api("MaxCandidateImages"), "Its ConfigMaps": api("MaxCandidateConfigMaps"),
	}
	page, err := os.ReadFile(filepath.Join(root, "docs/limits.md"))
	must(t, err)
	shifts := map[string]int{" KiB": 10, " MiB": 20, " GiB": 30}
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]+) \| ([\d,]+)( [KMG]iB)?`).FindAllStringSubmatch(string(page), -1) {
		if want := limits[row[1]]; strings.ReplaceAll(row[2], ",", "") != fmt.Sprint(want>>shifts[row[3]]) || want%(1<<shifts[row[3]]) != 0 {
			t.Errorf("%s: the manual says %s%s, and the code %d", row[1], row[2], row[3], want)
		}
		delete(limits, row[1])
	}
	for name := range limits {
		t.Errorf("the manual lacks %s", name)
	}
}
