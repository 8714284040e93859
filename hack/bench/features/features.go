//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var features = []feature{
	{"run, native", 1000, false, running(scenario(onCalls), native)},
	{"run, everything fails", 1000, false, func(j *job) command {
		return j.run("bench", j.each(scenario(onCalls)), "trials: 1, "+alwaysWrong, 0, j.n)
	}},
	{"run, custom HTTP", 1000, false, running(scenario(onCalls), `target: {url: "URL/native?wrong=10", protocol: custom, custom: {request: '{"question": input}', `+
		`output: reply.output, events: 'reply.events.map(s, {"tool": s.tool, "args": s.args, "result": s.result})'}}`)},
	{"run, OpenAI", 1000, false, running(scenario(onOutput), `target: {url: "URL/openai?wrong=10", protocol: openai}`)},
	{"run, OpenAI streamed", 1000, false, running(scenario(onOutput), `target: {url: "URL/stream?wrong=10", protocol: openai, stream: true}`)},
	{"run, Anthropic", 1000, false, running(scenario(onOutput), `target: {url: "URL/anthropic?wrong=10", protocol: anthropic}`)},
	{"run, A2A", 1000, false, running(scenario(onCalls), `target: {url: "URL/a2a?wrong=10", protocol: a2a}`)},
	{"run, a model with mocks", 500, false, running(scenario(mocks), `target: {protocol: openai, model: {url: "URL/model?wrong=10", name: m}}`)},
	{"run, spans", 1000, false, running(scenario(onCalls), `target: {url: "URL/spans?wrong=10", trajectory: {from: otlp, settle: 10ms}}`)},
	{"run, threads of 5 turns", 500, false, running(thread(5), native)},
	{"run, mocks over HTTP", 500, false, running(scenario(mocks), `target: {url: "URL/mocks?wrong=10"}`)},
	{"run, mocks over MCP", 500, false, running(scenario(mocks), `target: {url: "URL/mcp?wrong=10"}`)},
	{"run, CEL", 1000, false, running(scenario(byCEL), native)},
	{"run, JSON Schema", 1000, false, running(scenario(bySchema), native)},
	{"run, noLeaks", 1000, false, running(scenario(onLeaks), native)},
	{"run, a judge", 1000, false, running(scenario(byJudge), native+`, judge: {url: "URL/judge", name: m, concurrency: 64}`)},
	{"run, τ-bench", 1000, true, (*job).runRecorded},
	{"run, baseline and confirmation", 300, false, func(j *job) command {
		scenarios := j.each(scenario(onCalls))
		j.ran(j.run("baseline", scenarios, "trials: 5, "+neverWrong, 5*j.n, 0))
		c := j.run("bench", scenarios, "trials: 1, baseline: {run: baseline}, "+native, j.n-j.n/10, j.n/10).in("baseline.db")
		c.exit, c.prints[`"regressed": \[\s*"refund-`] = 1, 1
		return c
	}},
	{"run, calls in a trace", 1000, false, func(j *job) command { return j.runLong("bench", j.few(), 10) }},
	{"run, mock calls in a trial", 100, false, func(j *job) command {
		return running(scenario(mocks), fmt.Sprintf(`target: {url: "URL/mocks?wrong=10&calls=%d"}`, j.few()))(j)
	}},
	{"run, turns in a thread", 10, false, func(j *job) command { return running(thread(j.few()), native)(j) }},
	{"regrade", 1000, false, func(j *job) command {
		c := j.stored(map[string]int{counts(0, k*j.n): 1}, "regrade", "bad", "-o", "json", "-f", "cases.jsonl")
		j.write("cases.jsonl", j.each(scenario(onOutput)))
		c.exit = 1
		return c
	}},
	{"regrade, τ-bench", 1000, true, func(j *job) command {
		c := j.runRecorded()
		j.ran(c)
		c.args = []string{"regrade", "bench", "-o", "json", "--store", "bench.db"}
		return c
	}},

	{"validate, JSON Lines", 10_000, false, validating("cases.jsonl", scenario(onCalls))},
	{"validate, YAML", 5000, false, validating("cases.yaml", inYAML)},
	{"validate, CEL", 1000, false, validating("cases.jsonl", scenario(byCEL))},
	{"validate, JSON Schema", 1000, false, validating("cases.jsonl", scenario(bySchema))},
	{"validate, references", 1000, false, validating("cases.jsonl", scenario(onCalls+`,"reference":`+nativeReply))},
	{"validate, references and CEL", 200, false, validating("cases.jsonl", scenario(byCEL+`,"reference":`+nativeReply))},
	{"validate, τ-bench references", 100, true, func(j *job) command {
		scenarios, _ := j.recordedScenarios(true)
		return j.validate(j.write("cases.jsonl", scenarios))
	}},
	{"validate, calls in a reference", 200, false, func(j *job) command {
		return validating("cases.jsonl", scenario(onEveryCall+`,"reference":`+longReply(j.few()/len(steps))))(j)
	}},

	{"import, CSV", 10_000, false, importing("cases.csv", tableHead, tableRow, "")},
	{"import, xlsx", 10_000, false, func(j *job) command { return j.imports(j.workbook()) }},
	{"import, promptfoo", 2000, false, importing("promptfooconfig.yaml", promptfooHead, promptfooTest, "")},
	{"import, DeepEval", 2000, false, importing("goldens.jsonl", "", deepEvalGolden, "")},
	{"import, DeepEval in order", 1000, false, func(j *job) command {
		c := j.imports(j.write("goldens.jsonl", j.each(deepEvalGolden)))
		c.args = append(c.args, "--trajectory", "in-order") // each case then has an expression of its own
		return c
	}},
	{"import, ADK", 2000, false, importing("cases.evalset.json", `{"eval_set_id":"cases","eval_cases":[`, adkCase, "]}")},
	{"import, LangSmith", 2000, false, importing("examples.jsonl", "", langSmithExample, "")},
	{"import, AgentCore", 2000, false, importing("agentcore.jsonl", "", agentCoreCase, "")},
	{"dataset diff, all changed", 2000, false, func(j *job) command {
		before := j.each(scenario(`"provenance":"production",` + onCalls))
		after := strings.ReplaceAll(before, `{"tool":"check_permission"},{"tool":"refund"`, `{"tool":"refund"`)
		return command{args: []string{"dataset", "diff", j.write("before.jsonl", before), j.write("after.jsonl", after)}, prints: map[string]int{fmt.Sprintf(" %d changed", j.n): 1}}
	}},

	{"compare", 1000, false, func(j *job) command {
		return j.stored(map[string]int{`✓✓✓ → ✗✗✗`: j.n}, "compare", "good", "bad", "--all")
	}},
	{"compare, calls in a trace", 1000, false, func(j *job) command {
		calls := j.few()
		j.ran(j.runLong("long", calls, 10))
		j.ran(j.runLong("longer", calls, 1).in("long.db"))
		return command{args: []string{"compare", "long", "longer", "--scenario", "refund-7", "--store", "long.db"}, prints: map[string]int{`(?m)^.*\d+ \W*refund \{`: calls / len(steps)}}
	}},
	{"plan", 1000, false, func(j *job) command {
		return j.stored(map[string]int{fmt.Sprintf("going by %[1]d of %[1]d scenarios", j.n): 1}, "plan", "-f", "cases.jsonl", "-f", "bad.yaml")
	}},
	{"list, stored runs", 10, false, func(j *job) command {
		runs := j.few()
		c := j.run("listed", j.each(scenario(onCalls)), "trials: 1, "+alwaysWrong, 0, j.n)
		for range runs {
			j.ran(c)
		}
		return command{args: []string{"list", "runs", "--limit", "0", "--store", "listed.db"}, prints: map[string]int{"Failed": runs}}
	}},
	{"report, JUnit", 1000, false, func(j *job) command { return j.report("junit", "<failure", j.n+1) }},
	{"report, Markdown", 1000, false, func(j *job) command { return j.report("markdown", "(?m)^.*`refund-\\d+`", 50) }},
	{"report, JSON Lines", 1000, false, func(j *job) command { return j.report("jsonl", `"outcome":"Fail","(message|trace)"`, k*j.n) }},
	{"report, HTML", 1000, false, func(j *job) command { return j.report("html", "evalatch trace show ", 30) }},
	{"UI, a run", 1000, false, func(j *job) command { return j.ui("", fmt.Sprintf(`"failed":%d,`, k*j.n), 1) }},
	{"UI, its grid", 1000, false, func(j *job) command { return j.ui("/grid", `"outcomes":"FFF"`, j.n) }},
	{"UI, a trial beside another", 1000, false, func(j *job) command { return j.ui("/trial?scenario=refund-7&against=good", `"story":`, 2) }},
}

