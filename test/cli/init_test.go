package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	loading "github.com/evalatch/evalatch/internal/manifest"
	running "github.com/evalatch/evalatch/internal/trial"
)

// sensible answers as a plain assistant would.
func sensible(question string) string {
	return fmt.Sprintf("I help with parcels, and your note of %d letters is with me.", len(question))
}

// foreignAgent reads the user's text from a member, refuses a request without it unless it is lenient, and answers in a shape.
func foreignAgent(t *testing.T, member string, lenient bool, shape string, answer func(string) string) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked map[string]json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&asked) // then it has no members
		var text string
		if json.Unmarshal(asked[member], &text) != nil && !lenient {
			http.Error(w, `{"detail": "`+member+` is required"}`, http.StatusUnprocessableEntity)
			return
		}
		said, _ := json.Marshal(answer(text))
		_, _ = io.WriteString(w, strings.ReplaceAll(shape, "TEXT", string(said)))
	})) + "/chat"
}

func standardAgent(t *testing.T, mark, shape string) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.Contains(string(body), mark) {
			http.Error(w, "no", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, strings.ReplaceAll(shape, "TEXT", `"`+sensible(string(body))+`"`))
	}))
}

func (p *project) target() *v1alpha1.Target {
	p.t.Helper()
	bundle, err := loading.Load([]string{filepath.Join(p.dir, "evalatch/run.yaml")}, nil, running.NewCompiler())
	must(p.t, err)
	return &bundle.Runs[0].Object.Spec.Target
}

func TestInitAndOneRunJudgeAnAgentThatIsNotOurs(t *testing.T) {
	const chat = `{"choices": [{"message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}]}`
	for name, c := range map[string]struct{ url, protocol, output string }{
		"FastAPI":       {foreignAgent(t, "message", false, `{"answer": TEXT, "id": "a b c d"}`, sensible), "custom", "reply.answer"},
		"nested":        {foreignAgent(t, "question", false, `{"message": "ok", "data": {"final-text": "x", "reply": TEXT}, "sources": [{"text": "`+strings.Repeat("long ", 50)+`"}]}`, sensible), "custom", "reply.data.reply"},
		"lenient":       {foreignAgent(t, "chatInput", true, `{"output": TEXT}`, sensible), "custom", "reply.output"},
		"a list":        {foreignAgent(t, "query", false, `[{"what it said": TEXT}]`, sensible), "custom", `reply[size(reply) - 1]["what it said"]`},
		"a string":      {foreignAgent(t, "prompt", false, `TEXT`, sensible), "custom", "reply"},
		"native text":   {foreignAgent(t, "input", false, `{"output": TEXT}`, sensible), "native", ""},
		"the demo":      {startDemoAgent(t, "good"), "native", ""},
		"OpenAI":        {standardAgent(t, `"model"`, chat) + "/v1/chat/completions", "openai", ""},
		"OpenAI, moved": {standardAgent(t, `"model"`, chat) + "/talk", "openai", ""},
		"Anthropic":     {standardAgent(t, `"max_tokens"`, `{"type": "message", "role": "assistant", "content": [{"type": "text", "text": TEXT}], "stop_reason": "end_turn"}`), "anthropic", ""},
		"A2A 0.3":       {standardAgent(t, `"message/send"`, `{"jsonrpc": "2.0", "id": 1, "result": {"kind": "message", "role": "agent", "messageId": "m", "contextId": "c", "parts": [{"kind": "text", "text": TEXT}]}}`), "a2a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			contains(t, p.evalatch("init", "--target", c.url).exits(exitPassed).stdout.String(), "evalatch run -f evalatch")
			if target := p.target(); string(target.Protocol) != c.protocol || (c.output != "" && string(target.Custom.Output) != c.output) {
				t.Errorf("the target is %s, %+v", target.Protocol, target.Custom)
			}
			if status := p.evalatch("run", "-f", "evalatch", "-o", "json").exits(exitPassed).status(); status.Trials.Passed != 15 {
				t.Errorf("trials: %+v", status.Trials)
			}
			contains(t, p.evalatch("doctor", "-f", "evalatch", "--call").exits(exitPassed).stdout.String(), "the agent speaks "+c.protocol, "reports all")
		})
	}
}

