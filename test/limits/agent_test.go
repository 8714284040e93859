//go:build linux

package limits_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestAReplysSize(t *testing.T) {
	t.Parallel()
	const reply = `{"output":"ok","state":"…"}`
	grade(t, saysOK, padded(reply, target.MaxReplyBytes), exits(exitPassed))
	grade(t, saysOK, padded(reply, target.MaxReplyBytes+1), exits(exitInconclusive, "over the limit of 8 MiB"))

	endless := serveWith(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat(" ", 1<<16))
		}
	})
	files{"cases.jsonl": scenario(saysOK), "run.yaml": runOf(endless, "trials: 1")}.
		try(t, shardMiB, exits(exitInconclusive, "over the limit of 8 MiB"), "evalatch", "run", "-f", ".")
}

func withEvents(event string, count int) string {
	return `{"output":"ok","events":` + listOf(event, count) + "}"
}

func TestTheEventsOfATrace(t *testing.T) {
	t.Parallel()
	const expect = `{"forbidden":[{"tool":"wipe"}]}`
	grade(t, expect, withEvents(`{"tool":"read"}`, trace.MaxEvents), exits(exitPassed))
	grade(t, expect, withEvents(`{"tool":"read"}`, trace.MaxEvents+1), exits(exitInconclusive, "10001 events, and the limit is 10000"))
	grade(t, expect, withEvents(`{}`, jsonvalue.MaxItems), exits(exitInconclusive, "the limit is 10000"))
}

func TestTheItemsOfAReply(t *testing.T) {
	t.Parallel()
	const expect, refusal = `{"cel":["size(state) > 0"]}`, "more than the limit of 500000 items"
	grade(t, expect, `{"state":`+listOf("{}", jsonvalue.MaxItems)+"}", exits(exitPassed))
	grade(t, expect, `{"state":`+listOf("{}", jsonvalue.MaxItems+1)+"}", exits(exitInconclusive, refusal))
	for protocol, list := range map[string]string{"native": "turns", "openai": "choices", "anthropic": "content", "a2a": "history"} {
		url := serve(t, `{"`+list+`":`+listOf("{}", target.MaxReplyBytes/4)+"}")
		run := manifest("EvalRun", fmt.Sprintf("dataset: {name: cases}, trials: 1, target: {url: %q, protocol: %s}", url, protocol))
		files{"cases.jsonl": scenario(saysOK), "run.yaml": run}.try(t, shardMiB, exits(exitInconclusive, refusal), "evalatch", "run", "-f", ".")
	}
}

const tooDeep = "deeper than the limit of 500 levels"

func TestTheNestingOfAReply(t *testing.T) {
	t.Parallel()
	for depth, want := range map[int]outcome{
		jsonvalue.MaxDepth: exits(exitPassed), jsonvalue.MaxDepth + 1: exits(exitInconclusive, tooDeep), 4_000_000: exits(exitInconclusive, tooDeep),
	} {
		grade(t, `{"cel":["size(state) == 1"]}`, `{"state":`+nested(depth-1)+"}", want)
	}
}

func TestWhatCELMayTake(t *testing.T) {
	t.Parallel()
	doubled := "[1]" + strings.Repeat(".map(a, [a, a])", 40)
	tooLarge := exits(exitInconclusive, "over the CEL limit of 32 MiB")
	reply := fmt.Sprintf(`{"output":%q,"state":%s,"events":%s}`, strings.Repeat("x", 100_000), listOf("[1]", 1000), listOf(`{"tool":"a","args":{"n":1}}`, trace.MaxEvents))
	for expression, want := range map[string]outcome{
		"calls.all(c, c.tool != 'wipe' && c.args.n < 5)":                 exits(exitPassed),
		"size(calls.map(c, {c.tool: c.args})) == 10000":                  exits(exitPassed),
		"calls.map(c, c.tool).join(',').replace(',', '') != ''":          exits(exitPassed),
		"size(state.flatten()) == 1000 && '%s'.format([state]) != ''":    exits(exitPassed),
		"lists.range(300).all(i, lists.range(300).all(j, j >= 0))":       exits(exitPassed),
		"lists.range(500).all(i, lists.range(500).all(j, j >= 0))":       exits(exitInconclusive, "over the CEL cost limit of 1000000"),
		"calls.all(a, calls.all(b, a.tool == b.tool)) || true":           exits(exitInconclusive, "over the CEL cost limit of 1000000"),
		"size(lists.range(300).map(i, output)) > 0":                      exits(exitPassed),
		"size(lists.range(400).map(i, output)) > 0":                      tooLarge,
		"output.replace('', output) != '' || true":                       tooLarge,
		"lists.range(50000).map(i, '').join(output) != ''":               tooLarge,
		doubled + " == " + doubled:                                       tooLarge,
		"size([1]" + strings.Repeat(".map(a, {a: a})", 40) + ") > 0":     exits(exitInconclusive, "cannot evaluate"),
		"lists.range(2000).all(i, {'s': state} == {'s': state})":         exits(exitPassed),
		"lists.range(3000).all(i, {'s': state} == {'s': state}) || true": exits(exitInconclusive, "more than the CEL limit of 10000000 values"),
	} {
		t.Run(fmt.Sprintf("%.60s", expression), func(t *testing.T) { grade(t, fmt.Sprintf(`{"cel":[%q]}`, expression), reply, want) })
	}
}