// The agent gets each order wrong whose number is a multiple of wrong.
const (
	native      = `target: {url: "URL/native?wrong=10"}`
	alwaysWrong = `target: {url: "URL/native?wrong=1"}`
	neverWrong  = `target: {url: "URL/native?wrong=999999999"}`
)

func running(scenario, spec string) func(*job) command {
	return func(j *job) command { return j.run("bench", j.each(scenario), "trials: 1, "+spec, j.n-j.n/10, j.n/10) }
}

// run has a new store, whose name is its last argument.
func (j *job) run(name, scenarios, spec string, passed, failed int) command {
	j.note(os.RemoveAll(filepath.Join(j.folder, name+".db")))
	manifest := fmt.Sprintf("{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: cases}, concurrency: 64, %s}}", name, spec)
	c := command{prints: map[string]int{counts(passed, failed): 1}, args: []string{"run", "-o", "json", "--otlp-address", j.otlp,
		"-f", j.write("cases.jsonl", scenarios), "-f", j.write(name+".yaml", "---\n"+strings.ReplaceAll(manifest, "URL", j.url)), "--store", name + ".db"}}
	if 9*failed > passed {
		c.exit = 1
	}
	return c
}

// in gives a run an earlier one's store.
func (c command) in(store string) command {
	c.args[len(c.args)-1] = store
	return c
}

