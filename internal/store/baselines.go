package store

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/verdict"
)

// Baseline returns the result of the last run of that name to have run all its planned trials, whatever its
// verdict, and even if the run has been swept. It returns ErrNotFound if there is none.
func (s *Store) Baseline(ctx context.Context, namespace, runName string) (*verdict.Baseline, error) {
	var packed []byte
	err := s.reader.QueryRowContext(ctx, `SELECT baseline FROM baselines WHERE namespace = $1 AND name = $2`, namespace, runName).Scan(&packed)
	if err != nil {
		return nil, notFound(err)
	}
	var baseline verdict.Baseline
	if err := unpack(packed, &baseline); err != nil {
		return nil, fmt.Errorf("stored baseline %s is damaged: %w", runName, err)
	}
	return &baseline, nil
}

func saveBaseline(ctx context.Context, tx *sql.Tx, change *engine.Change) error {
	if change.Baseline == nil {
		return nil
	}
	// A buffer that grows would set a large run's peak of memory. A digest is most of a scenario, and does not compress.
	const bytesPerScenario = 48
	packed := bytes.NewBuffer(make([]byte, 0, bytesPerScenario*len(change.Baseline.Scenarios)))
	err := compressTo(packed, asJSON(change.Baseline))
	if err != nil {
		return err
	}
	// Once its EvalRun is gone, anyone can take the name of a run that a gate released, and would lower the next release's bar.
	if change.Run.Revision == "" {
		var released bool
		err := tx.QueryRowContext(ctx, `SELECT count(*) > 0 FROM releases WHERE namespace = $1 AND run = $2`, change.Run.Namespace, change.Run.Name).Scan(&released)
		if released || err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO baselines (namespace, name, baseline) VALUES ($1, $2, $3)
		ON CONFLICT (namespace, name) DO UPDATE SET baseline = excluded.baseline`, change.Run.Namespace, change.Run.Name, packed.Bytes())
	return err
}

func asJSON(value any) func(io.Writer) error {
	return func(w io.Writer) error { return json.MarshalWrite(w, value) }
}

func unpack(packed []byte, into any) error {
	data, err := decompress(packed)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
