package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestBadManifestsNameThePlaceAndTheFix(t *testing.T) {
	t.Parallel()
	const (
		good  = "- {id: refund, input: hi, expect: {forbidden: [{tool: rm}]}}"
		place = `cases.yaml:1 (EvalDataset cases): spec.scenarios[0] (scenario "refund"): `
	)
	expect := func(checks string) []string { return []string{"- {id: refund, input: hi, expect: {" + checks + "}}"} }
	for name, test := range map[string]struct{ scenarios, settings, want []string }{
		"an unknown field in a scenario": {
			scenarios: expect("output: {contains: a}, forbiden: [{tool: rm}]"),
			want:      []string{place + `expect.forbiden: unknown field; did you mean "forbidden"?`},
		},
		"an unknown field in a run": {
			scenarios: []string{good}, settings: []string{"policy: {minPassrate: 1}"},
			want: []string{`run.yaml:1 (EvalRun nightly): spec.policy.minPassrate: unknown field; did you mean "minPassRate"?`},
		},
		"a repeated id": {
			scenarios: []string{good, good},
			want:      []string{`cases.yaml:1 (EvalDataset cases): spec.scenarios[1]: the id "refund" is already used at spec.scenarios[0]; give each`},
		},
		"bad CEL": {
			scenarios: expect("forbidden: [{tool: rm, where: arg.force}]"),
			want:      []string{place + "expect.forbidden[0].where: invalid CEL at column 1", "write a condition over args, result and error"},
		},
		"a bad regular expression": {
			scenarios: expect("output: {matches: ['(?!sorry)']}"),
			want:      []string{place + "expect.output.matches[0]: ", "RE2 syntax"},
		},
		"a bad schema": {
			scenarios: expect("arguments: [{tool: rm, schema: {type: objet}}]"),
			want:      []string{place + "expect.arguments[0].schema: is not a valid JSON Schema: schema.type", "'object'"},
		},
		"faults in two files at once": {
			scenarios: expect(""), settings: []string{"trials: 0"},
			want: []string{place + "expect: checks nothing", "run.yaml:1 (EvalRun nightly): spec.trials: must be from 1 to 100, not 0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write("cases.yaml", manifest("EvalDataset", "cases", append([]string{"scenarios:"}, test.scenarios...)...))
			p.writeRun(uncalledAgent(t), test.settings...)
			p.evalatch("validate", "-f", ".").isRefused(test.want...)
			p.run().isRefused(test.want...)
		})
	}
}

func TestAFrozenVersionKeepsItsContent(t *testing.T) {
	t.Parallel()
	p, url := newProject(t), agentSaying(t, rightAnswer)
	writeDataset := func(version, answer string) {
		p.write("cases.yaml", manifest("EvalDataset", "cases", "version: "+version, "scenarios: [{id: a, input: hi, expect: {output: {equals: "+answer+"}}}]"))
	}
	writeDataset("v1", "ok")
	p.writeRun(url)
	first := p.run().exits(exitPassed).status().Dataset

	writeDataset("v1", "other")
	want := []string{"cases.yaml:1 (EvalDataset cases): spec.version: v1 is frozen", "name a new version"}
	p.evalatch("validate", "-f", ".").isRefused(want...)
	p.run().isRefused(want...)

	writeDataset("v2", "other")
	p.run().exits(exitFailed)

	writeRunOf := func(version string) {
		p.write("run.yaml", manifest("EvalRun", "nightly", "dataset: {name: cases, version: "+version+"}", "target: {url: '"+url+"'}"))
	}
	writeRunOf("v1")
	if again := p.run().exits(exitPassed).status().Dataset; *again != *first {
		t.Errorf("the earlier version ran as %+v, want %+v", again, first)
	}
	writeRunOf("v3")
	p.run().isRefused("spec.dataset: dataset cases is at version v2, and the store has no version v3")
}

func TestValidateRefusesARunThatCouldNeverPass(t *testing.T) {
	t.Parallel()
	const target = "target: {url: 'http://127.0.0.1/'}"
	selecting := func(selection string) string {
		return manifest("EvalRun", "nightly", "dataset: {name: cases}", target, "select: "+selection)
	}
	for written, want := range map[string]string{
		selecting("{ids: [routine-9]}"): "spec.select.ids: dataset cases has no scenario routine-9",
		selecting("{tags: [smoke]}"):    "spec.select.tags: no scenario of cases has the tag smoke",
		selecting("{risks: [high]}"):    "spec.select: matches no scenario",
		selecting("{risks: [low]}"):     "spec.select: holds only low-risk scenarios",

		manifest("EvalRun", "nightly", "dataset: {name: case}", target):                                                         `did you mean "cases"?`,
		manifest("EvalRun", "nightly", "dataset: {name: cases, version: v1}", target):                                           "is a draft and has no version v1",
		manifest("ReleaseGate", "g", "workload: {kind: Rollout, name: a}", "run: {dataset: {name: cases}, target: {port: 80}}"): "gates refuse drafts",
	} {
		t.Run(want, func(t *testing.T) {
			p := newProject(t)
			p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 1)+scenarios("trend", v1alpha1.RiskLow, 1))
			p.write("run.yaml", written)
			p.evalatch("validate", "-f", ".").isRefused(want)
		})
	}
}

func TestValidateCallsNobodyAndCreatesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 2))
	p.writeRun(uncalledAgent(t))
	ended := p.evalatch("validate", "-f", "cases.jsonl", "run.yaml").exits(exitPassed)
	contains(t, ended.stdout.String(), "EvalDataset cases draft", "2 scenarios", "EvalRun nightly: n=2, k=3, 6 trials")
	if _, err := os.Stat(filepath.Join(p.dir, ".evalatch")); !os.IsNotExist(err) {
		t.Errorf("validate made a store: %v", err)
	}
}

func TestBadUsage(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 1))
	p.writeRun(uncalledAgent(t))
	p.write("other.txt", manifest("EvalRun", "other", "dataset: {name: cases}", "target: {url: '"+uncalledAgent(t)+"'}"))
	p.write("service.txt", "{apiVersion: v1, kind: Service}")
	for want, args := range map[string][]string{
		`unknown command "rnu"`:             {"rnu"},
		"see evalatch run --help":           {"run", "--fast"},
		"name the manifests with -f":        {"run"},
		"absent.yaml: no such file":         {"run", "-f", "absent.yaml"},
		"stdin: is empty":                   {"validate", "-f", "-"},
		"use json or yaml":                  {"run", "-f", ".", "-o", "xml"},
		"the files hold no EvalRun":         {"run", "-f", "cases.jsonl"},
		"the files hold no EvalDataset":     {"validate", "-f", "service.txt"},
		"several EvalRuns":                  {"run", "-f", ".", "-f", "other.txt"},
		"add its file with -f":              {"run", "-f", "run.yaml"},
		"--target must be a URL such as":    {"run", "-f", "cases.jsonl", "--target", "agent"},
		"open the store cases.jsonl":        {"run", "-f", ".", "--store", "cases.jsonl"},
		"the store has no run of that name": {"run", "-f", ".", "--resume"},
	} {
		t.Run(want, func(t *testing.T) { (&project{t: t, dir: p.dir}).evalatch(args...).isRefused(want) })
	}
}
