//go:build e2e && linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/refunds"
)

// The benchmarks in this file need the local cluster of hack/bench-cluster.sh.

const (
	refundsImage = "refunds:dev"
	noOpJob      = `
apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: nothing
        image: pause:local
        command: [/busybox, "true"]
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`
)

// BenchmarkSmallRun times kubectl apply to a verdict, in turns with a Job that does nothing.
func BenchmarkSmallRun(b *testing.B) {
	const scenarios, k, rounds = 50, 4, 5
	connect(b)
	installChart(b)
	n := newNamespace(b)
	agent := serveRefunds(n, "")
	applyRefunds(n, scenarios, func(int) v1alpha1.Risk { return v1alpha1.RiskMedium })

	var floors, runs []time.Duration
	for round := range rounds {
		name := fmt.Sprint("round-", round)
		floors = append(floors, timed(func() {
			command(b, fmt.Sprintf(noOpJob, name), "kubectl", "-n", n.Name, "apply", "-f", "-")
			awaitJob(n, name)
		}))
		var run *v1alpha1.EvalRun
		runs = append(runs, timed(func() {
			applyRun(n, name, fmt.Sprintf("dataset: {name: cases}, concurrency: 64, trials: %d, shards: 4", k))
			run = n.RunEnds(name, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
		}))
		agent.hasHad((round + 1) * scenarios * k)
		awaitJob(n, cluster.JobName(run))
	}
	floor, own := percentile(floors, 50).Seconds(), percentile(runs, 50).Seconds()
	figure("200 trials on 4 shards, against a no-op Job", "goal: 1 ×", "%.2f s / %.2f s = %.2f ×", own, floor, own/floor)
}

func awaitJob(n *kube.Namespace, name string) {
	kube.Await(n, name, "is complete", func(job *batchv1.Job) bool { return cluster.JobEnd(job) != nil && job.Status.Succeeded == 4 })
}

// BenchmarkBrokenRelease counts the calls that it takes a gate to find one broken scenario among 1,000.
func BenchmarkBrokenRelease(b *testing.B) {
	connect(b)
	installChart(b)
	for _, settings := range []string{"", "shards: 4, concurrency: 64"} {
		// Every 50th scenario is high risk.
		for _, broken := range []int{49, 499, 999} {
			n := newNamespace(b)
			agent := serveRefunds(n, fmt.Sprint("-broken=", broken))
			applyRefunds(n, 1000, func(order int) v1alpha1.Risk {
				if order%50 == 49 {
					return v1alpha1.RiskHigh
				}
				return v1alpha1.RiskMedium
			})
			n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support}, spec: {workload: {kind: Deployment, name: support},
				run: {dataset: {name: cases, version: v1}, target: {port: 8080, path: /eval}, %s}}}`, settings)
			gate := n.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, fmt.Sprintf("refund-%06d", broken))
			shown := time.Now()
			run := n.RunEnds(gate.Status.Run, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
			// Calls that come after the verdict count too.
			kube.Await(n, cluster.JobName(run), "has ended", func(job *batchv1.Job) bool { return cluster.JobEnd(job) != nil })
			tally := agent.tally()
			if run.Status.Trials.Planned != 3000 || tally.FirstFailure.IsZero() {
				b.Fatalf("the run should plan 3,000 trials and meet the broken one: %+v, %+v", run.Status.Trials, tally)
			}
			figure(fmt.Sprintf("high-risk scenario %d of 20 broken; %d shards, concurrency %d", broken/50+1, run.Spec.Shards, run.Spec.Concurrency),
				"goal: 60 calls, 1 s", "%d calls, shown after %.2f s", tally.Calls, shown.Sub(tally.FirstFailure).Seconds())
		}
	}
}

// BenchmarkLargeRun times 100,000 trials in the CLI and then through the operator, whose peak includes taking the dataset in.
func BenchmarkLargeRun(b *testing.B) {
	const scenarios, shards = 100_000, 8
	const settings = "dataset: {name: cases}, trials: 1, concurrency: 64, shards: 8"
	connect(b)
	installChart(b)
	stopOperator(b)
	startOperator(b)
	n := newNamespace(b)
	agent := serveRefunds(n, "")

	var lines bytes.Buffer
	for order := range scenarios {
		lines.Write(refunds.Scenario(order))
	}
	folder := b.TempDir()
	cases, manifest := filepath.Join(folder, "cases.jsonl"), filepath.Join(folder, "run.yaml")
	n.Must(os.WriteFile(cases, lines.Bytes(), 0o600))
	n.Must(os.WriteFile(manifest, fmt.Appendf(nil, "apiVersion: evalatch.dev/v1alpha1\nkind: EvalRun\nmetadata: {name: large}\nspec: {target: {url: %q}, %s}\n",
		agent.url+"/eval", settings), 0o600))
	cli := exec.CommandContext(b.Context(), os.Getenv("EVALATCH"), "run", "-f", cases, "-f", manifest, "--store", filepath.Join(folder, "store.db"))
	floor := timed(func() { n.Must(cli.Run()) }).Seconds()
	agent.hasHad(scenarios)

	operators := processes("/evalatch-operator")
	if len(operators) != 1 {
		b.Fatalf("one operator should be in sight, and there are %d", len(operators))
	}
	kubectl(b, n.Name, "apply", "-k", "config/access")
	entry := command(b, "", os.Getenv("EVALATCH"), "dataset", "push", cases, "-n", n.Name, "--operator-namespace", chartNamespace)
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: cases}, spec: {version: v1, sources: [{%s}]}}`,
		strings.TrimSpace(strings.TrimPrefix(entry, "-")))
	kubectl(b, n.Name, "wait", "evaldataset/cases", "--for=condition=Ready", "--timeout=10m")
	awaitRest(operators[0])
	before := usageOf(operators[0])

	ofShards := map[int]usage{}
	own := timed(func() {
		applyRun(n, "large", settings)
		for pids := []int(nil); kube.Get[v1alpha1.EvalRun](n, "large").Status.Verdict == ""; time.Sleep(200 * time.Millisecond) {
			if len(pids) < shards {
				pids = processes("/evalatch shard")
			}
			for _, pid := range pids {
				if used := usageOf(pid); used.peakMB > 0 {
					ofShards[pid] = used
				}
			}
		}
	}).Seconds()
	run := n.RunEnds("large", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if agent.hasHad(2 * scenarios); run.Status.Trials.Passed != scenarios || len(ofShards) != shards {
		b.Fatalf("all trials should pass on %d shards: %+v on %v", shards, run.Status.Trials, slices.Collect(maps.Keys(ofShards)))
	}
	awaitRest(operators[0])

	var all usage
	for _, used := range ofShards {
		all = usage{all.cpuSeconds + used.cpuSeconds, max(all.peakMB, used.peakMB)}
	}
	after, cliCPU := usageOf(operators[0]), (cli.ProcessState.UserTime() + cli.ProcessState.SystemTime()).Seconds()
	operatorCPU := after.cpuSeconds - before.cpuSeconds
	figure("100,000 trials on 8 shards, against the CLI", "goal: 2 ×", "%.1f s / %.1f s = %.2f ×", own, floor, own/floor)
	figure("  CPU of the operator and the shards, against the CLI's", "", "(%.1f s + %.1f s) / %.1f s = %.2f ×",
		operatorCPU, all.cpuSeconds, cliCPU, (operatorCPU+all.cpuSeconds)/cliCPU)
	figure("  peak of the largest shard", "goal: 80 MB", "%d MB", all.peakMB)
	figure("  peak of the operator", "goal: 200 MB", "%d MB; %d MB before the run", after.peakMB, before.peakMB)
}

// applyRefunds freezes that many scenarios as version v1 of the dataset "cases".
func applyRefunds(n *kube.Namespace, count int, risk func(order int) v1alpha1.Risk) {
	n.Apply(`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "EvalDataset", "metadata": {"name": "cases"}, "spec": %s}`, refundsSpec(count, risk))
	awaitFrozen(n, "v1", count)
}

func refundsSpec(count int, risk func(order int) v1alpha1.Risk) string {
	scenarios := make([]string, count)
	for order := range scenarios {
		scenarios[order] = fmt.Sprintf(`{"risk":%q,%s`, risk(order), refunds.Scenario(order)[1:])
	}
	return `{"version": "v1", "scenarios": [` + strings.Join(scenarios, ",") + `]}`
}

type refundsAgent struct {
	*kube.Namespace
	url string
}

func serveRefunds(n *kube.Namespace, args string) refundsAgent {
	serveAgent(n, refundsImage, args)
	kubectl(n.T, n.Name, "rollout", "status", "deployment/support", "--timeout=2m")
	agent := refundsAgent{n, "http://" + kube.Get[corev1.Service](n, "support").Spec.ClusterIP + ":8080"}
	agent.hasHad(0)
	return agent
}

func (a refundsAgent) tally() refunds.Tally {
	return kube.Eventually(a.Namespace, "the agent answers", func() (tally refunds.Tally, answered bool) {
		_, reply := fetch(a.T, http.MethodGet, a.url+"/tally", "")
		answered = json.Unmarshal([]byte(reply), &tally) == nil
		return tally, answered
	})
}

func (a refundsAgent) hasHad(calls int) {
	a.T.Helper()
	if got := a.tally().Calls; got != calls {
		a.T.Fatalf("the agent should have had %d calls, and has had %d", calls, got)
	}
}
