package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// SaveRecord appends a release record, or replaces the gate's latest if the two are of the same decision.
// The record then takes the stored one's time: a caller with a stale view may decide again, and a new time would be new news.
func (s *Store) SaveRecord(ctx context.Context, namespace, gate string, record *v1alpha1.ReleaseRecord, same func(a, b *v1alpha1.ReleaseRecord) bool) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var number int64
		var stored []byte
		var latest v1alpha1.ReleaseRecord
		err := tx.QueryRowContext(ctx, `SELECT number, record FROM release_records WHERE namespace = $1 AND gate = $2 ORDER BY number DESC LIMIT 1`,
			namespace, gate).Scan(&number, &stored)
		if err == nil {
			err = json.Unmarshal(stored, &latest)
		}
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if same(&latest, record) {
			record.Time = latest.Time
		} else {
			number++
		}
		encoded, err := json.Marshal(record)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO release_records (namespace, gate, number, record) VALUES ($1, $2, $3, $4)
			ON CONFLICT (namespace, gate, number) DO UPDATE SET record = excluded.record`, namespace, gate, number, string(encoded))
		return err
	}, recordsLock(namespace, gate))
}

// ReleaseRecords lists all of a gate's records, newest first.
func (s *Store) ReleaseRecords(ctx context.Context, namespace, gate string) ([]v1alpha1.ReleaseRecord, error) {
	return s.LatestRecords(ctx, namespace, gate, math.MaxInt32)
}

// LatestRecords lists at most that many of a gate's records, newest first.
func (s *Store) LatestRecords(ctx context.Context, namespace, gate string, most int) (records []v1alpha1.ReleaseRecord, err error) {
	var stored []byte
	err = s.eachRow(ctx, `SELECT record FROM release_records WHERE namespace = $1 AND gate = $2 ORDER BY number DESC LIMIT $3`,
		[]any{namespace, gate, most}, []any{&stored}, func() error {
			records = append(records, v1alpha1.ReleaseRecord{})
			return json.Unmarshal(stored, &records[len(records)-1])
		})
	return records, err
}

// MarkReleased records that the revision of a gate's run is live now.
func (s *Store) MarkReleased(ctx context.Context, namespace, gate, run string) error {
	_, err := s.writer.ExecContext(ctx, `INSERT INTO releases (namespace, gate, run, released_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (namespace, gate, run) DO UPDATE SET released_at = excluded.released_at`, namespace, gate, run, time.Now().UnixMicro())
	return err
}

// ReleasedRuns names the runs that a gate has released, the latest first.
func (s *Store) ReleasedRuns(ctx context.Context, namespace, gate string) ([]string, error) {
	return listOf(ctx, s.reader, `SELECT run FROM releases WHERE namespace = $1 AND gate = $2 ORDER BY released_at DESC`, namespace, gate)
}

// FirstFrozen says when a dataset first had that content, under whatever version.
func (s *Store) FirstFrozen(ctx context.Context, namespace string, id v1alpha1.DatasetIdentity) (time.Time, error) {
	var micros int64
	err := s.reader.QueryRowContext(ctx, `SELECT frozen_at FROM dataset_versions WHERE namespace = $1 AND name = $2 AND digest = $3
		ORDER BY frozen_at LIMIT 1`, namespace, id.Name, id.Digest).Scan(&micros)
	return time.UnixMicro(micros), notFound(err)
}

// PinImage returns the image digest of a run. If it has none yet, the one offered becomes it, unless that is empty.
func (s *Store) PinImage(ctx context.Context, runUID, offered string) (digest string, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT digest FROM run_images WHERE run_uid = $1`, runUID).Scan(&digest)
	if errors.Is(err, sql.ErrNoRows) {
		if err = nil; offered != "" {
			err = s.writer.QueryRowContext(ctx, `INSERT INTO run_images (run_uid, digest) VALUES ($1, $2)
				ON CONFLICT (run_uid) DO UPDATE SET digest = run_images.digest RETURNING digest`, runUID, offered).Scan(&digest)
		}
	}
	return digest, err
}

// Notified says whether a notification has been delivered.
func (s *Store) Notified(ctx context.Context, id string) (delivered bool, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT count(*) > 0 FROM notifications WHERE id = $1`, id).Scan(&delivered)
	return delivered, err
}

// MarkNotified records a delivery, for a week.
func (s *Store) MarkNotified(ctx context.Context, id string) error {
	_, err := s.writer.ExecContext(ctx, `INSERT INTO notifications (id, sent_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, time.Now().UnixMicro())
	return err
}

// SweepGates removes the pins of runs that are gone, and old deliveries.
func (s *Store) SweepGates(ctx context.Context, now time.Time) error {
	_, imagesErr := s.writer.ExecContext(ctx, `DELETE FROM run_images WHERE NOT EXISTS (SELECT 1 FROM runs WHERE uid = run_uid)`)
	_, sentErr := s.writer.ExecContext(ctx, `DELETE FROM notifications WHERE sent_at < $1`, now.AddDate(0, 0, -7).UnixMicro())
	return errors.Join(imagesErr, sentErr)
}
