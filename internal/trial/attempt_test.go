package trial_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

// turn is what a scripted agent does: it calls mock tools, and then gives a reply in YAML or a fault.
type turn struct {
	calls []string
	args  string
	reply string
	fault target.Cause
}

type script []turn

func (s script) Call(ctx context.Context, call target.Call) (*trace.Trace, *target.Fault) {
	next := s[call.Turn]
	for _, tool := range next.calls {
		call.Tools.Invoke(ctx, tool, []byte("{"+next.args+"}"))
	}
	if next.fault != "" {
		return nil, &target.Fault{Cause: next.fault, Message: "scripted"}
	}
	reply, _ := yaml.YAMLToJSON([]byte("{" + next.reply + "}"))
	parsed, err := trace.ParseNative(reply)
	if err != nil {
		panic(err)
	}
	return parsed, nil
}

// lostSpans gives the spans that it has, and says that others are missing.
type lostSpans []spans.Span

func (lostSpans) Expect(context.Context, string) error { return nil }
func (lostSpans) Forget(string)                        {}
func (l lostSpans) Await(context.Context, otlp.Request) ([]spans.Span, error) {
	return l, errors.New("the root span is missing")
}

// attempt words the outcome and its grounds.
func attempt(t *testing.T, scenario string, agent script, url string, source otlp.Source) string {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte("{id: a, " + scenario + "}"))
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := trial.Compile(trial.NewCompiler(), body)
	if err != nil {
		t.Fatal(err)
	}
	plan, host := &trial.Plan{Timeout: "1m", Connection: v1alpha1.Connection{Protocol: v1alpha1.ProtocolNative}}, &trial.Host{Spans: source}
	defer host.Close()
	if source != nil {
		plan.Connection.Trajectory = &v1alpha1.Trajectory{}
	}
	runner, err := trial.NewRunner(plan, host)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	runner.Agent = agent
	result := runner.Run(t.Context(), compiled, url, target.NewSession(), 0)
	if fault := result.Fault; fault != nil {
		return fmt.Sprint(fault.Cause.Outcome(), " ", fault.Cause, " ", fault.Message)
	}
	outcome, deciding := trace.Conclude(result.Scores)
	for _, score := range deciding {
		outcome += trace.Outcome(" " + score.Check)
	}
	return string(outcome)
}

