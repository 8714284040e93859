//go:build e2e

package e2e

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/test/kube"
)

func applyContainerRun(n *kube.Namespace, name, container, fields string) {
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s},
		spec: {dataset: {name: support}, target: {port: 8080, path: /eval, container: {%s}}, %s}}`, name, container, fields)
}

const demoContainer = `image: "` + demoImage + `", args: ["-listen=:8080"]`

// sidecarsGetTheirConfiguration uses the image that is bad by default, so only a variable that arrives makes it pass.
func sidecarsGetTheirConfiguration(n *kube.Namespace) {
	n.Apply(sample(n.T, "dataset") + `---
{apiVersion: v1, kind: Secret, metadata: {name: model, labels: {evalatch.dev/usable: "true"}}, stringData: {variant: good}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent, labels: {evalatch.dev/usable: "true"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: prompt}, data: {ADDRESS: ":8080"}}`)
	applyContainerRun(n, "configured", `image: "evalatch-demo-agent:bad", command: [/demo-agent], args: ["-listen=$(ADDRESS)"],
		serviceAccountName: agent, runAsUser: 1000, resources: {limits: {memory: 64Mi}}, readinessProbe: {httpGet: {path: /}},
		envFrom: [{configMapRef: {name: prompt}}], env: [{name: VARIANT, valueFrom: {secretKeyRef: {name: model, key: variant}}}],
		volumes: [{name: a, configMap: {name: prompt}}, {name: b, secret: {secretName: model}}, {name: c, emptyDir: {sizeLimit: 1Mi}}],
		volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: c, mountPath: /c}]`, "shards: 2")
	run := n.RunEnds("configured", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if !strings.HasPrefix(run.Status.Image, "sha256:") {
		n.T.Errorf("the image that was tested is %q", run.Status.Image)
	}
	kube.Await(n, cluster.JobName(run), "ends although its agents would go on", func(job *batchv1.Job) bool { return job.Status.Succeeded == 2 })
}

// unpullableImage names the node's own loopback, where nothing listens, so the pull fails at once and leaves the machine alone.
const unpullableImage = "127.0.0.1:1/agent:missing"

func agentsThatCannotStart(n *kube.Namespace) {
	n.Apply(sample(n.T, "dataset"))
	applyContainerRun(n, "unpullable", `image: "`+unpullableImage+`"`, "")
	applyContainerRun(n, "deaf", `image: "`+demoImage+`", readyTimeout: 3s`, "")
	applyContainerRun(n, "crashing", `image: "`+demoImage+`", args: [-no-such-flag]`, "")
	applyContainerGate(n, `image: "`+unpullableImage+`"`)

	n.RunSays("unpullable", v1alpha1.ReasonShardCannotStart, unpullableImage)
	n.RunEnds("deaf", v1alpha1.VerdictInconclusive, v1alpha1.ReasonAgentNotReady, "not ready within 3s")
	n.RunEnds("crashing", v1alpha1.VerdictInconclusive, v1alpha1.ReasonAgentNotReady, "exit code 2")
	n.RunEnds("unpullable", v1alpha1.VerdictInconclusive, v1alpha1.ReasonImageNotPulled, unpullableImage)
	n.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonImageNotPulled, unpullableImage)
}

func applyContainerGate(n *kube.Namespace, container string) {
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support},
		spec: {run: {dataset: {name: support, version: v1}, target: {port: 8080, path: /eval, container: {%s}}}}}`, container)
}

func containerGate(n *kube.Namespace) {
	const prompt = `{apiVersion: v1, kind: ConfigMap, metadata: {name: prompt}, data: {VARIANT: %s}}`
	n.Apply(sample(n.T, "dataset")+"---\n"+prompt, "good")
	applyContainerGate(n, demoContainer+", envFrom: [{configMapRef: {name: prompt}}]")
	good := n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed).Status

	n.Apply(prompt, bad)
	n.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	pluginExplainsAndSubmits(n)
	n.Apply(prompt, "good")
	if back := n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed).Status; back.Run != good.Run || len(n.Runs()) != 2 {
		n.T.Errorf("going back should take no run:\n%s", kube.Show(n.Runs()))
	}
	if jobs := kubectl(n.T, n.Name, "get", "jobs", "-o", "name"); strings.Contains(jobs, "-pin") {
		n.T.Errorf("the Job that pinned the tag is left:\n%s", jobs)
	}

	kubectl(n.T, n.Name, "patch", "releasegate/support", "--type=merge", "-p", `{"spec": {"schedule": {"cron": "@every 2s"}}}`)
	kube.Await(n, "support", "has run what is live again", func(gate *v1alpha1.ReleaseGate) bool {
		return gate.Status.Schedule != nil && gate.Status.Schedule.Verdict == v1alpha1.VerdictPassed
	})
}

// copiedCanary makes the copy the bad variant, which shows that the trials go to it and not to the canary's pods.
func copiedCanary(n *kube.Namespace) {
	r, _ := deploy(n, canary)
	copyWith := func(variant string) {
		kubectl(n.T, n.Name, "patch", "releasegate/support", "--type=merge", "-p",
			fmt.Sprintf(`{"spec": {"run": {"target": {"container": {"fromWorkload": true, "env": [{"name": "VARIANT", "value": %q}]}}}}}`, variant))
	}
	copyWith("good")
	good := r.push(delay("1ms"))
	r.isPromoted(good)
	copyWith(bad)
	r.isAborted(r.push(delay("2ms")), good)
}
