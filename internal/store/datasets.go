package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

// FrozenError means that a version's name is taken by other content.
type FrozenError struct {
	Version     v1alpha1.VersionName
	Frozen, Now v1alpha1.Digest
}

func (e *FrozenError) Error() string {
	return fmt.Sprintf("spec.version: %s is frozen with other scenarios (digest %s, these have %s); name a new version, or undo the change",
		e.Version, e.Frozen.Short(), e.Now.Short())
}

// Freeze stores content under a version. It returns a *FrozenError if that version already names other content.
func (s *Store) Freeze(ctx context.Context, namespace string, id v1alpha1.DatasetIdentity, content *dataset.Content) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := freeze(ctx, tx, namespace, id); err != nil {
			return err
		}
		if err := keepSources(ctx, tx, namespace, content); err != nil {
			return err
		}
		return saveContent(ctx, tx, content)
	}, noSweeping, tracesLock(namespace))
}

const versionDigest = `SELECT digest FROM dataset_versions WHERE namespace = $1 AND name = $2 AND version = $3`

func freeze(ctx context.Context, tx *sql.Tx, namespace string, id v1alpha1.DatasetIdentity) error {
	_, err := tx.ExecContext(ctx,
		`INSERT INTO dataset_versions (namespace, name, version, digest, frozen_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		namespace, id.Name, id.Version, id.Digest, time.Now().UnixMicro())
	if err != nil {
		return err
	}
	var frozen v1alpha1.Digest
	if err := tx.QueryRowContext(ctx, versionDigest, namespace, id.Name, id.Version).Scan(&frozen); err != nil {
		return err
	}
	if frozen != id.Digest {
		return &FrozenError{Version: id.Version, Frozen: frozen, Now: id.Digest}
	}
	return nil
}

func saveContent(ctx context.Context, tx *sql.Tx, content *dataset.Content) error {
	var stored int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM contents WHERE digest = $1`, content.Digest).Scan(&stored); err != nil || stored > 0 {
		return err
	}
	packed, err := compress(content.Encode)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO contents (digest, stored_at, scenarios) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		content.Digest, time.Now().UnixMicro(), packed)
	return err
}

// Content returns the scenarios with that digest.
func (s *Store) Content(ctx context.Context, digest v1alpha1.Digest) (*dataset.Content, error) {
	var packed []byte
	if err := s.reader.QueryRowContext(ctx, `SELECT scenarios FROM contents WHERE digest = $1`, digest).Scan(&packed); err != nil {
		return nil, fmt.Errorf("dataset %s: %w", digest.Short(), notFound(err))
	}
	lines, err := decompress(packed)
	if err != nil {
		return nil, fmt.Errorf("stored dataset %s is damaged: %w", digest.Short(), err)
	}
	return dataset.Decode(lines, digest)
}

// Version returns the digest under which a version is frozen.
func (s *Store) Version(ctx context.Context, namespace string, ref v1alpha1.DatasetReference) (digest v1alpha1.Digest, err error) {
	err = s.reader.QueryRowContext(ctx, versionDigest, namespace, ref.Name, ref.Version).Scan(&digest)
	return digest, notFound(err)
}

// Versions lists a dataset's frozen versions, oldest first.
func (s *Store) Versions(ctx context.Context, namespace string, name v1alpha1.ObjectName) (versions []v1alpha1.FrozenVersion, err error) {
	var row v1alpha1.FrozenVersion
	err = s.eachRow(ctx, `SELECT version, digest FROM dataset_versions WHERE namespace = $1 AND name = $2 ORDER BY frozen_at`,
		[]any{namespace, name}, []any{&row.Version, &row.Digest}, func() error {
			versions = append(versions, row)
			return nil
		})
	return versions, err
}