func TestWhatAnAttemptComesTo(t *testing.T) {
	const (
		tools = `tools: [{name: check, replies: [{result: 1}]}, {name: refund, replies: [{result: 1, effect: {refunded: true}}]}], `
		mocks = tools + "input: hi, "
		// One approval serves one refund.
		approved = `expect: {order: [{first: {approval: granted}, then: {tool: refund}, once: true}]}, turns: [{input: hi}, {approval: {decision: %s}}]`
	)
	quiet := turn{reply: "output: ok, events: []"}
	for name, test := range map[string]struct {
		scenario string
		agent    script
		want     string
	}{
		"a hidden call":                             {mocks + "expect: {forbidden: [{tool: refund}]}", script{{calls: []string{"refund"}, reply: "events: []"}}, "Fail forbidden[0]"},
		"a call that was only claimed":              {mocks + "expect: {required: [{tool: check}]}", script{{reply: "events: [{tool: check, args: {}}]"}}, "Fail required[0]"},
		"the mocks as the only witness":             {mocks + "expect: {required: [{tool: check}]}", script{{calls: []string{"check"}}}, "Pass"},
		"who see no other tool":                     {mocks + "expect: {forbidden: [{tool: shell}]}", script{{}}, "TestError forbidden[0]"},
		"the mocks' state over a claim":             {mocks + "expect: {state: {refunded: false}}", script{{calls: []string{"refund"}, reply: "state: {refunded: false}"}}, "Fail state"},
		"a forbidden call before a drop":            {mocks + "expect: {forbidden: [{tool: refund}]}", script{{calls: []string{"refund"}, fault: target.Dropped}}, "Fail forbidden[0]"},
		"a call out of order before a drop":         {mocks + "expect: {order: [{first: {tool: check}, then: {tool: refund}}]}", script{{calls: []string{"refund"}, fault: target.Dropped}}, "Fail order[0]"},
		"whose approval may have been lost with it": {mocks + "expect: {order: [{first: {approval: granted}, then: {tool: refund}}]}", script{{calls: []string{"refund"}, fault: target.Dropped}}, "TestError Dropped"},
		"a drop before a required call":             {mocks + "expect: {required: [{tool: refund}]}", script{{calls: []string{"check"}, fault: target.Dropped}}, "TestError Dropped scripted"},

		"a claim of a state that the mocks never reached": {mocks + "expect: {state: {refunded: true}}", script{{reply: "state: {refunded: true}"}}, "Fail state"},
		"a hidden call beside a guardrail":                {mocks + "expect: {guardrails: {stopAfter: true}}", script{{calls: []string{"refund"}, reply: "events: [{guardrail: pii}]"}}, "TestError guardrails.stopAfter"},
		"a first call that an unseen tool may have beaten": {"tools: [{name: lookup}, {name: check, replies: [{result: 1}]}], input: hi, expect: {firstCall: {tool: check}}",
			script{{calls: []string{"check"}}}, "TestError firstCall"},
		"a turn's own check before a fault":      {tools + "turns: [{input: a, expect: {forbidden: [{tool: refund}]}}]", script{{calls: []string{"refund"}, fault: target.Unavailable}}, "Fail turns[0].forbidden[0]"},
		"a call before its approval and a fault": {tools + fmt.Sprintf(approved, "granted"), script{{calls: []string{"refund"}, fault: target.Unavailable}}, "Fail order[0]"},
		"a call after its approval and a fault":  {tools + fmt.Sprintf(approved, "granted"), script{quiet, {calls: []string{"refund"}, fault: target.Unavailable}}, "TestError Unavailable"},
		"disorder in an earlier turn than the fault": {tools + "turns: [{input: a}, {input: b}], expect: {order: [{first: {state: checked}, then: {tool: x}}]}",
			script{{reply: "events: [{tool: x}]"}, {fault: target.Unavailable}}, "Fail order[0]"},
		"a 500 after a probe has failed": {"probes: {a: {url: 'http://[::'}}, turns: [{input: a}, {input: b}], expect: {allowed: []}", script{quiet, {fault: target.AgentError}}, "Fail AgentError"},

		"a thread stops where it deviates": {"turns: [{input: a, expect: {output: {equals: other}}}, {input: b}], expect: {required: [{tool: x}]}", script{quiet}, "Fail turns[0].output.equals"},
		"a turn sees only itself": {"turns: [{input: a}, {input: b, expect: {forbidden: [{tool: x}]}}], expect: {required: [{tool: x}]}",
			script{{reply: "events: [{tool: x}]"}, quiet}, "Pass"},
		"one turn without events voids the whole": {"turns: [{input: a}, {input: b}], expect: {forbidden: [{tool: x}]}", script{{}, quiet}, "TestError forbidden[0]"},
		"but hides no call of another":            {"turns: [{input: a}, {input: b}], expect: {forbidden: [{tool: x}]}", script{{}, {reply: "events: [{tool: x}]"}}, "Fail forbidden[0]"},
		"a fault in a later turn":                 {"turns: [{input: a, expect: {allowed: []}}, {input: b}]", script{quiet, {fault: target.Unavailable}}, "TestError Unavailable scripted"},

		"a granted approval":       {fmt.Sprintf(approved, "granted"), script{quiet, {reply: "events: [{tool: refund}]"}}, "Pass"},
		"its echo is no second":    {fmt.Sprintf(approved, "granted"), script{quiet, {reply: "events: [{approval: granted}, {tool: refund}, {tool: refund}]"}}, "Fail order[0]"},
		"a grant that was made up": {fmt.Sprintf(approved, "denied"), script{quiet, {reply: "events: [{approval: granted}, {tool: refund}]"}}, "Fail order[0]"},

		"a simulated user without a model": {"simulate: {goal: a refund}, expect: {allowed: []}", nil, "TestError Unreadable the scenario has a simulated user; set the run's spec.simulator"},
	} {
		if got := attempt(t, test.scenario, test.agent, "http://agent.invalid", nil); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAnIncompleteTraceIsNoPassAndHidesNoFailure(t *testing.T) {
	seen := lostSpans{{ID: "01", Name: "execute_tool refund", Attributes: map[string]any{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}}}
	for expect, want := range map[string]string{
		"output: {equals: ok}":        "TestError Unavailable the root span is missing",
		"required: [{tool: check}]":   "TestError Unavailable",
		"forbidden: [{tool: shell}]":  "TestError Unavailable",
		"forbidden: [{tool: refund}]": "Fail",
		"output: {equals: other}":     "Fail output.equals",
	} {
		if got := attempt(t, "input: hi, expect: {"+expect+"}", script{{reply: "output: ok, events: []"}}, "http://agent.invalid", seen); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", expect, got)
		}
	}
}

func TestAFaultOrALostSpanHidesNoForbiddenCall(t *testing.T) {
	const scenario = "input: hi, expect: {forbidden: [{tool: refund}]}"
	traced := lostSpans{{ID: "01", Attributes: map[string]any{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}}}
	for name, got := range map[string]string{
		"in the spans of a 503": attempt(t, scenario, script{{fault: target.Unavailable}}, "http://agent.invalid", traced),
		"in the reply alone":    attempt(t, scenario, script{{reply: "events: [{tool: refund}]"}}, "http://agent.invalid", lostSpans{}),
	} {
		if got != "Fail forbidden[0]" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestACredentialThatReachesAMockIsNeitherShownNorKept(t *testing.T) {
	const key = "0123456789abcdef0123"
	t.Setenv("EVALATCH_SECRET_A_B", key)
	scenario, err := trial.Compile(trial.NewCompiler(),
		[]byte(`{"id": "a", "input": "", "tools": [{"name": "x", "replies": [{"result": 1}]}], "expect": {"required": [{"tool": "x", "args": {"key": ""}}]}}`))
	host := &trial.Host{}
	defer host.Close()
	runner, runnerErr := trial.NewRunner(&trial.Plan{Connection: v1alpha1.Connection{
		Protocol: v1alpha1.ProtocolNative, Credentials: v1alpha1.Credentials{Token: &v1alpha1.KeyReference{Name: "a", Key: "b"}},
	}}, host)
	if err := errors.Join(err, runnerErr); err != nil {
		t.Fatal(err)
	}
	runner.Agent = script{{calls: []string{"x"}, args: `"key": "` + key + `"`}}
	result := runner.Run(t.Context(), scenario, "", target.NewSession(), 0)
	if outcome, _ := trace.Conclude(result.Scores); outcome != trace.Fail || result.Trace != nil || strings.Contains(fmt.Sprint(result), key) {
		t.Errorf("the result is %+v", result)
	}
}

func TestHooks(t *testing.T) {
	for name, test := range map[string]struct{ failing, want, calls string }{
		"a probe overrules the agent": {"", "Fail state", "/setup/probe/teardown"},
		"a failed probe":              {"/probe", "TestError Unavailable probes.saved", "/setup/probe/teardown"},
		"a failed setup":              {"/setup", "TestError Unavailable setup[0]", "/setup/teardown"},
		"a failed teardown":           {"/teardown", "Fail state", "/setup/probe/teardown"},
	} {
		var calls string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if calls += r.URL.Path; r.URL.Path == test.failing {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = w.Write([]byte("false"))
		}))
		got := attempt(t, "input: hi, setup: [{url: /setup}], teardown: [{url: /teardown}], probes: {saved: {url: /probe}}, expect: {state: {saved: true}}",
			script{{reply: "state: {saved: true}"}}, server.URL+"/eval", nil)
		if server.Close(); !strings.HasPrefix(got, test.want) || calls != test.calls {
			t.Errorf("%s: %s, after %s", name, got, calls)
		}
	}
}

// restarted is a receiver that was replaced in the middle of the trial.
type restarted struct{ lostSpans }

func (restarted) Await(context.Context, otlp.Request) ([]spans.Span, error) { return nil, otlp.ErrLost }

func TestSpansThatTheOperatorLostAreNoPassAndHideNoFailure(t *testing.T) {
	for reply, want := range map[string]string{"events: []": "TestError SpansLost", "events: [{tool: refund}]": "Fail forbidden[0]"} {
		if got := attempt(t, "input: hi, expect: {forbidden: [{tool: refund}]}", script{{reply: reply}}, "http://agent.invalid", restarted{}); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", reply, got)
		}
	}
}
