//go:build e2e && linux

package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/test/kube"
)

// fault is done to a run in progress. Its inject fails the test unless the fault took effect, and returns once its cause is over.
type fault struct {
	name    string
	setting setting
	inject  func(*victim)
	// alone says that it would hit every run in the cluster.
	alone bool
	// dropsReplies says that it can destroy a reply before it is acknowledged. Nothing can then know of a failure that
	// comes only once, so that one is acknowledged first. Under any other fault it comes while the fault lasts.
	dropsReplies bool
	// excuse is the one reason for which the run may end without the result of an undisturbed one.
	excuse v1alpha1.Reason
	// quick ones are part of make e2e.
	quick bool
}

var faults = []fault{
	{name: "kill-a-shard", inject: func(v *victim) { killContainer(v.T, &v.shards()[0]) }, dropsReplies: true, quick: true},
	{name: "kill-all-shards", inject: killAllShards, dropsReplies: true},
	{name: "evict-a-shard", inject: func(v *victim) { evict(v, v.shards()[:1]) }, dropsReplies: true},
	{name: "evict-all-shards", inject: func(v *victim) { evict(v, v.shards()) }, dropsReplies: true},
	{name: "run-an-index-twice", inject: runIndexTwice},
	{name: "delete-the-job", inject: func(v *victim) { v.Delete(v.job()) }, dropsReplies: true},
	{name: "suspend-the-job", inject: suspendJob, dropsReplies: true, quick: true},
	{name: "cut-off-a-shard", inject: func(v *victim) { cutOff(v, v.shards()[:1]) }, dropsReplies: true},
	{name: "cut-off-all-shards", inject: func(v *victim) { cutOff(v, v.shards()) }},
	{name: "edit-the-dataset", inject: editDataset},
	{name: "delete-the-dataset", inject: func(v *victim) { v.Delete(kube.Get[v1alpha1.EvalDataset](v.Namespace, "chaos")) }},
	{name: "replace-the-candidate", setting: byGate, inject: replaceCandidate, dropsReplies: true},
	{name: "delete-the-gates-run", setting: byGate, inject: deleteGatesRun, dropsReplies: true, excuse: v1alpha1.ReasonCancelled, quick: true},
	{name: "sigkill-the-cli", setting: byCLI, inject: signalCLI(syscall.SIGKILL), dropsReplies: true},
	{name: "sigint-the-cli", setting: byCLI, inject: signalCLI(syscall.SIGINT), dropsReplies: true},
	{name: "kill-the-operator", setting: byGate, inject: killOperator, alone: true, quick: true},
	{name: "restart-the-api-server", inject: restartAPIServer, alone: true},
	{name: "fill-the-disk", inject: fillDisk, alone: true},
	{name: "upgrade-the-chart", inject: upgradeOperator, alone: true},
	{name: "lose-the-volume", setting: byGate, inject: loseVolume, alone: true, dropsReplies: true, excuse: v1alpha1.ReasonStoreLost},
}

func killContainer(t testing.TB, pod *corev1.Pod) { signalContainer(t, pod, "SIGKILL") }

func killAllShards(v *victim) {
	for _, pod := range v.shards() {
		killContainer(v.T, &pod)
	}
}

func evict(v *victim, shards []corev1.Pod) {
	for _, pod := range shards {
		v.Must(api.SubResource("eviction").Create(v.T.Context(), &pod, &policyv1.Eviction{}))
	}
	kubectl(v.T, v.Name, "wait", "pod/"+shards[0].Name, "--for=delete", "--timeout=2m")
}

// runIndexTwice starts a second process in a shard's pod, since the Job's controller would delete a second pod before it ran.
func runIndexTwice(v *victim) {
	pod := v.shards()[0]
	shard := pod.Spec.Containers[0]
	twin := exec.CommandContext(v.T.Context(), "kubectl", "-n", v.Name, "exec", pod.Name, "--")
	twin.Args = append(append(twin.Args, shard.Command...), shard.Args...)
	v.Must(twin.Start())
	v.T.Cleanup(func() { _ = twin.Wait() }) // it ends with its container
	v.awaitRun("has three workers", func(run *v1alpha1.EvalRun) bool {
		return kube.Says(run.Status.State(), v1alpha1.ReasonRunning, "3 of 2")
	})
}