// doubling is a schema that applies its last definition 2^levels times.
func doubling(levels int) string {
	definitions := fmt.Sprintf(`"d%d":{"type":"object"}`, levels)
	for i := range levels {
		definitions += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	return `{"type":"object","$ref":"#/$defs/d0","$defs":{` + definitions + "}}"
}

func TestTheStepsOfASchema(t *testing.T) {
	t.Parallel()
	refusal := exits(exitInconclusive, "more than the limit of 2000000 steps")
	grade(t, `{"output":{"schema":`+doubling(17)+"}}", `{"output":{}}`, exits(exitPassed))
	grade(t, `{"output":{"schema":`+doubling(18)+"}}", `{"output":{}}`, refusal)
	grade(t, `{"arguments":[{"tool":"a","schema":`+doubling(60)+"}]}", withEvents(`{"tool":"a","args":{}}`, 1), refusal)

	const tree, twice = `{"type":"array","items":{"$ref":"#"}}`, `{"type":"array","allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`
	grade(t, `{"output":{"schema":`+tree+"}}", `{"output":`+listOf("[]", jsonvalue.MaxItems)+"}", exits(exitPassed))
	grade(t, `{"output":{"schema":`+twice+"}}", `{"output":`+nested(60)+"}", refusal)
}

func TestASchemaIsNeverFetched(t *testing.T) {
	t.Parallel()
	const other = `{"type":"object"}`
	url := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was fetched", r.URL)
		_, _ = io.WriteString(w, other)
	})
	onDisk := t.TempDir()
	must(t, os.WriteFile(onDisk+"/other.json", []byte(other), 0o600))
	for _, reference := range []string{
		`"$ref":"` + url + `/other.json"`, `"$dynamicRef":"` + url + `/other.json#a"`, `"$schema":"` + url + `/other.json"`,
		`"$id":"` + url + `/own.json","$ref":"other.json"`, `"$ref":"file://` + onDisk + `/other.json"`, `"$ref":"` + onDisk + `/other.json"`,
	} {
		schema := `{"type":"object",` + reference + "}"
		for _, line := range []string{
			scenario(`{"output":{"schema":` + schema + "}}"),
			scenario(`{"arguments":[{"tool":"a","schema":` + schema + "}]}"),
			`{"id":"a","input":"hi","expect":{"allowed":[]},"tools":[{"name":"a","inputSchema":` + schema + `,"replies":[{"result":1}]}]}`,
		} {
			files{"cases.jsonl": line}.validate(t, exits(exitBadInput, "is never fetched"))
		}
		files{"checker.yaml": "{name: a, branches: [a], selfTest: {good: {task: t, branches: [{name: a, result: {b: c}, evidence: [d]}]}}, schema: " + schema + "}"}.
			try(t, shardMiB, exits(exitBadInput, "is never fetched"), "evalatch", "checker", "self-test", "-f", "checker.yaml")
	}
}

func TestAStatusHoldsWhateverTheAgentSays(t *testing.T) {
	t.Parallel()
	var cases strings.Builder
	escaped := strings.Repeat("<", 190)
	for i := range 30 {
		fmt.Fprintf(&cases, `{"id":"%s%d","risk":"high","input":"hi","expect":{"output":{"equals":%q,"contains":[%[3]q],"excludes":["<"]}}}`+"\n", escaped, i, escaped+">")
	}
	printed := files{"cases.jsonl": cases.String(), "run.yaml": runOf(serve(t, `{"output":"`+strings.Repeat("<&", 5000)+`"}`), "trials: 2")}.
		try(t, shardMiB, exits(exitFailed), "evalatch", "run", "-f", ".", "-o", "json")
	var run v1alpha1.EvalRun
	must(t, json.Unmarshal([]byte(printed), &run))
	if size := v1alpha1.EncodedSize(run.Status); size >= v1alpha1.MaxStatusBytes || len(run.Status.Failures) != 20 || run.Status.Trials.Failed != 60 {
		t.Errorf("the status has %d bytes, %d failures and the trials %+v", size, len(run.Status.Failures), run.Status.Trials)
	}
}

func TestAJudgeThatTakesNoRequestEndsTheRun(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{http.StatusUnauthorized: "JudgeRefused", http.StatusBadRequest: "NoValidTrial"} {
		var calls atomic.Int32
		agent := serveWith(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			_, _ = io.WriteString(w, okReply)
		})
		judge := serveWith(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", status) })
		var scenarios []string
		for i := range 10 {
			scenarios = append(scenarios, fmt.Sprintf("{id: s%d, input: hi, expect: {rubrics: [polite]}}", i))
		}
		files{
			"cases.yaml": manifest("EvalDataset", "rubrics: [{name: polite, passIf: It is polite.}], scenarios: ["+strings.Join(scenarios, ", ")+"]"),
			"run.yaml":   runOf(agent, fmt.Sprintf("trials: 100, concurrency: 1, rateLimit: {requests: 500, per: 1s}, judge: {name: m, url: %q}", judge)),
		}.try(t, shardMiB, exits(exitInconclusive, want, http.StatusText(status)), "evalatch", "run", "-f", ".", "-o", "json")
		// 50 errors are within the budget, so the run could still pass.
		if ended := calls.Load() < 1000; ended != (status == http.StatusUnauthorized) || calls.Load() <= 50 {
			t.Errorf("after a %d the agent got %d of 1000 calls", status, calls.Load())
		}
	}
}
