package apiserver

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

func lastLoss(n *kube.Namespace) float64 {
	seconds, err := strconv.ParseFloat(regexp.MustCompile(`\nevalatch_store_loss_timestamp_seconds (\S+)`).FindStringSubmatch(scrape(n))[1], 64)
	n.Must(err)
	return seconds
}

func TestALostStoreIsReportedOnceWithNoRunInProgress(t *testing.T) {
	n := kube.NewNamespace(t, api)
	applySampleDataset(n)
	datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen, "v1")
	before := time.Now().Unix()
	whileAway(n, func() { loseStore(n) })
	awaitEvent(n, "Warning", v1alpha1.ReasonStoreLost)
	noticed := lastLoss(n)
	if noticed < float64(before) {
		t.Errorf("the metric is %f", noticed)
	}
	whileAway(n, func() { time.Sleep(time.Second) })
	if again := lastLoss(n); again != noticed {
		t.Errorf("a restart moved the loss from %f to %f", noticed, again)
	}
}

func TestALostStoreGivesNoFailureAFreshStart(t *testing.T) {
	// The gate has not heard of this failure: only the status of a run in progress has it.
	unheard := newWorkload(kube.NewNamespace(t, api), "concurrency: 1, stopEarly: false")
	unheard.agent.bad.Store(true)
	unheard.agent.answers.Store(20)
	unheard.release("one", "")
	run := unheard.awaitRun()
	stop := startShard(unheard.Namespace, run)
	awaitFinishedTrials(unheard.Namespace, run, 20)
	stop()

	// This run has no failure, and is the gate's only evidence.
	waiting := newWorkload(kube.NewNamespace(t, api), "")
	waiting.release("one", "")
	waiting.RunSays(waiting.awaitRun(), v1alpha1.ReasonRunning)

	decided := newWorkload(kube.NewNamespace(t, api), "")
	decided.agent.bad.Store(true)
	decided.release("one", "")
	failed := decided.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)

	whileAway(decided.Namespace, func() {
		loseStore(decided.Namespace)
		decided.Delete(kube.Get[v1alpha1.EvalRun](decided.Namespace, failed))
		unheard.applyGate("policy: {minPassRate: 0.1}")
		applySampleDataset(unheard.Namespace, "version: v1", "version: v2", "id: refund-", "id: renamed-")
	})
	unheard.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll", "renamed-")
	waiting.GateSays("support", v1alpha1.VerdictInconclusive, v1alpha1.ReasonStoreLost)

	// The new store has taken the gate's history over, so the failure outlasts that too.
	decided.Delete(kube.Get[v1alpha1.ReleaseGate](decided.Namespace, "support"))
	decided.applyGate("trials: 1")
	decided.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")
}

// refuseWrites makes the store fail for one run, as a full disk would for all.
func refuseWrites(n *kube.Namespace, run string) (mend func()) {
	execute := func(statement string) {
		db, err := sql.Open("sqlite", filepath.Join(running.folder, "store", "evalatch.db")+"?_pragma=busy_timeout(30000)")
		n.Must(err)
		defer func() { n.Must(db.Close()) }()
		_, err = db.ExecContext(n.T.Context(), statement)
		n.Must(err)
	}
	uid := n.RunSays(run, v1alpha1.ReasonRunning).UID
	execute(fmt.Sprintf(`CREATE TRIGGER "%s" BEFORE UPDATE ON runs WHEN OLD.uid = '%[1]s' BEGIN SELECT RAISE(ABORT, 'no room'); END`, uid))
	return func() { execute(fmt.Sprintf(`DROP TRIGGER "%s"`, uid)) }
}

func TestARunWaitsForAStoreThatRefusesWrites(t *testing.T) {
	n := inParallel(t)
	a := startRun(n, "")
	mend := refuseWrites(n, "run")
	startShard(n, "run")
	n.RunSays("run", v1alpha1.ReasonStoreUnavailable, "no room")
	mend()
	if n.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); a.answered.Load() != 21 {
		t.Errorf("the agent answered %d times", a.answered.Load())
	}
}

func TestARunCanEndWhileTheStoreRefusesWrites(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	defer refuseWrites(n, "run")()
	annotate(n, "run", v1alpha1.AnnotationCancel, "true")
	n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
	kube.Eventually(n, "its Job is gone", func() ([]batchv1.Job, bool) {
		var jobs batchv1.JobList
		n.Must(n.Client.List(t.Context(), &jobs))
		return jobs.Items, len(jobs.Items) == 0
	})
}

func TestARunSaysThatItsJobIsSuspended(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	n.Patch(jobOf(n, "run"), `{"spec": {"suspend": true}}`)
	n.RunSays("run", v1alpha1.ReasonShardCannotStart, "is suspended")
	n.Patch(jobOf(n, "run"), `{"spec": {"suspend": false}}`)
	n.RunSays("run", v1alpha1.ReasonRunning)
}

func TestAJobThatHasLostAllItsPodsIsMadeAgain(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	deserted := jobOf(n, "run")
	if deserted.Spec.BackoffLimitPerIndex != nil {
		t.Error("a limit per index holds up the deletion of the namespace")
	}
	n.PatchStatus(deserted, fmt.Sprintf(`{"startTime": %q}`, time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)))
	kube.Await(n, deserted.Name, "is made again", func(job *batchv1.Job) bool { return job.UID != deserted.UID })
}
