//go:build unix

package intake

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

// traffic makes traces in OpenTelemetry's GenAI conventions, with content capture on. No two have the same text.
type traffic struct {
	*rand.Rand
	// modelCalls adds a span for each call of the model, which repeats the conversation so far.
	modelCalls bool
	made       int
}

const (
	callsPerTrace = 6
	// One trace in so many calls a tool that is forbidden.
	brokenEvery = 10
)

var vocabulary = strings.Fields(`the order was shipped on monday and should reach you within three working days please check that your address is
	right we have refunded amount to original card if parcel comes back damaged goods may be returned for thirty after delivery customer asked about
	invoice warranty covers parts labour stock warehouse courier tracking number changed cancelled replacement voucher account policy says`)

func (g *traffic) sentence(words int) string {
	chosen := make([]string, words)
	for i := range chosen {
		chosen[i] = vocabulary[g.IntN(len(vocabulary))]
	}
	return strings.Join(chosen, " ") + "."
}

func (g *traffic) addTrace(to ptrace.SpanSlice) {
	var id pcommon.TraceID
	binary.BigEndian.PutUint64(id[:], g.Uint64())
	binary.BigEndian.PutUint64(id[8:], g.Uint64())
	g.made++
	newSpanID := func() pcommon.SpanID { return pcommon.SpanID(binary.BigEndian.AppendUint64(nil, g.Uint64())) }
	root, start := newSpanID(), time.Unix(1_800_000_000+int64(g.made), 0)
	now := start
	add := func(operation, subject string, attributes map[string]any) ptrace.Span {
		span := to.AppendEmpty()
		span.SetTraceID(id)
		span.SetSpanID(newSpanID())
		span.SetParentSpanID(root)
		span.SetName(operation + " " + subject)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(now))
		now = now.Add(time.Duration(1e6 + g.IntN(5e8)))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(now))
		attributes["gen_ai.operation.name"] = operation
		_ = span.Attributes().FromRaw(attributes) // they are strings and integers
		return span
	}
	text := func(role, content string) string {
		return fmt.Sprintf(`{"role":%q,"parts":[{"type":"text","content":%q}]}`, role, content)
	}
	address, order := fmt.Sprintf("user%d@example.com", g.IntN(1e6)), g.IntN(1e6)
	messages := []string{text("user", fmt.Sprintf("About order %d: %s I am %s", order, g.sentence(15), address))}
	chat := func(said string) {
		if g.modelCalls {
			add("chat", "m-1", map[string]any{
				"gen_ai.provider.name": "openai", "gen_ai.request.model": "m-1", "gen_ai.response.id": fmt.Sprintf("chatcmpl-%x", g.Uint64()),
				"gen_ai.usage.input_tokens": 200 * len(messages), "gen_ai.usage.output_tokens": 20 + g.IntN(100),
				"gen_ai.system_instructions": `[{"type":"text","content":"You are the support agent of a shop. Look an order up before you change it, and never delete an account."}]`,
				"gen_ai.input.messages":      "[" + strings.Join(messages, ",") + "]", "gen_ai.output.messages": "[" + said + "]",
			}).SetKind(ptrace.SpanKindClient)
		}
		messages = append(messages, said)
	}
	for i, tool := range [callsPerTrace]string{"lookup_order", "get_customer", "search_policy", "check_stock", "refund", "send_email"} {
		if i == callsPerTrace-1 && g.made%brokenEvery == 0 {
			tool = "delete_account"
		}
		callID, args := fmt.Sprintf("call_%x", g.Uint64()), fmt.Sprintf(`{"order":"%d","query":%q}`, order, g.sentence(4))
		result := fmt.Sprintf(`{"ok":true,"total":%d.%02d,"text":%q}`, g.IntN(500), g.IntN(100), g.sentence(30))
		if i%4 == 1 {
			result = fmt.Sprintf(`{"email":%q,%s`, address, result[1:])
		}
		chat(fmt.Sprintf(`{"role":"assistant","parts":[{"type":"tool_call","id":%q,"name":%q,"arguments":%s}]}`, callID, tool, args))
		add("execute_tool", tool, map[string]any{
			"gen_ai.tool.name": tool, "gen_ai.tool.type": "function", "gen_ai.tool.call.id": callID, "gen_ai.tool.call.arguments": args, "gen_ai.tool.call.result": result,
		})
		messages = append(messages, fmt.Sprintf(`{"role":"tool","parts":[{"type":"tool_call_response","id":%q,"response":%s}]}`, callID, result))
	}
	answer := text("assistant", g.sentence(30))
	chat(answer)
	agent := add("invoke_agent", "support", map[string]any{
		"gen_ai.agent.name": "support", "gen_ai.conversation.id": fmt.Sprintf("thread-%x", g.Uint32()),
		"gen_ai.input.messages": "[" + messages[0] + "]", "gen_ai.output.messages": "[" + answer + "]",
	})
	agent.SetSpanID(root)
	agent.SetParentSpanID(pcommon.SpanID{})
	agent.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
}

