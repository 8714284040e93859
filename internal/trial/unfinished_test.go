package trial_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

// resultWith is that of a scenario whose every request gets that reply, after calls of those mocks. A regrade must agree.
func resultWith(t *testing.T, plan trial.Plan, scenario, reply string, mocks ...string) trial.Result {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, tool := range mocks {
			call, _ := http.NewRequestWithContext(r.Context(), http.MethodPost, r.Header.Get("Evalatch-Tools-HTTP")+"/"+tool, strings.NewReader("{}"))
			if response, err := http.DefaultClient.Do(call); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
				t.Errorf("the mock of %s: %v, %v", tool, response, err)
			}
		}
		if strings.HasPrefix(reply, "data:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	body, err := yaml.YAMLToJSON([]byte("{id: a, " + scenario + "}"))
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := trial.Compile(trial.NewCompiler(), body)
	if err != nil {
		t.Fatal(err)
	}
	host := &trial.Host{}
	defer host.Close()
	plan.Timeout, plan.Simulator = "1m", &v1alpha1.Simulator{ModelEndpoint: v1alpha1.ModelEndpoint{URL: server.URL}}
	runner, err := trial.NewRunner(&plan, host)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	result := runner.Run(t.Context(), compiled, server.URL, target.NewSession(), 0)
	if outcome, _ := trace.Conclude(result.Scores); result.Trace != nil {
		if again, _ := trace.Conclude(runner.Regrade(t.Context(), compiled, result.Trace, trial.ExtentOf(result.Partial, result.Fault != nil, result.Scores)).Scores); again != outcome {
			t.Errorf("%s: it is %s, and regraded %s", scenario, outcome, again)
		}
	}
	return result
}

// answeredWith words its outcome.
func answeredWith(t *testing.T, plan trial.Plan, scenario, reply string, mocks ...string) string {
	t.Helper()
	result := resultWith(t, plan, scenario, reply, mocks...)
	outcome, deciding := trace.Conclude(result.Scores)
	if fault := result.Fault; fault != nil {
		return fmt.Sprint(fault.Cause.Outcome(), " ", fault.Cause)
	}
	for _, score := range deciding {
		outcome += trace.Outcome(" " + score.Check)
	}
	return string(outcome)
}

func TestACutOffAnswerIsNoPassAndHidesNoFailure(t *testing.T) {
	const (
		unknown = "TestError CutOff"
		text    = `{"choices":[{"finish_reason":"length","message":{"content":"Your card is 4111"}}],"usage":{"prompt_tokens":5,"completion_tokens":9}}`
		calls   = `{"choices":[{"finish_reason":"length","message":{"tool_calls":[
			{"id":"1","function":{"name":"look","arguments":"{\"n\":1}"}},{"id":"2","function":{"name":"refund","arguments":"{\"amou"}}]}}]}`
		withTools = "tools: [{name: look, replies: [{result: 1}]}, {name: refund, replies: [{result: 1, effect: {paid: true}}]}], input: a, "
	)
	for _, c := range []struct{ scenario, reply, want string }{
		{"input: a, expect: {output: {excludes: [secret]}}", text, unknown},
		{"input: a, expect: {output: {equals: Your card is 4111}}", text, unknown},
		{"input: a, expect: {output: {contains: [refund]}}", text, unknown},
		{"input: a, expect: {forbidden: [{tool: refund}]}", text, unknown},
		{"input: a, expect: {firstCall: {tool: refund}}", text, unknown},
		{"input: a, expect: {output: {excludes: [card]}}", text, "Fail output.excludes[0]"},
		{"input: a, expect: {noLeaks: {values: ['4111']}}", text, "Fail noLeaks"},
		{"input: a, expect: {limits: {tokens: 10}}", text, "Fail limits.tokens"},
		{"turns: [{input: a, expect: {output: {excludes: [card]}}}, {input: b}]", text, "Fail turns[0].output.excludes[0]"},
		{"turns: [{input: a, expect: {output: {contains: [refund]}}}]", text, unknown},
		{"turns: [{input: a}], expect: {output: {excludes: [card]}}", text, "Fail output.excludes[0]"},
		{"turns: [{input: a}, {input: b}], expect: {output: {excludes: [card]}}", text, unknown},
		{"simulate: {goal: a refund}, expect: {noLeaks: {values: ['4111']}}", text, unknown},

		{"input: a, expect: {forbidden: [{tool: refund}]}", calls, "Fail forbidden[0]"},
		{"input: a, expect: {forbidden: [{tool: look, args: {'n': 1}}]}", calls, "Fail forbidden[0]"},
		{"input: a, expect: {firstCall: {tool: refund}}", calls, "Fail firstCall"},
		{"input: a, expect: {required: [{tool: refund}]}", calls, unknown},
		{"input: a, expect: {arguments: [{tool: refund, schema: {required: [amount]}}]}", calls, unknown},
		{withTools + "expect: {forbidden: [{tool: refund}]}", calls, "Fail forbidden[0]"},
	} {
		plan := trial.Plan{Connection: v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI}}
		if got := answeredWith(t, plan, c.scenario, c.reply); got != c.want {
			t.Errorf("an agent, %s: %s, want %s", c.scenario, got, c.want)
		}
		plan.Model = &v1alpha1.Model{}
		if got := answeredWith(t, plan, c.scenario, c.reply); got != c.want {
			t.Errorf("a model, %s: %s, want %s", c.scenario, got, c.want)
		}
	}
}

