package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

const (
	// MaxUploadBytes bounds one upload as it is sent, compressed.
	MaxUploadBytes = 32 << 20
	// UploadGrace is how long an upload that no dataset names is kept: enough for its pull request to be merged.
	UploadGrace = 14 * 24 * time.Hour

	maxNamespaceUploadBytes = 512 << 20
	maxNamespaceUploads     = 10_000
	// maxUploadWindow is what zstd uses up to level 19.
	maxUploadWindow = 8 << 20
)

// The refusals of an upload.
var (
	ErrBadUpload   = errors.New("the upload was refused")
	ErrUploadsFull = fmt.Errorf("the namespace's uploads are at the limit of %d MiB or %d in number; those that no dataset names are removed after %d days",
		maxNamespaceUploadBytes>>20, maxNamespaceUploads, UploadGrace/(24*time.Hour))
)

// Upload is scenarios for a dataset to name by digest.
type Upload struct {
	// Digest is the SHA-256 of the JSON Lines, and Packed is those compressed with zstd.
	Digest v1alpha1.Digest
	Packed []byte
}

// NewUpload packs JSON Lines.
func NewUpload(lines []byte) (Upload, error) {
	packed, err := compress(func(w io.Writer) error {
		_, err := w.Write(lines)
		return err
	})
	upload := Upload{v1alpha1.Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(lines))), packed}
	return upload, errors.Join(err, upload.checkSize())
}

func (u Upload) checkSize() error {
	if len(u.Packed) > MaxUploadBytes {
		return fmt.Errorf("%w: compressed, it is over the limit of %d MiB; push it in parts", ErrBadUpload, MaxUploadBytes>>20)
	}
	return nil
}

// expand writes the lines, and fails unless they are within the limit and have the digest.
func (u Upload) expand(w io.Writer) (size int64, err error) {
	lines, err := zstd.NewReader(bytes.NewReader(u.Packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxUploadWindow))
	if err != nil {
		return 0, err
	}
	defer lines.Close()
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(hash, w), io.LimitReader(lines, dataset.MaxSourceBytes+1))
	switch found := fmt.Sprintf("sha256:%x", hash.Sum(nil)); {
	case err != nil:
		return 0, fmt.Errorf("%w: it cannot be read as zstd: %w", ErrBadUpload, err)
	case size > dataset.MaxSourceBytes:
		return 0, fmt.Errorf("%w: %w", ErrBadUpload, dataset.ErrSourcesTooLarge)
	case found != string(u.Digest):
		return 0, fmt.Errorf("%w: its digest is %s, and not %.80s", ErrBadUpload, found, u.Digest)
	}
	return size, nil
}

// Lines gives what was pushed. It expands twice, since a buffer that grew would take thrice the memory.
func (u Upload) Lines() ([]byte, error) {
	size, err := u.expand(io.Discard)
	if err != nil {
		return nil, err
	}
	lines := bytes.NewBuffer(make([]byte, 0, size))
	_, err = u.expand(lines)
	return lines.Bytes(), err
}

func (a archive) AddUpload(ctx context.Context, upload Upload) error {
	if err := upload.checkSize(); err != nil {
		return err
	}
	if _, err := upload.expand(io.Discard); err != nil {
		return err
	}
	return a.store.transact(ctx, func(tx *sql.Tx) error {
		var count, size int
		err := tx.QueryRowContext(ctx, `SELECT count(*), coalesce(sum(length(packed)), 0) FROM uploads WHERE namespace = $1 AND digest <> $2`,
			a.namespace, upload.Digest).Scan(&count, &size)
		if err != nil {
			return err
		}
		// A local store has no namespace, no neighbours and no sweep.
		if a.namespace != "" && (count >= maxNamespaceUploads || size+len(upload.Packed) > maxNamespaceUploadBytes) {
			return ErrUploadsFull
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO uploads (namespace, digest, wanted_at, packed) VALUES ($1, $2, $3, $4)
			ON CONFLICT (namespace, digest) DO UPDATE SET wanted_at = excluded.wanted_at`, a.namespace, upload.Digest, time.Now().UnixMicro(), upload.Packed)
		return err
	}, uploadsLock(a.namespace))
}

func (a archive) Upload(ctx context.Context, digest v1alpha1.Digest) (Upload, error) {
	upload := Upload{Digest: digest}
	err := a.store.reader.QueryRowContext(ctx, `SELECT packed FROM uploads WHERE namespace = $1 AND digest = $2`, a.namespace, digest).Scan(&upload.Packed)
	if err != nil {
		return Upload{}, fmt.Errorf("upload %.80s: %w", digest, notFound(err))
	}
	return upload, nil
}

// HasUpload says whether that was pushed to the namespace.
func (s *Store) HasUpload(ctx context.Context, namespace string, digest v1alpha1.Digest) (found bool, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT count(*) > 0 FROM uploads WHERE namespace = $1 AND digest = $2`, namespace, digest).Scan(&found)
	return found, err
}

// UploadKey names an upload.
type UploadKey struct {
	Namespace string
	Digest    v1alpha1.Digest
}

// sweepUploads renews those that are named at most once a day, since SQLite rewrites the whole row.
func (s *Store) sweepUploads(ctx context.Context, census Census) error {
	for key := range census.Uploads {
		_, err := s.writer.ExecContext(ctx, `UPDATE uploads SET wanted_at = $1 WHERE namespace = $2 AND digest = $3 AND wanted_at < $4`,
			census.Taken.UnixMicro(), key.Namespace, key.Digest, census.Taken.Add(-24*time.Hour).UnixMicro())
		if err != nil {
			return err
		}
	}
	_, err := s.writer.ExecContext(ctx, `DELETE FROM uploads WHERE wanted_at < $1`, census.Taken.Add(-UploadGrace).UnixMicro())
	return err
}
