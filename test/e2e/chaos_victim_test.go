//go:build e2e && linux

package e2e

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	_ "modernc.org/sqlite"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/kube"
)

// setting is what starts a run.
type setting int

const (
	byEvalRun setting = iota
	byGate
	byCLI
)

// No timeout of the product's is within the tests' patience, so a run that would hang until one fails the test.
const chaosSettings = "dataset: {name: chaos, version: v1}, trials: 4, shards: 2, concurrency: 16, trialTimeout: 10m, stopEarly: false"

// victim is a run of 2,000 trials that a fault is done to.
type victim struct {
	*kube.Namespace
	setting setting
	agent   *countingAgent
	random  *rand.Rand
	// store is the SQLite file that its trials go to.
	store string

	run *v1alpha1.EvalRun
	// runIsGone says that only the store has its verdict.
	runIsGone bool

	folder          string
	process         *exec.Cmd
	printed, warned bytes.Buffer
}

func startVictim(t testing.TB, how setting, agent *countingAgent, volume string) *victim {
	v := &victim{Namespace: &kube.Namespace{T: t}, setting: how, agent: agent, store: filepath.Join(volume, "evalatch.db")}
	run := fmt.Sprintf(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: chaos}, spec: {target: {url: "http://%s/eval"}, %s}}`,
		agent.address, chaosSettings)
	if how == byCLI {
		v.folder = t.TempDir()
		v.store = filepath.Join(v.folder, "store.db")
		v.Must(os.WriteFile(filepath.Join(v.folder, "run.yaml"), []byte(chaosDataset("v1", "right")+"---\n"+run), 0o600))
		v.startCLI()
		return v
	}
	v.Namespace = newNamespace(t)
	v.Apply(chaosDataset("v1", "right"))
	if how == byGate {
		v.applyGate()
	} else {
		v.Apply(run)
	}
	v.run = v.awaitRun("exists", func(*v1alpha1.EvalRun) bool { return true })
	return v
}

// applyGate puts it on pods that relay to the agent. The cluster's sandbox image has busybox.
func (v *victim) applyGate() {
	v.Apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: candidate}
spec:
  selector: {matchLabels: {app: candidate}}
  template:
    metadata: {labels: {app: candidate}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: relay
        image: pause:local
        command: [/busybox, nc, -ll, -p, "8080", -e, /busybox, nc, "%s", "%d"]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: chaos},
 spec: {workload: {kind: Deployment, name: candidate}, run: {target: {port: 8080, path: /eval}, %s}}}`, v.agent.address.IP, v.agent.address.Port, chaosSettings)
}

func (v *victim) startCLI(flags ...string) {
	v.printed.Reset()
	v.process = exec.CommandContext(v.T.Context(), os.Getenv("EVALATCH"), append([]string{"run", "-f", "run.yaml", "--store", v.store, "-o", "json"}, flags...)...)
	v.process.Dir, v.process.Stdout, v.process.Stderr = v.folder, &v.printed, &v.warned
	v.process.WaitDelay = time.Second
	v.Must(v.process.Start())
}

// cliExits returns the exit code, which is -1 for a process that was killed or had to be.
func (v *victim) cliExits() int {
	process := v.process
	defer time.AfterFunc(2*time.Minute, func() { _ = process.Process.Kill() }).Stop()
	_ = process.Wait() // the code tells
	return process.ProcessState.ExitCode()
}

// poll is kube.Eventually at a pace that leaves the processor to a dozen runs.
func poll[T any](v *victim, what string, condition func() (T, bool)) T {
	v.T.Helper()
	return kube.Eventually(v.Namespace, what, func() (T, bool) {
		value, holds := condition()
		if !holds {
			time.Sleep(400 * time.Millisecond)
		}
		return value, holds
	})
}

// awaitRun waits for the namespace's only EvalRun, whose name and UID are up to the gate.
func (v *victim) awaitRun(what string, condition func(*v1alpha1.EvalRun) bool) *v1alpha1.EvalRun {
	v.T.Helper()
	return &poll(v, "the run "+what, func() ([]v1alpha1.EvalRun, bool) {
		runs := v.Runs()
		return runs, len(runs) == 1 && condition(&runs[0])
	})[0]
}

func (v *victim) pods(selector ...client.ListOption) []corev1.Pod {
	var pods corev1.PodList
	v.Must(v.Client.List(v.T.Context(), &pods, selector...))
	return pods.Items
}

// shards waits until both run, and returns them in a seeded order.
func (v *victim) shards() []corev1.Pod {
	pods := poll(v, "both shards run", func() ([]corev1.Pod, bool) {
		pods := v.pods(client.HasLabels{cluster.RunUIDLabel})
		return pods, len(pods) == 2 && pods[0].Status.Phase == corev1.PodRunning && pods[1].Status.Phase == corev1.PodRunning
	})
	if v.random.IntN(2) == 1 {
		slices.Reverse(pods)
	}
	return pods
}