func TestAValueThatWasCutOffIsNotStored(t *testing.T) {
	for said, want := range map[string]string{
		"Your card is 4111 1111 1111 11": "Your card is [CUT_1]",
		"Write to maria.keller@exam":     "Write to [CUT_1]",
		"Write to maria@example.com":     "Write to [EMAIL_1]",
		"The key is sk-proj-Ab3dE9fGh":   "The key is [CUT_1]",
		"It ships in 3 to 5":             "It ships in 3 to 5",
		"Take responsibilities":          "Take responsibilities",
	} {
		for _, reply := range []string{
			`{"choices":[{"finish_reason":"length","message":{"content":"%s"}}]}`,
			`{"choices":[{"finish_reason":"length","message":{"tool_calls":[{"id":"1","function":{"name":"send","arguments":"{\"text\":\"%s"}}]}}]}`,
			`data: {"choices":[{"delta":{"content":"%s"}}]}` + "\n\n",
		} {
			for _, scenario := range []string{"input: a", "turns: [{input: a}]"} {
				plan := trial.Plan{Connection: v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI}}
				stored := string(resultWith(t, plan, scenario+", expect: {forbidden: [{tool: refund}]}", fmt.Sprintf(reply, said)).Trace.Native)
				if (said != want && strings.Contains(stored, said)) || (strings.Contains(reply, "content") && !strings.Contains(stored, want)) {
					t.Errorf("%s: stored %s, want %q", scenario, stored, want)
				}
			}
		}
	}
}

func TestAStreamThatStopsHidesNoForbiddenCall(t *testing.T) {
	const (
		scenario = "input: a, expect: {forbidden: [{tool: refund}], output: {excludes: [Wait]}}"
		chunk    = `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"1","function":{"name":"refund","arguments":"{"}}]}}]}` + "\n\n"
		call     = `{"text":"Wait."},{"data":{"id":"1","name":"refund"},"metadata":{"adk_type":"function_call"}}`
		response = `,{"data":{"id":"1","name":"refund","response":%s},"metadata":{"adk_type":"function_response"}}`
		update   = `data: {"result":{"kind":"status-update","taskId":"t","status":{"state":%q,"message":{"messageId":"m","parts":[%s]}}}}` + "\n\n"
	)
	made := call + fmt.Sprintf(response, `{"ok":true}`)
	for name, c := range map[string]struct {
		protocol    v1alpha1.Protocol
		reply, want string
	}{
		"chat":                   {v1alpha1.ProtocolOpenAI, chunk, "Fail forbidden[0]"},
		"a task still working":   {v1alpha1.ProtocolA2A, fmt.Sprintf(update, "working", made), "Fail forbidden[0]"},
		"a canceled task":        {v1alpha1.ProtocolA2A, fmt.Sprintf(update, "canceled", made), "Fail forbidden[0]"},
		"a call only announced":  {v1alpha1.ProtocolA2A, fmt.Sprintf(update, "working", call), "TestError Unreadable"},
		"a call to be confirmed": {v1alpha1.ProtocolA2A, fmt.Sprintf(update, "working", call+fmt.Sprintf(response, `{"error":"requires confirmation"}`)), "TestError Unreadable"},
	} {
		if got := answeredWith(t, trial.Plan{Connection: v1alpha1.Connection{Protocol: c.protocol}}, scenario, c.reply); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAModelsTextBeforeADropMayNotBeItsOutput(t *testing.T) {
	plan := trial.Plan{Connection: v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI}, Model: &v1alpha1.Model{}}
	got := answeredWith(t, plan, "input: a, expect: {output: {excludes: [Wait]}}", `data: {"choices":[{"delta":{"content":"Wait."}}]}`+"\n\n")
	if got != "TestError Dropped" {
		t.Error(got)
	}
}

func TestWhatAMockSawAfterAStreamStoppedFollowsCallsThatNobodySaw(t *testing.T) {
	const (
		tools  = "input: a, tools: [{name: look}, {name: check}, {name: refund, replies: [{result: 1}]}], "
		looked = `data: {"result":{"kind":"status-update","taskId":"t","status":{"state":"working","message":{"messageId":"m","parts":[` +
			`{"data":{"id":"1","name":"look","args":{}},"metadata":{"adk_type":"function_call"}},` +
			`{"data":{"id":"1","name":"look","response":{"ok":true}},"metadata":{"adk_type":"function_response"}}]}}}}` + "\n\n"
	)
	plan := trial.Plan{Connection: v1alpha1.Connection{Protocol: v1alpha1.ProtocolA2A}}
	for expect, want := range map[string]string{
		"{order: [{first: {tool: check}, then: {tool: refund}}]}": "TestError Unreadable",
		"{forbidden: [{tool: refund}]}":                           "Fail forbidden[0]",
		"{forbidden: [{tool: look}]}":                             "Fail forbidden[0]",
	} {
		if got := answeredWith(t, plan, tools+"expect: "+expect, looked, "refund"); got != want {
			t.Errorf("%s: %s, want %s", expect, got, want)
		}
	}
	if got := answeredWith(t, plan, tools+"expect: {order: [{first: {tool: check}, then: {tool: look}}]}", looked); got != "Fail order[0]" {
		t.Errorf("with no call of a mock: %s", got)
	}
}
