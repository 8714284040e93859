package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

func chat(input, tool string) string {
	return fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}, {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": %q, "arguments": "{}"}}]}, `+
		`{"role": "tool", "tool_call_id": "1", "content": "ok"}, {"role": "assistant", "content": "Done."}]}`+"\n", input, tool)
}

func TestImportedTracesAreGradedRedactedAndFound(t *testing.T) {
	p := newProject(t)
	p.write("chats.jsonl", chat("Pay ann@example.com for order A-17", "refund")+chat("Where is it?", "lookup"))
	p.write("broken.json", "{")
	p.write("gate.yaml", manifest("ReleaseGate", "support",
		"workload: {kind: Deployment, name: support}",
		"run: {dataset: {name: cases}, target: {port: 8080}, redact: {patterns: ['A-\\d+']}}",
		"production: {evaluators: [{name: no-refund, expect: {forbidden: [{tool: refund}]}}]}"))
	trace := func(args string) *process { return p.evalatch(strings.Fields("trace " + args + " --store s.db")...) }

	trace("import chats.jsonl broken.json").isRefused("broken.json")
	contains(t, trace("import chats.jsonl --gate gate.yaml --version 1.2").exits(0).stdout.String(), "stored 2 traces, 1 failed an evaluator")
	contains(t, trace("import chats.jsonl").exits(0).stdout.String(), "stored 0 traces, 2 more stored before")
	lacks(t, p.stored("s.db"), "ann@example.com", "A-17")

	listed := trace("list --failed no-refund --version 1.2 --since 1h").exits(0).stdout.String()
	lacks(t, listed, "Where is it?")
	id := strings.Fields(strings.Split(listed, "\n")[1])[0]
	contains(t, trace("get "+id).exits(0).stdout.String(), "no-refund", "Done.")
	contains(t, trace("list --tool nothing").exits(0).stderr.String(), "no trace was found")
	trace("list --outcome fale").isRefused("--outcome", "Fail")
	trace("list --since yesterday").isRefused("--since", "24h")
	trace("list --since 10m --until 1h").isRefused("--since", "--until")
	trace("get 123").isRefused("123")
}

func TestAnImportReadsSpansAsItsGateDoes(t *testing.T) {
	p := newProject(t)
	export := func(service string, id int) string {
		return fmt.Sprintf(`{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": %q}}]}, "scopeSpans": [{"spans": [`+
			`{"traceId": "%032[2]x", "spanId": "0000000000000001", "name": "agent", "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "invoke_agent"}}]},`+
			`{"traceId": "%032[2]x", "spanId": "0000000000000002", "parentSpanId": "0000000000000001", "name": "refund"}]}]}]}`+"\n", service, id)
	}
	gate := func(forbidden string) string {
		return manifest("ReleaseGate", "support",
			"workload: {kind: Deployment, name: support}",
			`run: {dataset: {name: cases}, target: {port: 8080, trajectory: {from: otlp, mappings: [{when: "name == 'refund'", kind: tool}]}}}`,
			"production: {evaluators: [{name: no-refund, expect: {"+forbidden+": [{tool: refund}]}}]}")
	}
	p.write("spans.jsonl", export("support", 1)+export("billing", 2))
	p.write("gate.yaml", gate("forbiden"))
	refused := p.evalatch("trace", "import", "spans.jsonl", "--gate", "gate.yaml")
	refused.isRefused("forbiden")
	lacks(t, refused.stderr.String(), "importing again")

	p.write("gate.yaml", gate("forbidden"))
	imported := p.evalatch("trace", "import", "spans.jsonl", "--gate", "gate.yaml").exits(0)
	contains(t, imported.stdout.String(), "stored 2 traces, 1 failed an evaluator")
	contains(t, imported.stderr.String(), "1 trace not graded", `"billing"`)
}
