package store

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

// fixtures are the folders of testdata, oldest first. Earlier versions wrote them, and they are never edited.
func fixtures(t *testing.T) (names []string) {
	folders, err := filepath.Glob("testdata/schema-*")
	must(t, err)
	for _, folder := range folders {
		names = append(names, filepath.Base(folder))
	}
	slices.SortStableFunc(names, func(a, b string) int { return schemaOf(t, a) - schemaOf(t, b) })
	return names
}

func schemaOf(t *testing.T, fixture string) int {
	version, err := strconv.Atoi(strings.Split(fixture, "-")[1])
	must(t, err)
	return version
}

func newestFixture(t *testing.T) string {
	all := fixtures(t)
	return all[len(all)-1]
}

func fixtureFile(t *testing.T, fixture string) string {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join("testdata", fixture, "store.db.zst"))
	must(t, err)
	file, err := decompress(packed)
	must(t, err)
	path := newFile(t)
	must(t, os.WriteFile(path, file, 0o600))
	return path
}

func TestTheNewestFixtureHasARowInEveryTable(t *testing.T) {
	onlyOnSQLite(t)
	for table, rows := range everything(t, fixtureFile(t, newestFixture(t))) {
		if len(rows) == 0 {
			t.Errorf("%s is empty; fill it in TestWriteFixture", table)
		}
	}
}

func TestEarlierStoresOpenWhole(t *testing.T) {
	for _, fixture := range fixtures(t) {
		t.Run(fixture+" in place", func(t *testing.T) {
			location := fixtureFile(t, fixture)
			if onPostgres {
				location = unmigratedCopy(t, location)
			}
			opensWhole(t, fixture, location)
		})
		t.Run(fixture+" restored", func(t *testing.T) {
			backup, err := os.ReadFile(filepath.Join("testdata", fixture, "store.backup"))
			if fixture == "schema-1" { // which had no backups
				backup, err = backupOf(t, fixtureFile(t, fixture)), nil
			}
			must(t, err)
			location := newLocation(t)
			_, err = Restore(t.Context(), location, bytes.NewReader(backup))
			must(t, err)
			opensWhole(t, fixture, location)
		})
	}
}

// unmigratedCopy is the database that the fixture's version would have left.
func unmigratedCopy(t *testing.T, path string) string {
	location := newLocation(t)
	d, err := databaseAt(location)
	must(t, err)
	_, err = readBackup(bytes.NewReader(backupOf(t, path)), func(r *backupReader) error {
		return changeSchema(t.Context(), d, func(tx *sql.Tx, _ int) error {
			must(t, migrate(t.Context(), d, tx, 0, r.Schema))
			return load(t.Context(), d, tx, r)
		})
	})
	must(t, err)
	return location
}

func opensWhole(t *testing.T, fixture, location string) {
	s := openAt(t, location)
	now := everything(t, location)
	equal(t, "migrations", latestVersion(), len(now[migrationTable]))
	then := everything(t, fixtureFile(t, fixture))
	for table, rows := range then {
		if !slices.Contains([]string{migrationTable, "trace_bodies", "trace_tags"}, table) {
			equal(t, "rows of "+table, len(rows), len(now[table]))
		}
	}
	equal(t, "traces that are found", len(then["traces"]), findsEveryTrace(t, s))
	holdsOnly[v1alpha1.EvalRunSpec](t, s, "runs", "spec")
	holdsOnly[v1alpha1.Harness](t, s, "runs", "harness")
	holdsOnly[v1alpha1.EvalRunStatus](t, s, "runs", "result")
	holdsOnly[[]engine.NamedBaseline](t, s, "runs", "baselines")
	holdsOnly[[]trace.Score](t, s, "attempts", "scores")
	holdsOnly[trace.Reply](t, s, "attempts", "trace")
	holdsOnly[[]engine.TrialIndex](t, s, "leases", "trials")
	holdsOnly[verdict.Baseline](t, s, "baselines", "baseline")
	holdsOnly[v1alpha1.ReleaseRecord](t, s, "release_records", "record")
	holdsOnly[label.Subject](t, s, "subjects", "subject")
	holdsOnly[v1alpha1.Scenario](t, s, "subjects", "scenario")
	holdsOnly[trace.Reply](t, s, "subjects", "trace")
	holdsOnly[label.Label](t, s, "labels", "label")
	holdsOnly[label.Judgment](t, s, "judgments", "judgment")
	holdsOnly[label.OutsideScore](t, s, "outside_scores", "score")
	holdsOnly[v1alpha1.Scenario](t, s, "uploads", "packed")
	holdsOnly[production.Summary](t, s, "traces", "summary")
	holdsOnly[production.Trace](t, s, "traces", "body")
	holdsOnly[production.Queue](t, s, "queues", "queue")
	agreesWithManifests(t, s, filepath.Join("testdata", fixture, "manifests.yaml"))
}

