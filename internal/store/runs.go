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
)

// StoredRun is a run with its result, which is nil until it has a verdict.
type StoredRun struct {
	engine.Run
	Result *v1alpha1.EvalRunStatus
}

// CreateRun stores a new run with its content. A run for a revision starts with the passed and failed
// trials of that revision's earlier runs, so that deleting or interrupting one erases nothing.
func (s *Store) CreateRun(ctx context.Context, run *engine.Run, content *dataset.Content) error {
	spec, specErr := json.Marshal(run.Spec)
	harness, harnessErr := json.Marshal(run.Harness)
	if err := errors.Join(specErr, harnessErr); err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := saveContent(ctx, tx, content); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO runs (uid, namespace, name, spec, dataset_name, dataset_version, dataset_digest, revision, harness, started_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			run.UID, run.Namespace, run.Name, string(spec), run.Dataset.Name, run.Dataset.Version, run.Dataset.Digest,
			run.Revision, string(harness), run.StartTime.UnixMicro())
		if err != nil || run.Revision == "" {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			INSERT INTO attempts (run_uid, `+attemptColumns+`, scores, trace)
			SELECT CAST($1 AS TEXT), `+attemptColumns+`, scores, trace FROM attempts
			WHERE outcome IN ('Pass', 'Fail') AND run_uid IN (SELECT uid FROM runs WHERE namespace = $2 AND revision = $3 AND uid <> $1)
			ON CONFLICT DO NOTHING`, run.UID, run.Namespace, run.Revision)
		return err
	})
}

// Run returns the run with that UID.
func (s *Store) Run(ctx context.Context, uid string) (*StoredRun, error) {
	return s.firstRun(ctx, `uid = $1`, uid)
}

// LatestRun returns the run of that name that started last.
func (s *Store) LatestRun(ctx context.Context, namespace, name string) (*StoredRun, error) {
	return s.firstRun(ctx, `namespace = $1 AND name = $2 ORDER BY started_at DESC`, namespace, name)
}

// DecidingRun returns the run that settles a revision: one that Failed, or else one that Passed.
func (s *Store) DecidingRun(ctx context.Context, namespace string, revision v1alpha1.Digest) (*StoredRun, error) {
	return s.firstRun(ctx, `namespace = $1 AND revision = $2 AND verdict IN ('Failed', 'Passed') ORDER BY verdict, started_at`,
		namespace, revision)
}

func (s *Store) firstRun(ctx context.Context, where string, args ...any) (*StoredRun, error) {
	var run StoredRun
	var spec, harness, result []byte
	var started int64
	err := s.reader.QueryRowContext(ctx, `
		SELECT uid, namespace, name, spec, dataset_name, dataset_version, dataset_digest, revision, harness, started_at, result
		FROM runs WHERE `+where+` LIMIT 1`, args...).Scan(
		&run.UID, &run.Namespace, &run.Name, &spec, &run.Dataset.Name, &run.Dataset.Version, &run.Dataset.Digest,
		&run.Revision, &harness, &started, &result)
	if err != nil {
		return nil, notFound(err)
	}
	run.StartTime = time.UnixMicro(started)
	err = errors.Join(json.Unmarshal(spec, &run.Spec), json.Unmarshal(harness, &run.Harness))
	if result != nil {
		err = errors.Join(err, json.Unmarshal(result, &run.Result))
	}
	return &run, err
}
