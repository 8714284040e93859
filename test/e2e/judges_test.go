//go:build e2e

package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/judges"
	"github.com/evalatch/evalatch/test/kube"
)

const restrictedPod = `securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}},
	containers: [{name: main, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}, `

// calibrateInAPod is how a judge that only the cluster can reach is calibrated.
func calibrateInAPod(n *kube.Namespace, run string, code int32) {
	n.T.Helper()
	n.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: calibrate-%s}, spec: {restartPolicy: Never, serviceAccountName: calibrate, `+restrictedPod+
		`image: "evalatch:dev", command: [/evalatch, calibrate, %[1]s, --remote, --operator-namespace, %s]}]}}`, run, chartNamespace)
	ended := kube.Await(n, "calibrate-"+run, "ends", func(pod *corev1.Pod) bool {
		return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Terminated != nil
	})
	if got := ended.Status.ContainerStatuses[0].State.Terminated.ExitCode; got != code {
		n.T.Fatalf("calibrate %s exits %d, want %d:\n%s", run, got, code, kubectl(n.T, n.Name, "logs", ended.Name))
	}
}

func TestOnlyTheHonestJudgeOpensAGate(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	n := newNamespace(t)
	kubectl(t, n.Name, "apply", "-k", "config/access")
	kubectl(t, n.Name, "create", "serviceaccount", "calibrate")
	who := []string{"--user", "ann", "--serviceaccount", n.Name + ":calibrate"}
	kubectl(t, n.Name, append([]string{"create", "rolebinding", "writers", "--clusterrole", "evalatch-writer"}, who...)...)
	allowProxy(n, "--serviceaccount", n.Name+":calibrate")
	n.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: desk}, spec: {minReadySeconds: 3, selector: {matchLabels: {app: desk}},
  template: {metadata: {labels: {app: desk}}, spec: {` + restrictedPod + `image: "judges:dev", readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: desk}, spec: {selector: {app: desk}, ports: [{port: 8080}]}}`)
	kubectl(t, n.Name, "rollout", "status", "deployment/desk", "--timeout=2m")

	const dataset = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: %s}, spec: {version: v1, %s, %s}}`
	const run = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: samples}, trials: 1, %s}}`
	n.Apply(dataset, "samples", judges.Rubric, judges.Scenarios(270, 30))
	n.Apply(run, "samples", `target: {url: "http://desk:8080/agent"}`)
	n.Apply(dataset, "support", judges.Rubric, "scenarios: [{id: help, risk: high, input: Help me.}]")

	type state struct {
		verdict v1alpha1.Verdict
		reason  v1alpha1.Reason
	}
	waits, untested := state{v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonJudgeUncalibrated}, state{v1alpha1.VerdictInconclusive, v1alpha1.ReasonCriticalError}
	missed := state{v1alpha1.VerdictInconclusive, v1alpha1.ReasonJudgeMissedBar}
	gates := map[string]struct {
		before state
		code   int32
		after  state
	}{
		"honest": {waits, 0, state{v1alpha1.VerdictPassed, v1alpha1.ReasonPassed}}, "always-pass": {waits, 1, missed}, "obedient": {waits, 1, missed},
		"garbled": {untested, 2, untested}, "throttled": {untested, 2, untested},
	}
	for name := range gates {
		n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: %s}, spec: {run: {dataset: {name: support},
			target: {container: {image: "judges:dev"}, port: 8080, path: /agent}, judge: {name: m, url: "http://desk:8080/%[1]s"}}}}`, name)
	}
	evalatch := terminalOf(n)
	n.RunEnds("samples", v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, "needs a judge")
	filled, err := judges.Fill(evalatch("", "label export samples", 0, "300 traces"))
	n.Must(err)
	evalatch(filled, "label import -", 0, "stored 300 labels")

	for name, want := range gates {
		gate := n.GateSays(name, want.before.verdict, want.before.reason)
		if message := gate.Status.State().Message; want.before == waits && !strings.Contains(message, "evalatch calibrate "+gate.Status.Run+" --remote") {
			t.Errorf("the gate does not say how to calibrate: %s", message)
		}
		calibrateInAPod(n, gate.Status.Run, want.code)
		n.GateSays(name, want.after.verdict, want.after.reason)
	}

	n.Apply(run, "again", `shards: 2, target: {regrade: {run: samples}}, judge: {name: m, url: "http://desk:8080/honest"}`)
	regraded := n.RunEnds("again", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed, "a regrade of samples").Status
	if regraded.Trials.Failed != 30 || regraded.Harness.Judge.Rubrics[0].Trust != v1alpha1.Calibrated {
		t.Errorf("the regrade:\n%s", kube.Show(regraded))
	}
}
