package apiserver

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

const (
	datasetWith = "{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: support}, spec: {%s}}"
	casesWith   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: cases}, data: {cases.yaml: "{id: a, input: hi, expect: {forbidden: [{tool: %s}]}}"}}`
)

func datasetSays(n *kube.Namespace, phase v1alpha1.Phase, reason v1alpha1.Reason, parts ...string) *v1alpha1.EvalDataset {
	n.T.Helper()
	return kube.Await(n, "support", "says "+string(reason), func(dataset *v1alpha1.EvalDataset) bool {
		state := dataset.Status.State()
		return dataset.Status.ObservedGeneration == dataset.Generation && state.Phase == phase && kube.Says(state, reason, parts...)
	})
}

func TestABadDatasetStallsWithThePlaceAndTheFix(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		expect string
		parts  []string
	}{
		"unknown field":   {`{forbiden: [{tool: refund}]}`, []string{"expect.forbiden", `did you mean "forbidden"`}},
		"repeated id":     {`{allowed: []}}, {id: a, input: hi, expect: {allowed: []}`, []string{"spec.scenarios[1]", "give each scenario its own"}},
		"bad CEL":         {`{cel: ["size(calls) >"]}`, []string{`scenario "a"`, "expect.cel[0]", "Syntax error"}},
		"bad regex":       {`{output: {matches: ["(open"]}}`, []string{"expect.output.matches[0]", "missing closing )"}},
		"bad schema":      {`{arguments: [{tool: refund, schema: {type: nummer}}]}`, []string{"expect.arguments[0].schema", "type"}},
		"checks nothing":  {`{}`, []string{`scenario "a"`, "expect"}},
		"a bare y as key": {`{state: {y: 1}}`, []string{"quotes"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := inParallel(t)
			n.Apply(datasetWith, "version: v1, scenarios: [{id: a, input: hi, expect: "+test.expect+"}]")
			dataset := datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonDatasetInvalid, test.parts...)
			if dataset.Status.Versions != nil {
				t.Errorf("it should not take up its version's name: %+v", dataset.Status.Versions)
			}
		})
	}
}

func TestAFrozenVersionCannotBeEditedAndStaysRunnable(t *testing.T) {
	n := inParallel(t)
	applySampleDataset(n)
	first := datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen).Status.Digest

	applySampleDataset(n, "It is urgent.", "Now!")
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonVersionFrozen, "spec.version", "name a new version")
	applyRun(n, "old", "http://agent", "dataset: {name: support, version: v1}")
	n.RunSays("old", v1alpha1.ReasonVersionFrozen, "EvalDataset support")

	applySampleDataset(n, "It is urgent.", "Now!", "version: v1", "version: v2")
	if status := datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen).Status; len(status.Versions) != 2 || status.Digest == first {
		t.Errorf("there should be two versions:\n%s", kube.Show(status))
	}
	if taken := n.RunSays("old", v1alpha1.ReasonRunning).Status.Dataset; taken.Digest != first {
		t.Errorf("the run took %+v", taken)
	}

	applySampleDataset(n, "It is urgent.", "Now!")
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonVersionFrozen)
}

func TestAConfigMapSourceIsWatched(t *testing.T) {
	n := inParallel(t)
	n.Apply(datasetWith, "version: v1, sources: [{configMap: {name: cases}}]")
	datasetSays(n, v1alpha1.PhaseReconciling, v1alpha1.ReasonSourceNotFound, "create ConfigMap cases")
	n.Apply(casesWith, "refund")
	first := datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen).Status.Digest

	// One kubectl apply, with the dataset before its ConfigMap.
	n.Apply(datasetWith+"\n---\n"+casesWith, "version: v2, sources: [{configMap: {name: cases}}]", "delete")
	if second := datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen, "v2").Status.Digest; second == first {
		t.Error("v2 was frozen with the scenarios of v1")
	}
	n.Apply(casesWith, "shell")
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonVersionFrozen)
}

func TestAVersionStaysFrozenWhenTheStoreIsLost(t *testing.T) {
	n := kube.NewNamespace(t, api)
	applySampleDataset(n)
	datasetSays(n, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen)
	whileAway(n, func() {
		loseStore(n)
		applySampleDataset(n, "It is urgent.", "Now!")
	})
	datasetSays(n, v1alpha1.PhaseStalled, v1alpha1.ReasonVersionFrozen)
}
