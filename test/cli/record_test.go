package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func (p *project) holds(name, want string) {
	p.t.Helper()
	got, err := os.ReadFile(filepath.Join(p.dir, name))
	must(p.t, err)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		p.t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

const toRecord = `# Mine.
apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: cases}
spec:
  defaults: {expect: {forbidden: [{tool: wipe}]}}
  scenarios:
  - id: flaky   # passes on its last trial
    input: hi
    expect: {output: {equals: ok}}

  - {id: fails, input: hi, expect: {output: {equals: never}}}
  - {id: edited, input: before, expect: {output: {equals: ok}}}
  - {id: huge, input: hi, expect: {output: {equals: ok}}}
  - {id: kept, input: hi, expect: {output: {equals: ok}}, reference: {output: ok, events: [{tool: mine}]}}
`

func TestRecordAddsReferencesAndChangesNothingElse(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", toRecord)
	p.writeRun(agent(t, func(_ *http.Request, asked trial) string {
		switch {
		case asked.Scenario == "flaky" && asked.Trial < 2:
			return wrongAnswer
		case asked.Scenario == "huge":
			return `{"output":"ok","events":[],"state":{"id":123456789012345678901234567890}}`
		default:
			return `{"output":"ok","events":[{"tool":"look","args":{"id":"010","on":"no"},"spanId":"1a","startMicros":5,"endMicros":6}]}`
		}
	}))
	p.run().exits(exitFailed)
	edited := strings.Replace(toRecord, "before", "after", 1)
	p.write("cases.yaml", edited)

	const event = `{"tool": "look", "args": {"id": "010", "on": "no"}}`
	want := strings.Replace(edited, "ok}}\n\n", "ok}}\n    reference:\n      output: \"ok\"\n      events:\n      - "+event+"\n\n", 1)
	ended := p.evalatch("dataset", "record", "nightly", "-f", ".").exits(exitPassed)
	if diff := cmp.Diff(want, ended.stdout.String()); diff != "" {
		t.Errorf("standard output (-want +got):\n%s", diff)
	}
	contains(t, ended.stderr.String(), "for 1 of 5 scenarios", "fails: no trial of it passed", "edited: it is new or has changed", "kept: it has one",
		"huge: a scenario cannot hold its trace: reference.state.id")
	p.holds("cases.yaml", edited)

	must(t, os.Symlink("cases.yaml", filepath.Join(p.dir, "link")))
	p.evalatch("dataset", "record", "nightly", "-f", "link", "--in-place", "--replace").exits(exitPassed)
	p.holds("cases.yaml", strings.Replace(want, "{output: ok, events: [{tool: mine}]}", `{"output": "ok", "events": [`+event+"]}", 1))
	contains(t, p.evalatch("validate", "-f", "cases.yaml").exits(exitPassed).stdout.String(), "2 of 2 planted faults caught")
}

func TestRecordWritesNothingThatWouldChangeAnotherScenario(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const cases = "- &base {id: a, input: hi, expect: {output: {equals: ok}}}\n- {<<: *base, id: b, expect: {output: {equals: never}}}\n"
	p.write("cases.yaml", cases)
	p.writeRun(agentSaying(t, rightAnswer))
	p.run().exits(exitFailed)
	p.evalatch("dataset", "record", "nightly", "-f", "cases.yaml", "-w").isRefused("nothing was written", `scenario "b" would change`)
	p.holds("cases.yaml", cases)

	p.write("cases.yaml", strings.Replace(cases, "id: b,", "id: b, reference: null,", 1))
	p.evalatch("dataset", "record", "nightly", "-f", "cases.yaml", "-w").exits(exitPassed)

	p.evalatch("dataset", "record", "weekly", "-f", "cases.yaml").isRefused(`"weekly"`)
	p.evalatch("dataset", "record", "nightly", "-f", "run.yaml").isRefused("dataset cases is not in the files")
	p.evalatch("dataset", "record", "nightly", "-f", "-", "-w").isRefused("standard input cannot be rewritten")
	p.evalatch("dataset", "recor").isRefused(`did you mean "record"?`)
}

func TestRecordPassesOverATraceThatYAMLCannotHold(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const cases = "- {id: odd, input: hi, expect: {output: {equals: ok}}}\n" +
		"- id: quoted\n  input: hi\n  expect: {output: {equals: ok}}\n  counterexamples:\n  - output: 'Dear customer,\nwe cannot help.'\n"
	p.write("cases.yaml", cases)
	p.writeRun(agent(t, func(_ *http.Request, asked trial) string {
		if asked.Scenario == "odd" {
			return `{"output":"ok","state":{"` + strings.Repeat("k", 1100) + `":1}}`
		}
		return `{"output":"ok","state":{"a":null,"b":1.50}}`
	}))
	p.run().exits(exitPassed)
	ended := p.evalatch("dataset", "record", "nightly", "-f", "cases.yaml", "-w").exits(exitPassed)
	contains(t, ended.stderr.String(), "for 1 of 2 scenarios", "none for odd: YAML cannot hold its trace")
	p.holds("cases.yaml", cases+"  reference:\n    output: \"ok\"\n    state: {\"a\": null, \"b\": 1.50}\n")
}
