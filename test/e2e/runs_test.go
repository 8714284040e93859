//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/test/kube"
	"github.com/evalatch/evalatch/test/taubench"
)

// serveAgent puts a pod behind the Service "support". kube-proxy refuses connections for up to a second after
// the pod is ready, which minReadySeconds waits out: a run starts sooner than that, and would count them as errors.
func serveAgent(n *kube.Namespace, image, args string) {
	n.Apply(`
apiVersion: v1
kind: Service
metadata: {name: support}
spec: {selector: {app: support}, ports: [{port: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: support}
spec:
  minReadySeconds: 3
  selector: {matchLabels: {app: support}}
  template:
    metadata: {labels: {app: support}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: agent
        image: %s
        args: ["-listen=:8080", %s]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`, image, args)
	kubectl(n.T, n.Name, "rollout", "status", "deployment/support", "--timeout=2m")
}

const demoImage = "evalatch-demo-agent:dev"

func applyRun(n *kube.Namespace, name, fields string) {
	command(n.T, fmt.Sprintf(`
apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata: {name: %s}
spec: {target: {url: "http://support:8080/eval"}, %s}
`, name, fields), "kubectl", "-n", n.Name, "apply", "-f", "-")
}

func sampleRunPasses(n *kube.Namespace) {
	serveAgent(n, demoImage, "")
	// The run comes first, as it may in a folder of manifests.
	kubectl(n.T, n.Name, "apply", "-f", "config/samples/run.yaml", "-f", "config/samples/dataset.yaml")
	kubectl(n.T, n.Name, "wait", "evalrun/support", "--for=condition=Ready", "--timeout=2m")
	run := n.RunEnds("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)

	columns := regexp.MustCompile(`VERDICT +N +K +RATE +BAND.*\nsupport +Passed +7 +3 +1 +0\.6457.1\.0000 +21/21`)
	if table := kubectl(n.T, n.Name, "get", "evalruns"); !columns.MatchString(table) {
		n.T.Errorf("the columns should match %s:\n%s", columns, table)
	}
	kube.Await(n, cluster.JobName(run), "has two shards that exited with 0", func(job *batchv1.Job) bool { return job.Status.Succeeded == 2 })
	n.Delete(run)
	kubectl(n.T, n.Name, "wait", "pods", "-l", cluster.RunUIDLabel, "--for=delete", "--timeout=2m")
}

func tauBenchGivesPublishedFigures(n *kube.Namespace) {
	path, found := taubench.Find()
	if !found {
		n.T.Skip("the tau-bench recording is not at " + taubench.File)
	}
	records, err := taubench.Load(path)
	n.Must(err)
	cases := filepath.Join(n.T.TempDir(), "cases.jsonl")
	n.Must(os.WriteFile(cases, records.DatasetA(), 0o600))
	kubectl(n.T, n.Name, "create", "configmap", "airline", "--from-file", cases)
	n.Apply(`
apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: airline}
spec: {version: a, sources: [{configMap: {name: airline}}]}`)
	serveAgent(n, "taubench-replay:dev", fmt.Sprintf(`"-data=/%s"`, filepath.Base(path)))

	// The rate limit makes the run last until all four shards have joined it.
	for shards, limit := range map[int]string{1: "", 4: "rateLimit: {requests: 20, per: 1s}"} {
		name := fmt.Sprintf("shards-%d", shards)
		applyRun(n, name, fmt.Sprintf("dataset: {name: airline, version: a}, trials: 4, shards: %d, %s", shards, limit))
		if shards > 1 {
			n.RunSays(name, v1alpha1.ReasonRunning, "4 of 4 shards")
		}
		run := n.RunEnds(name, v1alpha1.VerdictFailed, v1alpha1.ReasonPassRateTooLow)
		if diff := cmp.Diff(taubench.FiguresA, taubench.FiguresA.Reported(&run.Status)); diff != "" {
			n.T.Errorf("with %d shards (-want +got):\n%s", shards, diff)
		}
	}
}

func shardThatNeverReports(n *kube.Namespace) {
	n.Apply(sample(n.T, "dataset") + `---
apiVersion: v1
kind: ResourceQuota
metadata: {name: full}
spec: {hard: {pods: "0"}}`)
	kube.Await(n, "full", "is enforced", func(quota *corev1.ResourceQuota) bool { return len(quota.Status.Hard) > 0 })
	applyRun(n, "starved", "dataset: {name: support}, shards: 2, deadline: 15s")
	n.RunSays("starved", v1alpha1.ReasonShardCannotStart, "exceeded quota: full")
	run := n.RunEnds("starved", v1alpha1.VerdictInconclusive, v1alpha1.ReasonDeadlineExceeded, "exceeded quota: full")
	if run.Status.Trials.NotRun != 21 {
		n.T.Errorf("all 21 trials should be NotRun: %+v", run.Status.Trials)
	}
	kubectl(n.T, n.Name, "wait", "job/"+cluster.JobName(run), "--for=delete", "--timeout=2m")
}

func unschedulableShard(n *kube.Namespace) {
	n.Apply(sample(n.T, "dataset"))
	applyRun(n, "huge", "dataset: {name: support}, resources: {requests: {memory: 900Ti}}")
	n.RunSays("huge", v1alpha1.ReasonShardCannotStart, "Insufficient memory")
	kubectl(n.T, n.Name, "annotate", "evalrun/huge", v1alpha1.AnnotationCancel+"=true")
	n.RunEnds("huge", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
}

func awaitProgress(n *kube.Namespace, name string, beyond int32) *v1alpha1.EvalRun {
	n.T.Helper()
	return kube.Await(n, name, "is under way", func(run *v1alpha1.EvalRun) bool {
		return run.Status.Trials != nil && run.Status.Trials.Finished() > beyond && run.Status.Verdict == ""
	})
}

func killedShardsResume(n *kube.Namespace) {
	serveAgent(n, demoImage, `"-delay=500ms"`)
	n.Apply(sample(n.T, "dataset"))
	applyRun(n, "bumpy", "dataset: {name: support}, trials: 10, shards: 2, concurrency: 2")
	run := awaitProgress(n, "bumpy", 0)
	kubectl(n.T, n.Name, "delete", "pods", "-l", cluster.RunUIDLabel)
	awaitProgress(n, "bumpy", run.Status.Trials.Finished()+8)
	kubectl(n.T, n.Name, "delete", "job", cluster.JobName(run))
	if run = n.RunEnds("bumpy", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); run.Status.Trials.Passed != 70 {
		n.T.Errorf("each of the 70 trials should count once: %+v", run.Status.Trials)
	}
}

func badShardImage(n *kube.Namespace) {
	const image = unpullableImage
	kubectl(n.T, chartNamespace, "patch", "deployment/evalatch", "--type=json", "-p",
		`[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--shard-image=`+image+`"}]`)
	awaitOperator(n.T, chartNamespace)
	n.Apply(sample(n.T, "dataset"))
	start := time.Now()
	applyRun(n, "unpullable", "dataset: {name: support}")
	n.RunSays("unpullable", v1alpha1.ReasonShardCannotStart, image)
	n.T.Logf("named after %s", time.Since(start).Round(time.Second/10))
}