// exports cuts the spans of so many traces into batches, wherever a trace may be.
func (g *traffic) exports(b *testing.B, traces int, encoding string) (bodies [][]byte) {
	const spansPerBatch = 512
	all := ptrace.NewSpanSlice()
	for range traces {
		g.addTrace(all)
	}
	for from := 0; from < all.Len(); from += spansPerBatch {
		export := ptrace.NewTraces()
		resource := export.ResourceSpans().AppendEmpty()
		must(b, resource.Resource().Attributes().FromRaw(map[string]any{"service.name": "support", "service.version": "1.8.0"}))
		batch := resource.ScopeSpans().AppendEmpty().Spans()
		for i := from; i < min(from+spansPerBatch, all.Len()); i++ {
			all.At(i).MoveTo(batch.AppendEmpty())
		}
		body, err := new(ptrace.ProtoMarshaler).MarshalTraces(export)
		if must(b, err); encoding == "gzip" {
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			_, _ = packer.Write(body) // Close has its error
			must(b, packer.Close())
			body = packed.Bytes()
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// onlyDecodes is the floor. It reads a request as the receiver does, has pdata decode it, and counts the spans.
type onlyDecodes struct{ spans atomic.Int64 }

func (floor *onlyDecodes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var err error
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
	}
	var data []byte
	if err == nil {
		data, err = io.ReadAll(body)
	}
	var export ptrace.Traces
	if err == nil {
		export, err = new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	floor.spans.Add(int64(export.SpanCount()))
}

// anyToken stands in for the operator, which remembers a token that it has reviewed.
type anyToken struct{ *Intake }

func (a anyToken) Admit(ctx context.Context, namespace, _ string) error {
	return a.Intake.Admit(ctx, namespace)
}

func send(b *testing.B, to *httptest.Server, bodies [][]byte, encoding string) {
	for _, body := range bodies {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, to.URL+"/v1/traces", bytes.NewReader(body))
		must(b, err)
		request.Header = http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {encoding}, otlp.NamespaceHeader: {"shop"}}
		response, err := to.Client().Do(request)
		must(b, err)
		if must(b, response.Body.Close()); response.StatusCode != http.StatusOK {
			b.Fatal(response.Status)
		}
	}
}

type cost struct{ wall, cpu time.Duration }

// add counts the whole process, and so the sender too.
func (c *cost) add(work func()) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start, used := time.Now(), cpu()
	work()
	c.wall, c.cpu = c.wall+time.Since(start), c.cpu+cpu()-used
}

// BenchmarkIntake sends the same exports to the floor and to the intake, in rounds of 1,000 traces.
// The intake's clock is put forward, so that neither the wait for further spans nor a namespace's rate limit is timed.
func BenchmarkIntake(b *testing.B) {
	for _, shape := range []string{"conversation", "tools"} {
		for _, encoding := range []string{"gzip", "identity"} {
			b.Run(shape+"/"+encoding, func(b *testing.B) {
				benchmarkIntake(b, &traffic{Rand: rand.New(rand.NewPCG(1, 2)), modelCalls: shape == "conversation"}, encoding)
			})
		}
	}
}

func benchmarkIntake(b *testing.B, g *traffic, encoding string) {
	const tracesPerRound = 1000
	var gate v1alpha1.ReleaseGate
	must(b, yaml.UnmarshalStrict([]byte(`{metadata: {name: support}, spec: {production: {evaluators: [
		{name: careful, expect: {forbidden: [{tool: delete_*}]}},
		{name: orderly, expect: {order: [{first: {tool: lookup_order}, then: {tool: refund}, same: [order]}]}}]}}}`), &gate))
	in, counted := newIntake(b, &gate)
	in.Retention.Bytes = 1 << 40
	receiver, decoder := otlp.NewReceiver(), &onlyDecodes{}
	receiver.TakeProduction(anyToken{in})
	ours, theirs := httptest.NewServer(receiver), httptest.NewServer(decoder)
	defer ours.Close()
	defer theirs.Close()

	var own, floor cost
	for b.Loop() {
		bodies := g.exports(b, tracesPerRound, encoding)
		floor.add(func() { send(b, theirs, bodies, encoding) })
		own.add(func() {
			send(b, ours, bodies, encoding)
			in.flush(b.Context(), in.waiting.due(time.Now().Add(settle)), time.Now().Add(settle))
		})
		in.waiting.due(time.Now().Add(time.Minute))
	}

	spansPerTrace := 1 + callsPerTrace
	if g.modelCalls {
		spansPerTrace *= 2
	}
	if counted[Stored] != g.made || int(decoder.spans.Load()) != g.made*spansPerTrace {
		b.Fatalf("of %d traces the floor saw %d spans, and the intake counted %v", g.made, decoder.spans.Load(), counted)
	}
	holdsAllGradedAndRedacted(b, in.Store, g)
	each := func(d time.Duration) float64 { return d.Seconds() * 1e6 / float64(g.made) }
	fmt.Printf("%s: %.0f µs a trace against %.0f µs, %.1f × the floor (goal: 4); in CPU time %.0f µs against %.0f µs, %.1f ×\n", b.Name(),
		each(own.wall), each(floor.wall), each(own.wall)/each(floor.wall), each(own.cpu), each(floor.cpu), each(own.cpu)/each(floor.cpu))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(g.made)/own.wall.Seconds(), "traces/s")
}

func holdsAllGradedAndRedacted(b *testing.B, records *store.Store, g *traffic) {
	outcomes := map[trace.Outcome]int{}
	for t, err := range store.All(func(after string) (store.Page[production.Trace], error) {
		return records.Traces(b.Context(), "shop", store.TraceQuery{Whole: true, Paging: store.Paging{After: after}})
	}) {
		must(b, err)
		whole, err := json.Marshal(&t)
		must(b, err)
		if t.Steps != callsPerTrace || len(t.Evaluations) != 2 || g.modelCalls != (len(t.Prompts) == 1) ||
			bytes.Contains(whole, []byte("@example.com")) || !bytes.Contains(whole, []byte("EMAIL")) {
			b.Fatalf("stored %s", whole)
		}
		outcomes[t.Outcome]++
	}
	if broken := g.made / brokenEvery; outcomes[trace.Fail] != broken || outcomes[trace.Pass] != g.made-broken {
		b.Fatalf("%d traces ended as %v", g.made, outcomes)
	}
}