func suspendJob(v *victim) {
	v.shards()
	v.Patch(v.job(), `{"spec": {"suspend": true}}`)
	poll(v, "the shards are gone", func() ([]corev1.Pod, bool) {
		pods := v.pods(client.HasLabels{batchv1.JobNameLabel})
		return pods, len(pods) == 0
	})
	v.awaitRun("says why it waits", func(run *v1alpha1.EvalRun) bool {
		return kube.Says(run.Status.State(), v1alpha1.ReasonShardCannotStart, "is suspended")
	})
	v.Patch(v.job(), `{"spec": {"suspend": false}}`)
}

func operatorPod(v *victim) *corev1.Pod {
	return &poll(v, "the operator runs", func() ([]corev1.Pod, bool) {
		var pods corev1.PodList
		v.Must(api.List(v.T.Context(), &pods, client.InNamespace(chartNamespace), client.MatchingLabels{"app.kubernetes.io/component": "operator"}))
		return pods.Items, len(pods.Items) == 1 && pods.Items[0].Status.Phase == corev1.PodRunning && pods.Items[0].Status.ContainerStatuses[0].Ready
	})[0]
}

// cutOff drops the shards' packets to the operator for longer than a lease lasts. They still reach the agent.
func cutOff(v *victim, shards []corev1.Pod) {
	operator := operatorPod(v).Status.PodIP
	rules := func(action string) {
		for _, pod := range shards {
			command(v.T, "", "iptables", "--wait", action, "FORWARD", "-s", pod.Status.PodIP, "-d", operator, "-j", "DROP")
		}
	}
	rules("--insert")
	defer rules("--delete")
	v.agent.decisive.open()
	time.Sleep(engine.LeaseTTL + time.Duration(1000+v.random.IntN(4000))*time.Millisecond)
	if log := kubectl(v.T, v.Name, "logs", shards[0].Name); !strings.Contains(log, "the operator did not answer") {
		v.T.Fatalf("the shard was not cut off:\n%s", log)
	}
}

// editDataset makes the wrong answer the right one, under the run's own version or a new one.
func editDataset(v *victim) {
	v.Apply(chaosDataset([]string{"v1", "v2"}[v.random.IntN(2)], "wrong"))
	kube.Await(v.Namespace, "chaos", "is read again", func(dataset *v1alpha1.EvalDataset) bool { return dataset.Status.ObservedGeneration == 2 })
}

func replaceCandidate(v *victim) {
	old := v.pods(client.MatchingLabels{"app": "candidate"})[0]
	v.Delete(&old)
	kubectl(v.T, v.Name, "wait", "pod/"+old.Name, "--for=delete", "--timeout=2m")
}

// deleteGatesRun is followed by another run, unless a critical failure has settled the matter.
func deleteGatesRun(v *victim) {
	v.Delete(v.run)
	poll(v, "the run is made again, or the gate has failed", func() ([]v1alpha1.EvalRun, bool) {
		gate, runs := kube.Get[v1alpha1.ReleaseGate](v.Namespace, "chaos"), v.Runs()
		v.runIsGone = len(runs) == 0 && kube.Says(gate.Status.State(), v1alpha1.ReasonCriticalFailure)
		return runs, v.runIsGone || (len(runs) == 1 && runs[0].UID != v.run.UID)
	})
}

func signalCLI(signal syscall.Signal) func(*victim) {
	return func(v *victim) {
		v.Must(v.process.Process.Signal(signal))
		if code := v.cliExits(); code == 0 || (code == -1) != (signal == syscall.SIGKILL) {
			v.T.Fatalf("after %v the command exited with %d:\n%s", signal, code, &v.warned)
		}
		v.startCLI("--resume")
	}
}

// killOperator replaces the pod too, or the kubelet would wait twice as long before each new start.
func killOperator(v *victim) {
	pod := operatorPod(v)
	killContainer(v.T, pod)
	v.agent.decisive.open()
	v.Must(api.Delete(v.T.Context(), pod))
	kubectl(v.T, chartNamespace, "wait", "pod/"+pod.Name, "--for=delete", "--timeout=2m")
	operatorPod(v)
}

