package store

import (
	"context"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
)

// CriticalFailures lists the critical scenarios that a candidate has ever failed.
func (s *Store) CriticalFailures(ctx context.Context, namespace string, candidate v1alpha1.Digest) (failures []engine.CriticalFailure, err error) {
	var row engine.CriticalFailure
	err = s.eachRow(ctx, `SELECT content, scenario, run, message FROM critical_failures WHERE namespace = $1 AND candidate = $2 ORDER BY scenario, content`,
		[]any{namespace, candidate}, []any{&row.Content, &row.Scenario, &row.Run, &row.Message}, func() error {
			failures = append(failures, row)
			return nil
		})
	return failures, err
}

// PodConfig returns what SetPodConfig recorded.
func (s *Store) PodConfig(ctx context.Context, podUID string) (digest v1alpha1.Digest, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT digest FROM pod_configs WHERE pod_uid = $1`, podUID).Scan(&digest)
	return digest, notFound(err)
}

// SetPodConfig records which configuration a pod started with. An empty digest says that this is not known.
func (s *Store) SetPodConfig(ctx context.Context, podUID string, digest v1alpha1.Digest) error {
	_, err := s.writer.ExecContext(ctx, `INSERT INTO pod_configs (pod_uid, digest, seen_at) VALUES ($1, $2, $3)
		ON CONFLICT (pod_uid) DO UPDATE SET digest = excluded.digest`, podUID, digest, time.Now().UnixMicro())
	return err
}
