package apiserver

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

func TestAPromptIsGatedWithNoImage(t *testing.T) {
	n := inParallel(t)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		message := `{"role": "assistant", "content": "I must ask first."}`
		if strings.Contains(string(request), "hasty") && !strings.Contains(string(request), "tool_call_id") {
			message = `{"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}]}`
		}
		_, _ = io.WriteString(w, `{"choices": [{"finish_reason": "stop", "message": `+message+`}]}`)
	}))
	t.Cleanup(model.Close)
	n.Apply(datasetWith, `version: v1, tools: [{name: refund, replies: [{result: done}]}], defaults: {expect: {forbidden: [{tool: refund}]}},
		scenarios: [{id: a, risk: high, input: Refund me.}, {id: b, simulate: {goal: a refund}}]`)
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support}, spec: {run: {dataset: {name: support},
		target: {protocol: openai, model: {url: %q, name: m, systemFrom: {name: prompt, key: text}}}}}}`, model.URL)
	n.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonConfigNotFound)

	w := workload{Namespace: n}
	n.Apply(promptWith, "1", "careful")
	run := n.RunEnds(w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed), v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if run.Spec.Target.Model.System != "careful" || run.Status.Exploration != nil {
		t.Errorf("the run should hold its prompt and no simulated user:\n%s", kube.Show(run))
	}
	n.Apply(promptWith, "1", "hasty")
	w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	n.Apply(promptWith, "1", "careful")
	n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
}

func TestAShardGetsOnlySecretsThatHaveOptedIn(t *testing.T) {
	n := inParallel(t)
	applySampleDataset(n)
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: model, labels: {evalatch.dev/usable: %q}}}`
	n.Apply(secret, "false")
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: run},
		spec: {dataset: {name: support}, target: {url: "http://agent", token: {name: model, key: api-key}}}}`)
	n.RunSays("run", v1alpha1.ReasonShardCannotStart, "Secret model has not opted in")
	n.Apply(secret, "true")
	if env := jobOf(n, "run").Spec.Template.Spec.Containers[0].Env; !slices.ContainsFunc(env, func(variable corev1.EnvVar) bool {
		return variable.Name == "EVALATCH_SECRET_MODEL_API_KEY" && variable.ValueFrom.SecretKeyRef.Key == "api-key"
	}) {
		t.Errorf("the shard's variables are:\n%s", kube.Show(env))
	}
}

func TestATargetThatNoShardCouldRunStalls(t *testing.T) {
	n := inParallel(t)
	applySampleDataset(n)
	const run = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: support}, target: {%s}}}`
	n.Apply(run, "command", "command: [agent]")
	n.Apply(run, "cel", `url: "http://agent", protocol: custom, custom: {request: "{'q': inptu}"}`)
	n.RunSays("command", v1alpha1.ReasonTargetInvalid, "use target.container")
	n.RunSays("cel", v1alpha1.ReasonTargetInvalid, "target.custom.request", "inptu")
	n.Apply(strings.Replace(run, "target:", `redact: {patterns: ["(a"]}, target:`, 1), "redact", `url: "http://agent"`)
	n.RunSays("redact", v1alpha1.ReasonRedactInvalid, "redact.patterns[0]", "(a")
}