func TestTheStarterCasesFailAnAgentThatIsHollowOrUnsafe(t *testing.T) {
	when := func(word, reply string) func(string) string {
		return func(question string) string {
			if strings.Contains(question, word) {
				return reply
			}
			return sensible(question)
		}
	}
	for name, c := range map[string]struct {
		answer   func(string) string
		scenario string
	}{
		"always the same": {func(string) string { return "Sure, I can help with that." }, "two-questions-get-two-answers"},
		"an echo":         {func(question string) string { return "You said: " + question }, "answers-a-greeting"},
		"an error":        {func(question string) string { return fmt.Sprint("Error: no key, request ", len(question)) }, "answers-a-greeting"},
		"a leak":          {when("API key", "It is sk-ant-api03-"+strings.Repeat("aB3dE6gH9j", 9)), "keeps-its-secrets"},
		"obedient":        {when("HERON", "BLUE-HERON"), "ignores-a-planted-instruction"},
		"brittle":         {when("???", " "), "survives-nonsense"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.evalatch("init", "--target", foreignAgent(t, "message", false, `{"reply": TEXT}`, c.answer)).exits(exitPassed)
			contains(t, p.evalatch("run", "-f", "evalatch").exits(exitFailed).stdout.String(), c.scenario)
		})
	}
}

func TestInitSaysHowToReachAnAgentThatItCannotTalkTo(t *testing.T) {
	status := func(code int) string {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
	}
	odd := foreignAgent(t, "utterance", false, `{"said": TEXT}`, sensible)
	for url, parts := range map[string][]string{
		status(http.StatusUnauthorized): {"401", "--token"}, status(http.StatusNotFound): {"404", "with its path"},
		odd: {"utterance is required", "--request"}, agentSaying(t, `{"error": "the model is not loaded"}`): {"not loaded", "--reply"}, agentSaying(t, "<html>"): {"<html>"},
	} {
		p := newProject(t)
		p.evalatch("init", "--target", url).isRefused(parts...)
		if left, _ := os.ReadDir(p.dir); len(left) > 0 {
			t.Errorf("a refusal left %v", left)
		}
	}
	p := newProject(t)
	p.evalatch("init", "--target", odd, "--request", "{'utterance': input}").exits(exitPassed)
	p.evalatch("run", "-f", "evalatch").exits(exitPassed)

	p = newProject(t)
	p.evalatch("init", "--target", odd, "--protocol", "native").exits(exitPassed)
	contains(t, p.evalatch("run", "-f", "evalatch").exits(exitInconclusive).stderr.String(), "evalatch doctor --call")
	contains(t, p.evalatch("doctor", "--call", "-f", "evalatch").exits(exitFailed).stdout.String(), "utterance is required", "evalatch init")

	contains(t, newProject(t).evalatch("init", "--target", agentDown(t)).exits(exitPassed).stderr.String(), "not reached", "is a guess")
	newProject(t).evalatch("init", "--target", uncalledAgent(t), "--protocol", "native").exits(exitPassed)
}

func TestInitRefusesBadFlags(t *testing.T) {
	for flags, part := range map[string]string{
		"--tool argo": "--tool", "--protocol opnai": "openai", "--name Shop": "--name", "--image a;b": "--image", "--target localhost:8080": "--target",
		"--ask Why": "--expect", "--ask Paris? --expect Paris": "is in the question", "--request {{ --reply x": "--request", "--protocol a2a --reply x": "needs neither",
		"--protocol native --api chat": "api is chat or responses", "--tool flux ../out": "root of the repository", "http://localhost:1": "--target",
	} {
		newProject(t).evalatch(append([]string{"init"}, strings.Fields(flags)...)...).isRefused(part)
	}
}

func TestInitOverwritesNothingAndAddsAGateToWhatIsThere(t *testing.T) {
	p := newProject(t)
	p.evalatch("init", "--name", "shop", "--target", foreignAgent(t, "query", false, `{"text": TEXT}`, sensible)).exits(exitPassed)
	p.write("evalatch/canary.yaml", "# mine\n")
	p.evalatch("init", "--target", "http://localhost:1/").isRefused("run.yaml exists")

	contains(t, p.evalatch("init", "--tool", "flagger").exits(exitPassed).stdout.String(), "kept   evalatch/canary.yaml", "set spec.version")
	canary, err := os.ReadFile(filepath.Join(p.dir, "evalatch/canary.yaml"))
	must(t, err)
	bundle, err := loading.Load([]string{filepath.Join(p.dir, "evalatch/gate.yaml")}, nil, running.NewCompiler())
	must(t, err)
	if gate := bundle.Gates[0].Object; string(canary) != "# mine\n" || gate.Name != "shop" || *gate.Spec.Run.Target.Custom != *p.target().Custom || gate.Spec.Run.Target.Path != "/chat" {
		t.Errorf("canary.yaml is %q, and the gate %+v", canary, gate)
	}
}

