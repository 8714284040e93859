package production

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

func gateWith(t *testing.T, spec string) *v1alpha1.ReleaseGate {
	t.Helper()
	gate := &v1alpha1.ReleaseGate{}
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: support}, spec: {"+spec+"}}"), gate); err != nil {
		t.Fatal(err)
	}
	return gate
}

func prepared(t *testing.T, spec, fields string) *Trace {
	t.Helper()
	gate := gateWith(t, spec)
	pipeline, err := NewPipeline([]*v1alpha1.ReleaseGate{gate}, nil)
	if err != nil || Validate(gate) != nil {
		t.Fatal(err, Validate(gate))
	}
	given := &Trace{Summary: Summary{ID: "t", Origin: FromOTLP, Service: "support"}}
	text, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	if err != nil || json.Unmarshal(text, given) != nil {
		t.Fatal(err, fields)
	}
	pipeline.Prepare(given)
	given.Summarize()
	return given
}

func TestWhatAnEvaluatorMakesOfATrace(t *testing.T) {
	const (
		noRefund  = "expect: {forbidden: [{tool: refund}]}"
		mustCheck = "expect: {required: [{tool: check}]}"
		polite    = "expect: {forbidden: [{tool: refund}], assertions: [The agent is polite.]}"
		refunded  = "reply: {output: ok, events: [{tool: refund, args: {to: ann@example.com}}]}"
		checked   = "reply: {output: ok, events: [{tool: check}]}"
	)
	for name, c := range map[string]struct {
		evaluator, trace string
		want             trace.Outcome
	}{
		"a violation":                          {noRefund, refunded, trace.Fail},
		"good work":                            {noRefund, checked, trace.Pass},
		"another service's":                    {noRefund, "service: other, " + refunded, ""},
		"a violation in a trace with a gap":    {noRefund, "incomplete: lost, " + refunded, trace.Fail},
		"a gap that may hide the call":         {mustCheck, "incomplete: lost, " + refunded, trace.TestError},
		"a gap that may hide a violation":      {noRefund, "incomplete: lost, " + checked, trace.TestError},
		"a filter that keeps it":               {`where: "context.feature == 'a'", ` + noRefund, "feature: a, " + refunded, trace.Fail},
		"a filter that leaves it out":          {`where: "context.feature == 'a'", ` + noRefund, "feature: b, " + refunded, ""},
		"a check on a value that is taken out": {"expect: {required: [{tool: refund, args: {to: ann@example.com}}]}", refunded, trace.Pass},
		"rubrics wait for the judge":           {polite, checked, trace.NotRun},
		"no judge is asked about a failure":    {polite, refunded, trace.Fail},
	} {
		got := prepared(t, "run: {judge: {name: m}}, production: {evaluators: [{name: e, "+c.evaluator+"}]}", c.trace)
		if got.Outcome != c.want {
			t.Errorf("%s: got %q, want %q: %+v", name, got.Outcome, c.want, got.Evaluations)
		}
	}
}

func TestNoPartOfATraceKeepsAPrivateValue(t *testing.T) {
	got := prepared(t, "run: {redact: {fields: [customer]}}, production: {evaluators: [{name: e, expect: {arguments: [{tool: mail, schema: {properties: {to: {const: x}}}}]}}]}", `
		thread: ann@example.com, feature: ann@example.com, input: "I am Ann Smithee, ann@example.com", context: {mail: ann@example.com},
		earlier: [{role: user, content: Ann Smithee}, {role: assistant, tool: find, args: {q: ann@example.com}, result: {a: Ann Smithee}}],
		prompts: [{system: You serve Ann Smithee., messages: [{role: user, content: ann@example.com}], tools: [{description: ann@example.com}]}],
		reply: {output: Bye Ann Smithee, events: [{tool: mail, args: {to: ann@example.com}, result: {customer: Ann Smithee}}]}`)
	text, _ := json.Marshal(got)
	if strings.Contains(string(text), "ann@") || strings.Contains(string(text), "Smithee") || got.Outcome != trace.Fail || got.Tools[0] != "mail" {
		t.Errorf("stored as %s", text)
	}
	other := prepared(t, "run: {}", "thread: bo@example.com, reply: {output: ok}")
	if again := prepared(t, "run: {}", "thread: ann@example.com, reply: {output: ok}"); again.Thread != got.Thread || other.Thread == got.Thread {
		t.Errorf("the threads of ann, ann and bo are %s, %s and %s", got.Thread, again.Thread, other.Thread)
	}
}

func TestASampleIsItsShare(t *testing.T) {
	const traces, share = 20_000, 0.1
	e, taken := evaluator{Evaluator: v1alpha1.Evaluator{Name: "e", Sample: new(share)}}, 0.0
	for i := range traces {
		if e.samples(fmt.Sprintf("%032x", i)) {
			taken++
		}
	}
	if math.Abs(taken/traces-share) > 0.01 {
		t.Errorf("%v of %d were taken", taken, traces)
	}
}

func TestABadEvaluatorIsNamed(t *testing.T) {
	for evaluator, want := range map[string]string{
		"expect: {forbiden: [{tool: a}]}":                         "spec.production.evaluators[0]",
		"where: 'nope(', expect: {forbidden: [{tool: a}]}":        "spec.production.evaluators[0]: where",
		"expect: {assertions: [It is polite.]}":                   "needs run.judge",
		"expect: {answer: '42'}":                                  "are for scenarios",
		"expect: {allowed: []}}, {name: e, expect: {allowed: []}": "evaluators[1]",
		"expect: {}": "spec.production.evaluators[0]",
	} {
		if err := Validate(gateWith(t, "production: {evaluators: [{name: e, "+evaluator+"}]}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", evaluator, err, want)
		}
	}
	if _, err := NewPipeline([]*v1alpha1.ReleaseGate{gateWith(t, "run: {redact: {patterns: ['(']}}")}, nil); err == nil {
		t.Error("traces would be stored without a rule that was asked for")
	}
}