// findsEveryTrace looks for each by all its facets, and counts those that it finds.
func findsEveryTrace(t *testing.T, s *Store) (found int) {
	namespaces, err := listOf(t.Context(), s.reader, `SELECT DISTINCT namespace FROM traces`)
	must(t, err)
	for _, namespace := range namespaces {
		all, err := s.Traces(t.Context(), namespace, TraceQuery{Whole: true})
		must(t, err)
		for _, stored := range all.Items {
			filter := production.Filter{Facets: map[string]string{}, Since: stored.Time}
			for _, tag := range stored.Tags() {
				name, value, _ := strings.Cut(tag, "=")
				filter.Facets[name] = value
			}
			page, err := s.Traces(t.Context(), namespace, TraceQuery{Filter: filter})
			if must(t, err); slices.ContainsFunc(page.Items, func(listed production.Trace) bool { return listed.ID == stored.ID }) {
				found++
			}
		}
	}
	return found
}

// holdsOnly wants a column's JSON to have no field that today's type would drop.
func holdsOnly[T any](t *testing.T, s *Store, table, column string) {
	t.Helper()
	var value []byte
	err := s.eachRow(t.Context(), `SELECT `+column+` FROM `+table+` WHERE length(`+column+`) > 0`, nil, []any{&value}, func() error {
		if unpacked, err := decompress(value); err == nil {
			value = unpacked
		}
		return json.Unmarshal(value, new(T), json.RejectUnknownMembers(true))
	})
	if err != nil {
		t.Errorf("%s.%s: %v", table, column, err)
	}
}

func objectsIn[T any](t *testing.T, path, kind string) (objects []*T) {
	file, err := os.ReadFile(path)
	must(t, err)
	documents, err := strict.Documents(path, file)
	must(t, err)
	for _, document := range documents {
		var header struct {
			Kind string `json:"kind"`
		}
		if must(t, json.Unmarshal(document.JSON, &header)); header.Kind == kind {
			objects = append(objects, new(T))
			must(t, json.Unmarshal(document.JSON, objects[len(objects)-1], json.RejectUnknownMembers(true)))
		}
	}
	if objects == nil {
		t.Fatalf("%s has no %s", path, kind)
	}
	return objects
}

func agreesWithManifests(t *testing.T, s *Store, path string) {
	ctx := t.Context()
	cases := objectsIn[v1alpha1.EvalDataset](t, path, "EvalDataset")[0]
	namespace, name := cases.Namespace, v1alpha1.ObjectName(cases.Name)
	versions, err := s.Versions(ctx, namespace, name)
	must(t, err)
	equal(t, "versions", cases.Status.Versions, versions)
	content, err := s.Content(ctx, cases.Status.Digest)
	must(t, err)
	written, err := json.Marshal(cases)
	must(t, err)
	bundle, err := manifest.Load([]string{"-"}, bytes.NewReader(written), check.NewCompiler())
	must(t, err)
	equal(t, "today's digest of the manifest", content.Digest, bundle.Datasets[0].Digest)

	var verdicts []v1alpha1.Verdict
	for _, run := range objectsIn[v1alpha1.EvalRun](t, path, "EvalRun") {
		verdicts = append(verdicts, run.Status.Verdict)
		record, err := s.Archive(namespace).Run(ctx, run.Name)
		must(t, err)
		attempts := 0
		for _, err := range RunSubjects(ctx, s.Archive(namespace), record, SubjectFilter{}) {
			must(t, err)
			attempts++
		}
		recovered, err := s.Recover(ctx, string(run.UID), func(*engine.Record) {})
		must(t, err)
		if recovered.Result == nil {
			equal(t, "the unfinished run's attempts and leases", []int{5, 1}, []int{attempts, len(recovered.Leases)})
			continue
		}
		equal(t, run.Name+"'s verdict", run.Status.Verdict, recovered.Result.Verdict)
		equal(t, run.Name+"'s score", run.Status.Score, recovered.Result.Score)
		equal(t, run.Name+"'s trials", run.Status.Trials, recovered.Result.Trials)
		stored, err := s.Run(ctx, string(run.UID))
		must(t, err)
		decided, err := s.DecidedRuns(ctx, namespace, stored.Revision)
		must(t, err)
		failures, err := s.CriticalFailures(ctx, namespace, stored.Spec.Target.Candidate.Digest)
		must(t, err)
		equal(t, "its revision is decided, and a failure sticks", []bool{true, run.Status.Verdict == v1alpha1.VerdictFailed}, []bool{len(decided) == 1, len(failures) > 0})
		for _, failure := range failures {
			entry, _ := bundle.Datasets[0].Content.Find(failure.Scenario)
			equal(t, "today's digest of the failed scenario", failure.Content, entry.ContentDigest())
		}
	}
	if len(verdicts) != 3 || !slices.Contains(verdicts, v1alpha1.VerdictPassed) || !slices.Contains(verdicts, v1alpha1.VerdictFailed) {
		t.Errorf("the runs are %q", verdicts)
	}
	gate, decision := objectsIn[v1alpha1.ReleaseGate](t, path, "ReleaseGate")[0], objectsIn[v1alpha1.ReleaseDecision](t, path, "ReleaseDecision")[0]
	equal(t, "the decided revision is on the gate's record", true,
		slices.ContainsFunc(gate.Status.History, func(record v1alpha1.ReleaseRecord) bool { return record.Revision == decision.Spec.Revision }))
}