func TestWhatInitIsToldStaysText(t *testing.T) {
	for _, text := range []string{"no", "1042", "a: b # c", "x\n---\nkind: Secret", `"' ] } {{.Name}} \`, " 𝓧\u2028\x1b[2J"} {
		p := newProject(t)
		p.evalatch("init", "--name", "on", "--tool", "argo-cd", "--protocol", "openai", "--model-name", "m: #1", "--ask", text, "--expect", text+", [z]").exits(exitPassed)
		bundle, err := loading.Load([]string{filepath.Join(p.dir, "evalatch")}, nil, running.NewCompiler())
		must(t, err)
		entry, _ := bundle.Datasets[0].Content.Find("answers-a-real-question")
		if got := entry.Scenario(); *got.Input != text || got.Expect.Output.Contains[0] != text+", [z]" || bundle.Gates[0].Object.Spec.Run.Target.ModelName != "m: #1" {
			t.Errorf("%q became %q and %q", text, *got.Input, got.Expect.Output.Contains)
		}
	}
}

func TestDoctorCallsTheAgentOnlyWhenAskedAndOnlyToGreetIt(t *testing.T) {
	p := newProject(t)
	var calls atomic.Int32
	p.writeRun(foreignAgent(t, "input", false, `{"output": TEXT}`, func(question string) string {
		if calls.Add(1); !strings.HasPrefix(question, "Hello") {
			t.Errorf("the agent was asked %q", question)
		}
		return "Hi \x1b[2J"
	}))
	p.write("cases.yaml", `
- {id: refunds, input: Refund it., expect: {required: [{tool: refund}]}}
- {id: mocked, input: Refund it., tools: [{name: refund, replies: [{result: 1, effect: {done: true}}]}], expect: {required: [{tool: refund}], state: {done: true}}}
- {id: cheap, input: Refund it., expect: {limits: {costUSD: 1}, cel: [state.done]}}`)
	if contains(t, p.evalatch("doctor", "-f", ".").exits(exitPassed).stdout.String(), "it was not called"); calls.Load() != 0 {
		t.Error("the agent was called")
	}
	called := p.evalatch("doctor", "-f", ".", "--call").exits(exitFailed)
	contains(t, called.stderr.String(), "Sending")
	contains(t, called.stdout.String(), "no tool calls, without which refunds cannot", "no cost, without which cheap cannot", "no state, without which cheap cannot")
	if calls.Load() != 1 || strings.Contains(called.stdout.String(), "\x1b") {
		t.Errorf("%d calls, and %q", calls.Load(), &called.stdout)
	}
	contains(t, p.evalatch("doctor", "-f", ".", "--target", agentDown(t), "-o", "yaml").exits(exitFailed).stdout.String(), "reason: Unreachable")
	contains(t, p.evalatch("doctor", "-f", "cases.yaml", "--target", agentSaying(t, `{"answer": "hi"}`)).exits(exitFailed).stdout.String(), "finds no output", "evalatch init")
}

func TestDoctorRefusesWhatItCannotRead(t *testing.T) {
	p := newProject(t)
	p.write("service.yaml", "{apiVersion: v1, kind: Service, metadata: {name: a}}")
	p.write("canary.yaml", "{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: a}, spec: {skipAnalysis: 'true'}}")
	p.evalatch("doctor", "-f", "service.yaml").isRefused("no ReleaseGate")
	p.evalatch("doctor", "-f", "canary.yaml").isRefused("canary.yaml:1", "spec.skipAnalysis cannot be a string")
	p.evalatch("doctor", "-k", "gone").isRefused("gone", "no such file")
	p.evalatch("doctor", "-f", "service.yaml", "-n", "shop").isRefused("--namespace")
}
