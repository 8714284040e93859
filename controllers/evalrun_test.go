package controllers

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestAnOlderStoreGivesFailedTrialsNoSecondRoll(t *testing.T) {
	scheme, err := cluster.NewScheme()
	if err != nil {
		t.Fatal(err)
	}
	for name, goBack := range map[string]func(m *machine, file string, backup *bytes.Buffer){
		"restored while the operator is away":             restoreAndRestart,
		"failed over before the status shows the failure": failOver,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			// Its draws only pick among the pods, and there is one.
			rapid.MakeFuzz(func(t *rapid.T) {
				m := newMachine(t, scheme, dir)
				m.wanted.minPassRate = 0.7
				m.editGate()
				m.reconcileGate()
				m.reconcileRuns()
				files, err := filepath.Glob(filepath.Join(dir, "*", "store.db"))
				m.must(err)
				var backup bytes.Buffer
				_, err = store.Backup(t.Context(), files[0], &backup)
				m.must(err)

				// Of four trials one may fail, so after these three the last one decides.
				m.shardsCall(nil)
				for _, outcome := range []trace.Outcome{trace.Pass, trace.Pass, trace.Fail} {
					for _, held := range m.held {
						held.Assignments = held.Assignments[:1]
						held.Assignments[0].Trials = held.Assignments[0].Trials[:1]
					}
					m.shardsCall(func() trace.Outcome { return outcome })
				}
				goBack(m, files[0], &backup)
				clear(m.held)
				m.rounds(4, func() trace.Outcome { return trace.Pass })
				if status := m.status(); status.Verdict != v1alpha1.VerdictInconclusive || status.State().Reason != v1alpha1.ReasonStoreLost {
					t.Fatalf("the gate is %s: %+v", status.Verdict, status.State())
				}
			})(t, make([]byte, 1<<16))
		})
	}
}

func restoreAndRestart(m *machine, file string, backup *bytes.Buffer) {
	m.reconcileRuns()
	if status := m.listRuns().Items[0].Status; status.Verdict != "" || status.Trials.Failed == 0 {
		m.t.Fatalf("the run is %q with %+v", status.Verdict, status.Trials)
	}
	m.must(m.store.Close())
	m.must(os.RemoveAll(filepath.Dir(file)))
	_, err := store.Restore(m.t.Context(), file, backup)
	m.must(err)
	m.store, err = store.Open(m.t.Context(), file)
	m.must(err)
	m.restart()
}

// failOver leaves the rows of a standby that has the run, but nothing that its coordinator did.
func failOver(m *machine, file string, _ *bytes.Buffer) {
	database, err := sql.Open("sqlite", file)
	m.must(err)
	_, err = database.ExecContext(m.t.Context(), `DELETE FROM attempts; DELETE FROM leases; UPDATE runs SET epoch = 0`)
	m.must(errors.Join(err, database.Close()))
	syncer, err := m.runs.Coordinators.Syncer(m.t.Context(), string(m.listRuns().Items[0].UID))
	m.must(err)
	if _, err := syncer.Sync(m.t.Context(), &engine.SyncRequest{Worker: "shard/1", Sequence: int64(m.next())}); !errors.Is(err, engine.ErrTakenOver) {
		m.t.Fatalf("error = %v", err)
	}
}