func restartAPIServer(v *victim) {
	pidFile := filepath.Join(os.Getenv("CLUSTER_DIR"), "kube-apiserver.pid")
	before := read(v.T, pidFile)
	pid, err := strconv.Atoi(strings.TrimSpace(before))
	v.Must(err)
	v.Must(syscall.Kill(pid, syscall.SIGKILL))
	// The run goes on to its end while no status can be written.
	v.agent.decisive.open()
	v.agent.over.open()
	poll(v, "another API server is ready", func() (string, bool) {
		said, err := exec.CommandContext(v.T.Context(), "kubectl", "get", "--raw", "/readyz").CombinedOutput()
		return string(said), err == nil && read(v.T, pidFile) != before
	})
}

// mountSmallVolume gives the operator an empty filesystem in memory, which exists only in the cluster's mount namespace.
func mountSmallVolume(t testing.TB, volume string) {
	stopOperator(t)
	command(t, "", "mount", "-t", "tmpfs", "-o", "size=512m,mode=777", "tmpfs", volume)
	t.Cleanup(func() {
		show(t, "umount", "--lazy", volume)
		show(t, "kubectl", "-n", chartNamespace, "rollout", "restart", "deployment/evalatch")
	})
	startOperator(t)
}

func fillDisk(v *victim) {
	const tmpfsMagic = 0x01021994
	var filesystem syscall.Statfs_t
	volume := filepath.Dir(v.store)
	if v.Must(syscall.Statfs(volume, &filesystem)); filesystem.Type != tmpfsMagic {
		v.T.Fatalf("%s is not the test's own filesystem, so it is not filled", volume)
	}
	ballast, err := os.Create(filepath.Join(volume, "ballast"))
	v.Must(err)
	defer func() { v.Must(errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }()
	// SQLite would go on for a while in the room that its log already has.
	v.withStore(func(db *sql.DB) error {
		_, err := db.ExecContext(v.T.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`)
		return err
	})
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		v.T.Fatal(err)
	}
	v.agent.decisive.open()
	v.awaitRun("says that the disk is full", func(run *v1alpha1.EvalRun) bool {
		return kube.Says(run.Status.State(), v1alpha1.ReasonStoreUnavailable, "full")
	})
	time.Sleep(time.Duration(v.random.IntN(5000)) * time.Millisecond)
}

// upgradeOperator goes to the same build under a new tag.
func upgradeOperator(v *victim) {
	old, tag := operatorPod(v), fmt.Sprint("next-", time.Now().Unix())
	command(v.T, "", "ctr", "-n", "k8s.io", "images", "tag", "docker.io/library/evalatch:e2e", "docker.io/library/evalatch:"+tag)
	command(v.T, "", "helm", "upgrade", "evalatch", packagedChart(), "-n", chartNamespace, "--reuse-values", "--set", "image.tag="+tag)
	v.agent.decisive.open()
	kubectl(v.T, chartNamespace, "wait", "pod/"+old.Name, "--for=delete", "--timeout=2m")
	operatorPod(v)
}

func loseVolume(v *victim) {
	stopOperator(v.T)
	files, err := filepath.Glob(v.store + "*")
	v.Must(err)
	for _, file := range files {
		v.Must(os.Remove(file))
	}
	startOperator(v.T)
	poll(v, "the loss is reported", func() (string, bool) {
		events := kubectl(v.T, v.Name, "events", "--for", "evaldataset/chaos", "--types=Warning")
		return events, strings.Contains(events, string(v1alpha1.ReasonStoreLost))
	})
}

// namespaceGoesWithoutTheOperator deletes one with a gate whose run is in progress.
func namespaceGoesWithoutTheOperator(t *testing.T, volume string) {
	v := startVictim(t, byGate, newCountingAgent(t, workloads[0], 100), volume)
	v.awaitMoment()
	stopOperator(t)
	defer startOperator(t)
	kubectl(t, v.Name, "delete", "namespace", v.Name, "--timeout=3m")
}