func (v *victim) job() *batchv1.Job {
	return kube.Get[batchv1.Job](v.Namespace, cluster.JobName(v.run))
}

// withStore keeps the file open no longer than it must, so that an operator that is killed has to recover it alone.
func (v *victim) withStore(use func(*sql.DB) error) {
	db, err := sql.Open("sqlite", "file:"+v.store+"?mode=rw&_pragma=busy_timeout(30000)")
	v.Must(err)
	defer func() { v.Must(db.Close()) }()
	v.Must(use(db))
}

// result is an attempt that passed or failed, and that the store has committed.
type result struct {
	trial   trialNumber
	traceID string
	outcome trace.Outcome
}

func (v *victim) results() map[result]bool {
	found, uid := map[result]bool{}, "%"
	if v.setting != byCLI {
		uid = string(v.run.UID)
	}
	v.withStore(func(db *sql.DB) error {
		rows, err := db.QueryContext(v.T.Context(), `SELECT scenario, trial, trace_id, outcome FROM attempts
			WHERE run_uid IN (SELECT uid FROM runs WHERE uid LIKE $1) AND outcome IN ('Pass', 'Fail')`, uid)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var r result
			var scenario string
			var trial int
			v.Must(rows.Scan(&scenario, &trial, &r.traceID, &r.outcome))
			r.trial = numberOf(scenario, trial)
			found[r] = true
		}
		return rows.Err()
	})
	return found
}

func (v *victim) storedStatus() (status []byte, found bool) {
	v.withStore(func(db *sql.DB) error {
		return db.QueryRowContext(v.T.Context(), `SELECT result FROM runs WHERE uid = $1`, string(v.run.UID)).Scan(&status)
	})
	return status, status != nil
}

// ends waits for the verdict, and holds the gate or the exit code to it.
func (v *victim) ends() *v1alpha1.EvalRunStatus {
	if v.setting == byCLI {
		code, run := v.cliExits(), &v1alpha1.EvalRun{}
		if err := json.Unmarshal(v.printed.Bytes(), run); err != nil || (code == 0) != (run.Status.Verdict == v1alpha1.VerdictPassed) {
			v.T.Fatalf("the command exited with %d:\n%s%s", code, &v.printed, &v.warned)
		}
		return &run.Status
	}
	if v.runIsGone {
		v.Must(json.Unmarshal(poll(v, "the store has the verdict", v.storedStatus), &v.run.Status))
	} else {
		v.run = v.awaitRun("has a verdict", func(run *v1alpha1.EvalRun) bool { return run.Status.Verdict != "" })
	}
	if v.setting == byGate {
		gate := kube.Await(v.Namespace, "chaos", "has a verdict", func(gate *v1alpha1.ReleaseGate) bool { return gate.Status.Verdict != v1alpha1.VerdictPending })
		if slices.ContainsFunc(gate.Status.History, func(past v1alpha1.ReleaseRecord) bool { return past.Verdict != v.run.Status.Verdict }) {
			v.T.Errorf("the run is %s, and the gate has said otherwise:\n%s", v.run.Status.Verdict, kube.Show(gate.Status))
		}
	}
	return &v.run.Status
}

// leavesNothing waits until no shard runs, and then until the finished ones, which stay for their logs, have gone with their run.
func (v *victim) leavesNothing() {
	if v.setting == byCLI {
		return
	}
	left := func(unfinished bool) (names []string, none bool) {
		var jobs batchv1.JobList
		v.Must(v.Client.List(v.T.Context(), &jobs))
		for i := range jobs.Items {
			if !unfinished || cluster.JobEnd(&jobs.Items[i]) == nil {
				names = append(names, "job/"+jobs.Items[i].Name)
			}
		}
		for _, pod := range v.pods(client.HasLabels{cluster.RunUIDLabel}) {
			if !unfinished || (pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed) {
				names = append(names, "pod/"+pod.Name)
			}
		}
		return names, names == nil
	}
	poll(v, "no Job or shard is running", func() ([]string, bool) { return left(true) })
	if v.setting == byGate {
		v.Delete(kube.Get[v1alpha1.ReleaseGate](v.Namespace, "chaos"))
	} else {
		v.Delete(v.run)
	}
	poll(v, "no Job or shard is left", func() ([]string, bool) { return left(false) })
}

// difference is empty if two runs have the same verdict, counts and scores.
func difference(want, got *v1alpha1.EvalRunStatus) string {
	essence := func(status *v1alpha1.EvalRunStatus) v1alpha1.EvalRunStatus {
		trials := *status.Trials
		trials.Retried, trials.Reissued = 0, 0
		return v1alpha1.EvalRunStatus{
			Verdict: status.Verdict, Partial: status.Partial, Dataset: status.Dataset, Trials: &trials,
			Score: status.Score, Counted: status.Counted, ByRisk: status.ByRisk, FailuresByCheck: status.FailuresByCheck,
		}
	}
	return cmp.Diff(essence(want), essence(got))
}
