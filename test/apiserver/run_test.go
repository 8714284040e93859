package apiserver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/test/kube"
)

func applyRun(n *kube.Namespace, name, url, fields string) {
	n.T.Helper()
	n.Apply("{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {target: {url: %q}, %s}}", name, url, fields)
}

// startRun applies the sample dataset and a run of its 21 trials, named "run".
func startRun(n *kube.Namespace, fields string) *agent {
	a := newAgent(n)
	applySampleDataset(n)
	applyRun(n, "run", a.URL, "dataset: {name: support}, "+fields)
	return a
}

func annotate(n *kube.Namespace, run, key, value string) {
	n.Patch(kube.Get[v1alpha1.EvalRun](n, run), fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, value))
}

func awaitEvent(n *kube.Namespace, kind string, reason v1alpha1.Reason) {
	n.T.Helper()
	kube.Eventually(n, "there is an event "+string(reason), func() ([]eventsv1.Event, bool) {
		var events eventsv1.EventList
		n.Must(n.Client.List(n.T.Context(), &events))
		return events.Items, slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Reason == string(reason) && e.Type == kind })
	})
}

func TestShardsShareARunAndItReportsItsNoise(t *testing.T) {
	n := inParallel(t)
	a := startRun(n, "shards: 2")
	if job := jobOf(n, "run"); *job.Spec.CompletionMode != batchv1.IndexedCompletion || *job.Spec.Completions != 2 {
		t.Errorf("the Job is:\n%s", kube.Show(job.Spec))
	}
	startShard(n, "run")
	startShard(n, "run")
	status := n.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed, "band 0.6457 to 1.0000 (n=7, k=3").Status
	if a.answered.Load() != 21 || status.Harness.Resources.Limits.Memory != "512Mi" || status.Dataset.Version != "v1" {
		t.Errorf("after %d calls the status is:\n%s", a.answered.Load(), kube.Show(status))
	}
	awaitEvent(n, "Normal", v1alpha1.ReasonPassed)
}

func TestARunWaitsForItsDatasetUntilItsDeadline(t *testing.T) {
	n := inParallel(t)
	applyRun(n, "patient", "http://agent", "dataset: {name: support}")
	applyRun(n, "hasty", "http://agent", "dataset: {name: support}, deadline: 5s")
	n.RunEnds("hasty", v1alpha1.VerdictInconclusive, v1alpha1.ReasonDeadlineExceeded, "create EvalDataset support")
	applySampleDataset(n, "  version: v1\n", "")
	if taken := n.RunSays("patient", v1alpha1.ReasonRunning).Status.Dataset; taken.Version != "" || taken.Digest == "" {
		t.Errorf("it should take the draft, and took %+v", taken)
	}
}

func TestARunKeepsTheContentThatItStartedWith(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	n.RunSays("run", v1alpha1.ReasonRunning)
	n.Delete(kube.Get[v1alpha1.EvalDataset](n, "support"))
	startShard(n, "run")
	n.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed, "n=7")
}

func TestARunOfNoScenarioEndsWithoutAJob(t *testing.T) {
	n := inParallel(t)
	startRun(n, "select: {risks: [low]}")
	n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonNothingCounted)
	var jobs batchv1.JobList
	if n.Must(n.Client.List(t.Context(), &jobs)); len(jobs.Items) > 0 {
		t.Error("it has a Job")
	}
}

func TestACompleteJobIsNoPassWhileAShardNeverReported(t *testing.T) {
	n := inParallel(t)
	a := startRun(n, "concurrency: 1")
	a.answers.Store(20)
	startShard(n, "run")
	awaitFinishedTrials(n, "run", 20)

	now := time.Now().UTC().Format(time.RFC3339)
	n.PatchStatus(jobOf(n, "run"), fmt.Sprintf(`{"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1, "completedIndexes": "0",
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}`, now))
	if status := n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonShardsLost).Status; !status.Partial || status.Trials.NotRun != 1 {
		t.Errorf("one trial should be NotRun:\n%s", kube.Show(status))
	}
}

