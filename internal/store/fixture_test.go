package store

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/postgres"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func openAt(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// onPostgres is set for the second pass over the tests.
var onPostgres bool

// TestMain runs every test on SQLite and then on PostgreSQL.
func TestMain(m *testing.M) {
	code := m.Run()
	if flag.Lookup("test.fuzz").Value.String() == "" && flag.Lookup("test.list").Value.String() == "" {
		onPostgres = true
		code = max(code, m.Run())
	}
	os.Exit(code)
}

func newFile(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

// newLocation has no store yet.
func newLocation(t testing.TB) string {
	t.Helper()
	if !onPostgres {
		return newFile(t)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("on PostgreSQL")
		}
	})
	return postgres.Database(t)
}

// newStore has one connection in each pool, so that a query inside another hangs here and not under load.
func newStore(t testing.TB) *Store {
	t.Helper()
	s := openAt(t, newLocation(t))
	s.reader.SetMaxOpenConns(1)
	s.writer.SetMaxOpenConns(1)
	return s
}

func onlyOnSQLite(t *testing.T) {
	if onPostgres {
		t.Skip("it ran in the first pass")
	}
}

func onlyOnPostgres(t *testing.T) {
	if !onPostgres {
		t.Skip("it runs in the second pass")
	}
}

func contentOf(t testing.TB, ids ...string) *dataset.Content {
	t.Helper()
	var documents []strict.Document
	for _, id := range ids {
		documents = append(documents, strict.Document{
			JSON: fmt.Appendf(nil, `{"id": %q, "tags": ["smoke"], "input": "hi", "expect": {"required": [{"tool": "greet"}]}}`, id),
		})
	}
	content, err := dataset.FromDocuments("cases", documents, check.NewCompiler())
	must(t, err)
	return content
}

func identify(version v1alpha1.VersionName, content *dataset.Content) v1alpha1.DatasetIdentity {
	return v1alpha1.DatasetIdentity{Name: "support", Version: version, Digest: content.Digest}
}

// startedRun is a stored run that its coordinator may write to.
type startedRun struct {
	*engine.Run
	t     testing.TB
	store *Store
	epoch int64
}

func forRevision(revision v1alpha1.Digest) func(*engine.Run) {
	return func(run *engine.Run) {
		run.Revision, run.Spec.Target.Candidate = revision, &v1alpha1.CandidateReference{Digest: "candidate"}
	}
}

func inNamespace(namespace string) func(*engine.Run) {
	return func(run *engine.Run) { run.Namespace = namespace }
}

func start(t testing.TB, s *Store, uid string, changes ...func(*engine.Run)) *startedRun {
	t.Helper()
	content, spec := contentOf(t, "a"), v1alpha1.DefaultEvalRunSpec()
	spec.Trials = 6
	r := &startedRun{Run: engine.NewRun(uid, "shop", "nightly", &spec, identify("v1", content)), t: t, store: s}
	for _, change := range changes {
		change(r.Run)
	}
	must(t, s.CreateRun(t.Context(), r.Run, content))
	r.recover()
	return r
}

func (r *startedRun) recover() (recovered engine.Recovered, records []engine.Record) {
	r.t.Helper()
	recovered, err := r.store.Recover(r.t.Context(), r.UID, func(record *engine.Record) { records = append(records, *record) })
	must(r.t, err)
	r.epoch = recovered.Epoch
	return recovered, records
}

func (r *startedRun) commit(change engine.Change) error {
	change.Run, change.Epoch = r.Run, r.epoch
	return r.store.Commit(r.t.Context(), &change)
}

func (r *startedRun) record(records ...engine.Record) *startedRun {
	r.t.Helper()
	must(r.t, r.commit(engine.Change{Records: records}))
	return r
}

func (r *startedRun) end(verdict v1alpha1.Verdict) *startedRun {
	r.t.Helper()
	must(r.t, r.commit(engine.Change{Result: &v1alpha1.EvalRunStatus{Verdict: verdict}}))
	return r
}

// outcomes lists the stored attempts as "trial outcome".
func (r *startedRun) outcomes() (outcomes []string) {
	r.t.Helper()
	attempts, err := r.store.Attempts(r.t.Context(), r.UID, "a")
	must(r.t, err)
	for _, attempt := range attempts {
		outcomes = append(outcomes, fmt.Sprint(attempt.Record.Trial, " ", attempt.Record.Outcome))
	}
	slices.Sort(outcomes)
	return outcomes
}

func attempt(trial int32, outcome trace.Outcome, cause target.Cause) engine.Record {
	return engine.Record{Scenario: "a", Trial: trial, Attempt: engine.Attempt{TraceID: target.NewSession().TraceID(), Outcome: outcome, Cause: cause}}
}