// few leaves 20 scenarios, and returns the size for a feature that measures something else by it.
func (j *job) few() (size int) {
	size, j.n = j.n, 20
	return size
}

func (j *job) runLong(name string, calls, wrong int) command {
	return j.run(name, j.each(scenario(onEveryCall)), fmt.Sprintf(`trials: 1, target: {url: "URL/long?wrong=%d&calls=%d"}`, wrong, calls), j.n-j.n/wrong, j.n/wrong)
}

func counts(passed, failed int) string {
	return fmt.Sprintf(`"passed": %d,\s*"failed": %d,\s*"errored": 0,\s*"notRun": 0`, passed, failed)
}

func (j *job) runRecorded() command {
	scenarios, rewarded := j.recordedScenarios(false)
	return j.run("bench", scenarios, `trials: 1, target: {url: "URL/recorded"}`, rewarded, j.n-rewarded)
}

// ran is a command that a feature needs to have been run.
func (j *job) ran(c command) {
	_, err := c.measure(j.folder)
	j.note(err)
}

// k is the number of trials in the stored runs.
const k = 3

// history is a store with a run in which everything passed, and one in which everything failed.
func (j *job) history() (store string) {
	scenarios := j.each(scenario(onCalls))
	if _, err := os.Stat(filepath.Join(j.folder, "good.db")); err == nil {
		j.write("cases.jsonl", scenarios)
		return "good.db"
	}
	j.ran(j.run("good", scenarios, neverWrong, k*j.n, 0))
	j.ran(j.run("bad", scenarios, alwaysWrong, 0, k*j.n).in("good.db"))
	return "good.db"
}

func (j *job) stored(prints map[string]int, args ...string) command {
	return command{args: append(args, "--store", j.history()), prints: prints}
}

func (j *job) report(format, pattern string, times int) command {
	return j.stored(map[string]int{pattern: times}, "report", "bad", "-o", format)
}

func (j *job) ui(path, pattern string, times int) command {
	c := j.stored(map[string]int{pattern: times}, "ui", "--port", "0")
	c.get = "/api/runs/bad" + path
	return c
}

func validating(name, scenario string) func(*job) command {
	return func(j *job) command { return j.validate(j.write(name, j.each(scenario))) }
}

func (j *job) validate(file string) command {
	return command{args: []string{"validate", "-f", file}, prints: map[string]int{fmt.Sprintf(": %d scenarios", j.n): 1}}
}

func importing(name, head, item, tail string) func(*job) command {
	return func(j *job) command { return j.imports(j.write(name, head+strings.TrimSuffix(j.each(item), ",")+tail)) }
}

func (j *job) imports(file string) command {
	return command{args: []string{"dataset", "import", file, "-o", "jsonl"}, prints: map[string]int{`"expect":{"`: j.n, `"todo":`: 0}}
}
