package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/diff"
)

const (
	defaultCheck = "defaults: {expect: {output: {equals: ok}}}"
	bareCases    = `{"id":"a","input":"hi","provenance":"production"}` + "\n" + `{"id":"b","input":"ho"}` + "\n"
)

func TestPushedAndFluxSourcesRunOnALaptop(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	must(t, os.MkdirAll(filepath.Join(p.dir, "repo", "cases"), 0o700))
	p.write("repo/cases/all.jsonl", bareCases)
	p.writeRun(agentSaying(t, rightAnswer))
	use := func(source string) {
		p.write("dataset.yaml", manifest("EvalDataset", "cases", "version: v1", defaultCheck, "sources:", source))
	}

	use("- flux: {kind: GitRepository, name: evals, path: ./cases}")
	p.run().isRefused("spec.sources[0]", "--source evals=FOLDER")
	p.run("--source", "evals=repo/cases").isRefused("has no cases", "the root of the source")
	p.evalatch("validate", "-f", ".", "--source", "gitrepository/evals=repo").exits(0)

	p.evalatch("dataset", "push", "repo/cases").isRefused("all.jsonl:1", "nothing was pushed", "--dataset")
	entry := p.evalatch("dataset", "push", "repo/cases", "--dataset", "dataset.yaml").exits(0).stdout.String()
	fromFlux := p.run("--source", "evals=repo").exits(0).status()

	p.stdin = "\ufeff- {input: ho, id: b}\r\n- {id: a, provenance: production, input: hi}\r\n"
	if again := p.evalatch("dataset", "push", "-", "--dataset", "dataset.yaml").exits(0).stdout.String(); again != entry {
		t.Errorf("the same scenarios gave %s and %s", entry, again)
	}
	use(entry)
	if pushed := p.run().exits(0).status(); pushed.Dataset.Digest != fromFlux.Dataset.Digest || pushed.Trials.Passed != 6 {
		t.Errorf("the two routes gave %+v and %+v", pushed, fromFlux)
	}
	p.evalatch("validate", "-f", ".", "--store", "other.db").isRefused("is not in the store", "evalatch dataset push")
	p.evalatch("dataset", "push", "repo/cases", "--dataset", "dataset.yaml", "--store", "other.db").exits(0)
	contains(t, p.evalatch("dataset", "export", "-f", "dataset.yaml", "--store", "other.db").exits(0).stdout.String(), `"input":"ho"`)
	use("- {configMap: {name: a}, " + strings.TrimSpace(entry[2:]) + "}")
	p.run().isRefused("exactly one of configMap, flux and pushed")
	use("- flux: {kind: Bucket, name: evals, path: ../cases}")
	p.run().isRefused("must not go up")
}

func TestDiffBetweenAFrozenVersionAndFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var all []string
	for i := range 500 {
		all = append(all, fmt.Sprintf(`{id: s%03d, input: q%[1]d, provenance: production}`, i))
	}
	write := func(limit int, scenarios []string) {
		p.write("dataset.yaml", manifest("EvalDataset", "cases", "version: v1", fmt.Sprintf("defaults: {expect: {limits: {toolCalls: %d}}}", limit),
			"scenarios: ["+strings.Join(scenarios, ", ")+"]"))
	}
	write(5, all)
	p.writeRun(agentSaying(t, rightAnswer), "trials: 1", "select: {ids: [s000]}")
	p.run().exits(0)
	compare := func(flags ...string) *process {
		return p.evalatch(append([]string{"dataset", "diff", "cases@v1", "dataset.yaml"}, flags...)...)
	}
	contains(t, compare("--strict").exits(0).stdout.String(), "0 changed, 500 unchanged")
	write(4, all)
	contains(t, compare("--strict").exits(0).stdout.String(), "500 changed", "expect.limits.toolCalls: 5 → 4")

	write(9, all[1:])
	compare("--strict").exits(1)
	loosened := compare().exits(0)
	contains(t, loosened.stderr.String(), "from production, and removed: s000", "weakened in expect.limits.toolCalls: s001, s002", "and 494 more")
	if lines := strings.Count(loosened.stdout.String()+loosened.stderr.String(), "\n"); lines > 6 {
		t.Errorf("one default took %d lines", lines)
	}
	var report diff.Report
	must(t, json.Unmarshal([]byte(compare("-o", "json").exits(0).stdout.String()), &report))
	if len(report.Warnings) != 2 || len(report.Warnings[1].Scenarios) != 499 {
		t.Errorf("the warnings are %+v", report.Warnings)
	}
	p.evalatch("dataset", "diff", "cases@v9", "dataset.yaml").isRefused(`version "v9"`, "not in the store")
	p.evalatch("dataset", "diff", "run.yaml", "dataset.yaml").isRefused("holds no dataset")
}
