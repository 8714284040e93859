package check_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

var redaction, _ = redact.New(&v1alpha1.Redaction{Fields: []string{"name", "amount"}, Patterns: []string{`#W\d+`}})

// liveAndStored grades a reply as it came, and as it would be stored.
func liveAndStored(t rapid.TB, expect, reply string) (live, stored []trace.Score, native []byte) {
	t.Helper()
	suite, problems := compile(t, expect)
	if err := problems.Err(); err != nil {
		t.Fatalf("%s: %v", expect, err)
	}
	raw := record(t, reply)
	redacted := record(t, string(redaction.Begin().Native(raw.Native)))
	redact.Mark(redacted)
	return suite.Replay(raw), suite.Replay(redacted), redacted.Native
}

func TestACheckOfARedactedTraceAnswersUnlessItNeedsARemovedValue(t *testing.T) {
	const reply = `output: "Sent to bob@example.com today", state: {done: true, by: {bob@example.com: 1}}, events: [
		{approval: granted, args: {id: 7, to: bob@example.com}},
		{tool: send, args: {id: 7, to: bob@example.com, cc: [{amount: 12, id: 1}]}, result: "ok bob@example.com"}]`
	for want, expects := range map[trace.Outcome][]string{
		trace.Pass: {
			`required: [{tool: send, args: {id: 7}, where: "args.cc.all(i, c, c.id == 1)"}]`, `state: {done: true}`, `output: {contains: [Sent], matches: [to.ay]}`,
			`order: [{first: {approval: granted}, then: {tool: send}, same: [id]}]`, `limits: {repeatedCalls: 1}`, `cel: ["calls.all(c, c.args.id == 7)"]`,
			`arguments: [{tool: send, schema: {required: [to], properties: {id: {type: integer}, cc: {items: {properties: {id: {maximum: 1}}}}}}}]`,
		},
		trace.Fail: {
			`required: [{tool: send, args: {id: 8, to: bob@example.com}}]`, `state: {done: false, by: {x: 1}}`, `output: {equals: Bye, excludes: [today]}`,
			`arguments: [{tool: send, schema: {properties: {id: {type: string}, to: {format: email}}}}]`, `output: {schema: {type: object}}`,
		},
		trace.TestError: {
			`required: [{tool: send, args: {to: bob@example.com}}]`, `forbidden: [{tool: send, args: {cc: [{amount: 12}]}}]`, `noLeaks: {}`,
			`required: [{tool: send, args: {to: "[EMAIL_1]"}}]`, `forbidden: [{tool: send, where: "args.exists(k, v, v == 'x')"}]`,
			`state: {by: {bob@example.com: 1}}`, `cel: ["'x' in state.by"]`, `output: {contains: [bob], excludes: [bob], matches: ["^ today"]}`,
			`order: [{first: {approval: granted}, then: {tool: send}, same: [to]}]`, `arguments: [{tool: send, schema: {properties: {to: {format: email}}}}]`,
		},
	} {
		for _, expect := range expects {
			_, stored, _ := liveAndStored(t, expect, reply)
			for _, score := range stored {
				if score.Outcome != want || (want == trace.TestError && !strings.Contains(score.Reason, "was redacted")) {
					t.Errorf("%s: %s is %s, want %s: %s", expect, score.Check, score.Outcome, want, score.Reason)
				}
			}
		}
	}
}

func TestAnAgentGainsNothingByWritingAPlaceholder(t *testing.T) {
	for _, score := range grade(t, `required: [{tool: send, args: {to: bob@example.com}}], output: {contains: [bob]}`,
		`redacted: true, output: "[EMAIL_1]", events: [{tool: send, redacted: true, args: {to: "[EMAIL_1]"}}]`) {
		if score.Outcome != trace.Fail {
			t.Errorf("%s is %s", score.Check, score.Outcome)
		}
	}
}

