package controllers

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/gate"
)

func TestACacheThatStandsStillOpensNoGate(t *testing.T) {
	scheme, err := cluster.NewScheme()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	changes := []func(*machine){
		func(m *machine) { m.push("agent:a"); m.podStarts() },
		func(m *machine) { m.deleteAll(&corev1.Pod{}) },
		func(m *machine) { m.applyDataset("v2") },
		func(m *machine) { m.approval = v1alpha1.ApprovalAlways; m.editGate() },
	}
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, scheme, dir)
		m.seen = map[string]int{}
		m.aGoodCandidateStillPasses()
		m.must(m.api.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": map[string]any{"namespace": support.Namespace, "name": support.Name},
			"spec": map[string]any{"targetRef": map[string]any{"kind": "Deployment", "name": support.Name}},
		}}))
		var deployment appsv1.Deployment
		m.get(&deployment)
		gates, frozen := m.gate.Gates, fake.NewClientBuilder().WithScheme(scheme)
		for _, list := range []client.ObjectList{
			&v1alpha1.ReleaseGateList{}, &v1alpha1.EvalDatasetList{}, &v1alpha1.EvalRunList{}, &appsv1.DeploymentList{}, &appsv1.ReplicaSetList{}, &corev1.PodList{},
		} {
			m.must(m.api.List(t.Context(), list))
			frozen.WithLists(list)
		}
		gates.Cached = frozen.Build()
		toolsHear := func(want v1alpha1.Verdict) {
			argo, err := gates.Verdict(t.Context(), support.Namespace, support.Name, gate.SightDeployment(&deployment).Hash)
			m.must(err)
			flagger, err := gates.Standing(t.Context(), support.Namespace, support.Name, support.Name)
			if m.must(err); argo != want || flagger.Verdict != want {
				t.Fatalf("Argo hears %s and Flagger %s, want %s", argo, flagger.Verdict, want)
			}
		}

		toolsHear(v1alpha1.VerdictPassed)
		changes[pick(t, "change", 0, 1, 2, 3)](m)
		toolsHear(v1alpha1.VerdictPending)
	})
}
