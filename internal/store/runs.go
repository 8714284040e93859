package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/target"
)

// StoredRun is a run with its result, which is nil until it has a verdict. From then on its Baselines are nil.
type StoredRun struct {
	engine.Run
	Result *v1alpha1.EvalRunStatus
}

// CreateRun stores a new run with its content, and fills in its judge's calibration. A run for a revision starts with
// the failures and clean passes of that revision's earlier runs, so that deleting or interrupting one erases nothing.
func (s *Store) CreateRun(ctx context.Context, run *engine.Run, content *dataset.Content) error {
	if err := s.harnessJudge(ctx, run, content); err != nil {
		return err
	}
	spec, specErr := json.Marshal(run.Spec)
	harness, harnessErr := json.Marshal(run.Harness)
	var baselines []byte
	var baselinesErr error
	if len(run.Baselines) > 0 {
		baselines, baselinesErr = compress(asJSON(run.Baselines))
	}
	if err := errors.Join(specErr, harnessErr, baselinesErr); err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := saveContent(ctx, tx, content); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO runs (uid, namespace, name, spec, dataset_name, dataset_version, dataset_digest, revision, regrade_of, harness, started_at, baselines)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
			run.UID, run.Namespace, run.Name, string(spec), run.Dataset.Name, run.Dataset.Version, run.Dataset.Digest,
			run.Revision, run.RegradeOf, string(harness), run.StartTime.UnixMicro(), baselines)
		if err != nil || run.Revision == "" {
			return err
		}
		return inherit(ctx, tx, run, attemptsPerStatement)
	}, noSweeping)
}

// inherit leaves out a Pass that followed a TestError. Without the error it would clear a run
// that had too many of them, and with it no later run could pass; so that trial is run again.
// Errors do not count against the trials that confirm a suspect, so all their results are kept.
// A trial that awaits an expert is kept too: its label is about that trace.
func inherit(ctx context.Context, tx *sql.Tx, run *engine.Run, each int) error {
	earlier, err := listOf(ctx, tx, `SELECT uid FROM runs WHERE namespace = $1 AND revision = $2 AND uid <> $3`, run.Namespace, run.Revision, run.UID)
	for i := 0; i < len(earlier) && err == nil; i++ {
		err = inRanges(ctx, tx, earlier[i], each, func(after, last string) error {
			_, err := tx.ExecContext(ctx, `
				INSERT INTO attempts (run_uid, `+attemptColumns+`, scores, trace)
				SELECT CAST($1 AS TEXT), `+attemptColumns+`, scores, trace FROM attempts a
				WHERE run_uid = $2 AND scenario > $3 AND scenario <= $4
				AND (outcome = 'Fail' OR (cause = $7 AND final) OR (outcome = 'Pass' AND (trial >= $6 OR NOT EXISTS (
					SELECT 1 FROM attempts e WHERE e.run_uid = a.run_uid AND e.scenario = a.scenario AND e.trial = a.trial
					AND e.outcome = 'TestError' AND (e.final OR e.cause <> $5)))))
				ON CONFLICT DO NOTHING`, run.UID, earlier[i], after, last, target.Throttled, run.Spec.Trials, target.AwaitingExpert)
			return err
		})
	}
	if err != nil {
		return err
	}
	// The trials that were cut off with the last run are issued again by this one.
	_, err = tx.ExecContext(ctx, `UPDATE runs SET reissued = (SELECT max(reissued) FROM runs WHERE namespace = $2 AND revision = $3) WHERE uid = $1`,
		run.UID, run.Namespace, run.Revision)
	return err
}

// Run returns the run with that UID.
func (s *Store) Run(ctx context.Context, uid string) (*StoredRun, error) {
	return s.firstRun(ctx, `uid = $1`, uid)
}

// LatestRun returns the run of that name that started last.
func (s *Store) LatestRun(ctx context.Context, namespace, name string) (*StoredRun, error) {
	return s.firstRun(ctx, `namespace = $1 AND name = $2 ORDER BY started_at DESC`, namespace, name)
}

// DecidedRuns lists the runs of a revision that Failed, and then those that Passed, each oldest first.
func (s *Store) DecidedRuns(ctx context.Context, namespace string, revision v1alpha1.Digest) (runs []*StoredRun, err error) {
	uids, err := listOf(ctx, s.reader, `SELECT uid FROM runs WHERE namespace = $1 AND revision = $2 AND verdict IN ('Failed', 'Passed') ORDER BY verdict, started_at`,
		namespace, revision)
	runs = make([]*StoredRun, len(uids))
	for i := 0; i < len(uids) && err == nil; i++ {
		runs[i], err = s.Run(ctx, uids[i])
	}
	return runs, err
}

func (s *Store) firstRun(ctx context.Context, where string, args ...any) (*StoredRun, error) {
	var row runRow
	if err := s.reader.QueryRowContext(ctx, `SELECT `+runColumns+`, baselines FROM runs WHERE `+where+` LIMIT 1`, args...).Scan(row.fields()...); err != nil {
		return nil, notFound(err)
	}
	return row.decode()
}

const runColumns = `uid, namespace, name, spec, dataset_name, dataset_version, dataset_digest, revision, regrade_of, harness, started_at, result`

// runRow is where runColumns and the baselines are scanned to.
type runRow struct {
	plain                            StoredRun
	spec, harness, baselines, result []byte
	started                          int64
}

func (r *runRow) fields() []any {
	run := &r.plain
	return []any{
		&run.UID, &run.Namespace, &run.Name, &r.spec, &run.Dataset.Name, &run.Dataset.Version, &run.Dataset.Digest,
		&run.Revision, &run.RegradeOf, &r.harness, &r.started, &r.result, &r.baselines,
	}
}

func (r *runRow) decode() (*StoredRun, error) {
	run := r.plain
	run.StartTime = time.UnixMicro(r.started)
	err := errors.Join(json.Unmarshal(r.spec, &run.Spec), json.Unmarshal(r.harness, &run.Harness))
	if len(r.baselines) > 0 {
		err = errors.Join(err, unpack(r.baselines, &run.Baselines))
	}
	if r.result != nil {
		err = errors.Join(err, json.Unmarshal(r.result, &run.Result))
	}
	return &run, err
}