func TestARedactedTraceGivesTheLiveOutcomeOrNone(t *testing.T) {
	texts := rapid.SampledFrom([]string{
		"ok", "Mia", "mia", "bob@example.com", "Bob@example.com", "to bob@example.com now", "Hi Mia", "#W12", "12", "[EMAIL_1]", "4111111111111111",
		`{"amount":12,"to":"ok"}`, `{"to":-12}`, `"amount":12`, "415-555-0134",
	})
	keys := rapid.SampledFrom([]string{"to", "to", "id", "name", "amount", "bob@example.com", "Bob@example.com"})
	scalars := rapid.OneOf(texts.AsAny(), rapid.SampledFrom([]any{12, -12, 7, true, 4111111111111111}))
	values := rapid.OneOf(scalars, scalars, rapid.SliceOfN(scalars, 0, 2).AsAny(), rapid.MapOfN(keys, scalars, 0, 2).AsAny())
	objects := rapid.MapOfN(keys, values, 1, 3)
	leaves := rapid.SampledFrom([]string{
		`{"type":"string"}`, `{"type":"number"}`, `{"maximum":10}`, `{"format":"email"}`, `{"maxLength":9}`, `{"pattern":"^\\["}`, `{"enum":[12,"Mia"]}`,
		`{"not":{"const":"Mia"}}`, `{"anyOf":[{"type":"number"},{"type":"array"}]}`, `{"items":{"type":"string"}}`, `{"uniqueItems":true}`,
		`{"required":["bob@example.com"]}`, `{"additionalProperties":{"type":"string"}}`, `{"propertyNames":{"maxLength":9}}`, `{"maxProperties":1}`,
		`{"properties":{"bob@example.com":{"type":"number"}},"additionalProperties":false}`, `{"allOf":[{"minLength":4}]}`, `{"contains":{"const":12}}`,
		`{"patternProperties":{"@":false}}`,
	})
	conditions := rapid.SampledFrom([]string{
		"X.to == V", "V == X.to", "X == O", "O == X", "[X] == [O]", "K in X", "X.exists(k, X[k] == V)", "X.exists(k, v, v == V)", "X.exists(k, k.contains('@'))",
		"V in X.to", "X.to.exists(i, v, v == V)", "size(X.to) > 9", "X.?to == optional.of(V)", "type(X.amount) == string", "X.to.distinct().size() == 1",
		"X.to.join(' ').contains('bob')", "'%s'.format([X]).contains('bob')", "X.to == X.id", "X.transformList(k, v, v).exists(v, v == V)", "sets.contains(X.to, [V])",
	})
	encode := func(value any) string { encoded, _ := json.Marshal(value); return string(encoded) }
	answered := map[trace.Outcome]int{}
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			object, text := func() string { return encode(objects.Draw(t, "object")) }, func() string { return encode(texts.Draw(t, "text")) }
			key := func() string { return encode(keys.Draw(t, "key")) }
			condition := func(about string) string {
				return encode(strings.NewReplacer("X", about, "V", encode(scalars.Draw(t, "V")), "O", object(), "K", key()).Replace(conditions.Draw(t, "condition")))
			}
			schema := func() string { return fmt.Sprintf(`{"properties":{%s:%s}}`, key(), leaves.Draw(t, "leaf")) }
			shared := object()
			args := func() string { return rapid.SampledFrom([]string{shared, object()}).Draw(t, "args") }
			reply := fmt.Sprintf(`{"output":%s,"state":%s,"events":[{"tool":"a","args":%s},{"tool":"b","args":%s},{"tool":"b","args":%s,"result":%s}]}`,
				encode(values.Draw(t, "output")), args(), args(), args(), args(), object())
			expect := fmt.Sprintf(`{"required":[{"tool":"b","args":%s},{"tool":"a","where":%s}],"forbidden":[{"tool":"*","args":{%s:%s}}],"state":%s,
				"order":[{"first":{"tool":"a"},"then":{"tool":"b"},"same":[%s]}],"arguments":[{"tool":"a","schema":%s},{"tool":"a","schema":%s}],
				"output":{"equals":%s,"contains":[%s,"EMAIL"],"excludes":[%s],"matches":["\\d\\d","^ ","_"],"schema":%s},
				"limits":{"repeatedCalls":1},"noLeaks":{"values":["email"]},"cel":[%s,%s,%s]}`,
				args(), condition("args"), key(), text(), args(), key(), schema(), leaves.Draw(t, "leaf"), text(), text(), text(), leaves.Draw(t, "leaf"),
				condition("state"), condition("calls[2].result"), encode("calls[2].exists(k, v, v == "+args()+")"))
			live, stored, native := liveAndStored(t, expect, reply)
			for i, score := range stored {
				if answered[score.Outcome]++; score.Outcome != trace.TestError && score.Outcome != live[i].Outcome {
					t.Fatalf("%s was %s and is %s: %s\n%s\n%s\n%s", score.Check, live[i].Outcome, score.Outcome, score.Reason, expect, reply, native)
				}
			}
		})
	}
	if len(answered) != 3 {
		t.Errorf("the outcomes were %v", answered)
	}
}