func TestCancellingKeepsAFailure(t *testing.T) {
	n := inParallel(t)
	a := startRun(n, "concurrency: 1")
	a.bad.Store(true)
	a.answers.Store(9)
	annotate(n, "run", v1alpha1.AnnotationCancel, "false")
	startShard(n, "run")
	awaitFinishedTrials(n, "run", 9)
	annotate(n, "run", v1alpha1.AnnotationCancel, "true")
	n.RunEnds("run", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	awaitEvent(n, "Warning", v1alpha1.ReasonCriticalFailure)
}

func TestAPodThatCannotStartIsNamed(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	pod := podOf(n, jobOf(n, "run"))
	n.PatchStatus(pod, `{"containerStatuses": [{"name": "shard", "image": "x", "imageID": "", "ready": false, "restartCount": 0,
		"state": {"waiting": {"reason": "CreateContainerConfigError", "message": "secret \"key\" not found"}}}]}`)
	n.RunSays("run", v1alpha1.ReasonShardCannotStart, pod.Name, `secret "key" not found`)
	awaitEvent(n, "Warning", v1alpha1.ReasonShardCannotStart)
}

func TestAJobThatIsRefusedIsNamed(t *testing.T) {
	n := inParallel(t)
	startRun(n, "resources: {requests: {cpu: 2}, limits: {cpu: 1}}")
	n.RunSays("run", v1alpha1.ReasonShardCannotStart, "must be less than or equal to cpu limit")
}

func TestDefaultResourcesGiveWay(t *testing.T) {
	n := inParallel(t)
	startRun(n, "resources: {requests: {memory: 1Gi}, limits: {cpu: 50m}}")
	resources := jobOf(n, "run").Spec.Template.Spec.Containers[0].Resources
	if resources.Requests.Cpu().String() != "50m" || resources.Limits.Memory().String() != "1Gi" {
		t.Errorf("the resources are:\n%s", kube.Show(resources))
	}
}

func TestAShardSpeaksForItsOwnRunOnly(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	applyRun(n, "other", "http://agent", "dataset: {name: support}")
	job := jobOf(n, "run")

	// A Job in another namespace can claim any owner.
	elsewhere := kube.NewNamespace(t, api)
	applyRun(elsewhere, "run", "http://agent", "dataset: {name: none}")
	copied := (&cluster.ShardTemplate{Image: "x"}).Job(kube.Get[v1alpha1.EvalRun](n, "run"))
	copied.Namespace = elsewhere.Name
	n.Must(api.Create(t.Context(), copied))

	for name, test := range map[string]struct{ token, refusal string }{
		"its own":                {tokenOf(n, podOf(n, job), cluster.TokenAudience), ""},
		"another run's":          {tokenOf(n, podOf(n, jobOf(n, "other")), cluster.TokenAudience), "403"},
		"for another audience":   {tokenOf(n, podOf(n, job), "vault"), "401"},
		"bound to no pod":        {tokenOf(n, nil, cluster.TokenAudience), "401"},
		"from another namespace": {tokenOf(elsewhere, podOf(elsewhere, copied), cluster.TokenAudience), "401"},
		"made up":                {"x", "401"},
	} {
		_, err := shardClient(n, job, test.token).Sync(t.Context(), &engine.SyncRequest{Worker: "w", Sequence: 1})
		if (err == nil) != (test.refusal == "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("a token that is %s: %v", name, err)
		}
	}
}

func TestRetention(t *testing.T) {
	n := inParallel(t)
	for name, retention := range map[string]string{"brief": "1s", "kept": "forever", "unreadable": "30d"} {
		applyRun(n, name, "http://agent", "dataset: {name: none}, deadline: 1ms")
		annotate(n, name, v1alpha1.AnnotationRetention, retention)
	}
	awaitEvent(n, "Warning", v1alpha1.ReasonBadRetention)
	kube.Eventually(n, "only the brief run is gone", func() ([]v1alpha1.EvalRun, bool) {
		runs := n.Runs()
		return runs, len(runs) == 2 && runs[0].Name == "kept"
	})
}

func TestARestartedOperatorRepeatsNoTrial(t *testing.T) {
	n := kube.NewNamespace(t, api)
	a := startRun(n, "concurrency: 1")
	a.answers.Store(10)
	stop := startShard(n, "run")
	awaitFinishedTrials(n, "run", 10)
	stop()
	whileAway(n, func() { a.answers.Store(100) })
	startShard(n, "run")
	if n.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); a.answered.Load() != 21 {
		t.Errorf("the agent answered %d times", a.answered.Load())
	}
}

func TestARunDoesNotStartOverWhenTheStoreIsLost(t *testing.T) {
	n := kube.NewNamespace(t, api)
	startRun(n, "")
	n.RunSays("run", v1alpha1.ReasonRunning)
	whileAway(n, func() { loseStore(n) })
	n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonStoreLost)
}
