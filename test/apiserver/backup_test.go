package apiserver

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/kube"
)

// This is the method of docs/operating.md.
func TestABackupBringsTheStoreBackAndFreesNoLaterFailure(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	path, backup := filepath.Join(running.folder, "store", "evalatch.db"), &bytes.Buffer{}
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	_, err := store.Backup(t.Context(), path, backup)
	w.Must(err)

	w.agent.bad.Store(true)
	w.release("two", "args: [-v]")
	failed := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.RunEnds(failed, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.agent.bad.Store(false) // from here on, a second roll would pass
	whileAway(w.Namespace, func() {
		applySampleDataset(w.Namespace, "version: v1", "version: v2", "It is urgent.", "Now!")
		loseStore(w.Namespace)
		_, err := store.Restore(t.Context(), path, backup)
		w.Must(err)
		w.Delete(kube.Get[v1alpha1.EvalRun](w.Namespace, failed))
		w.Patch(kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support"), `{"spec": {"run": {"trialTimeout": "9m", "dataset": {"version": "v1"}}}}`)
	})
	w.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, "no second roll")

	// Only the backup still has the scenarios of v1, which the gate names.
	datasetSays(w.Namespace, v1alpha1.PhaseReady, v1alpha1.ReasonFrozen, "v2")
	w.release("three", "args: [-vv]")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
}
