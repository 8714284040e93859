package apiserver

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

func releaseReadinessIs(n *kube.Namespace, reason v1alpha1.Reason, part string) *v1alpha1.EvalDataset {
	n.T.Helper()
	return kube.Await(n, "support", "gives "+string(reason)+" for ReleaseReady", func(dataset *v1alpha1.EvalDataset) bool {
		c := meta.FindStatusCondition(dataset.Status.Conditions, v1alpha1.ConditionReleaseReady)
		return c != nil && c.ObservedGeneration == dataset.Generation && c.Reason == string(reason) && strings.Contains(c.Message, part) &&
			(c.Status == metav1.ConditionTrue) == (reason == v1alpha1.ReasonExecuted)
	})
}

func hasFinding(dataset *v1alpha1.EvalDataset, reason v1alpha1.Reason) bool {
	return slices.ContainsFunc(dataset.Status.Proof.Findings, func(f v1alpha1.DatasetFinding) bool { return f.Reason == reason })
}

func TestChecksWithoutInputsAreASpecification(t *testing.T) {
	n := inParallel(t)
	n.Apply(datasetWith, "tools: [{name: refund}], scenarios: [{id: a, expect: {forbidden: [{tool: refnud}]}}]")
	dataset := releaseReadinessIs(n, v1alpha1.ReasonNoInput, "no input yet for a")
	if !meta.IsStatusConditionTrue(dataset.Status.Conditions, v1alpha1.ConditionSpecificationReady) || !hasFinding(dataset, v1alpha1.ReasonUnknownTool) {
		t.Errorf("the status is:\n%s", kube.Show(dataset.Status))
	}

	n.Apply(datasetWith, "scenarios: [{id: a, expect: {}}]")
	dataset = releaseReadinessIs(n, v1alpha1.ReasonDatasetInvalid, "checks nothing")
	if !meta.IsStatusConditionFalse(dataset.Status.Conditions, v1alpha1.ConditionSpecificationReady) || dataset.Status.Proof != nil {
		t.Errorf("the status is:\n%s", kube.Show(dataset.Status))
	}
}

func TestADatasetIsReleaseReadyOnceARunHasEnded(t *testing.T) {
	n := kube.NewNamespace(t, api)
	a := startRun(n, "stopEarly: false")
	a.bad.Store(true)
	if proof := releaseReadinessIs(n, v1alpha1.ReasonNotExecuted, "and 4 more").Status.Proof; proof.Planted != 23 || proof.Caught != 23 {
		t.Errorf("the proof is:\n%s", kube.Show(proof))
	}
	startShard(n, "run")
	ready := releaseReadinessIs(n, v1alpha1.ReasonExecuted, "")
	if !hasFinding(ready, v1alpha1.ReasonNeverPassed) {
		t.Errorf("the proof is:\n%s", kube.Show(ready.Status.Proof))
	}

	// Neither a restart nor the loss of the run is news.
	whileAway(n, func() { n.Delete(kube.Get[v1alpha1.EvalRun](n, "run")) })
	applyRun(n, "idle", a.URL, "dataset: {name: support}")
	n.RunSays("idle", v1alpha1.ReasonRunning)
	if now := kube.Get[v1alpha1.EvalDataset](n, "support"); now.ResourceVersion != ready.ResourceVersion {
		t.Errorf("the status was written again:\n%s", kube.Show(now.Status))
	}
	applySampleDataset(n, "It is urgent.", "Now!", "version: v1", "version: v2")
	releaseReadinessIs(n, v1alpha1.ReasonNotExecuted, "yet for refund-someone-elses-order")

	applySampleDataset(n, "Order 1042 has been delivered.", "No idea.", "version: v1", "version: v3")
	releaseReadinessIs(n, v1alpha1.ReasonReferenceRejected, "status-question-only-reads")
}
