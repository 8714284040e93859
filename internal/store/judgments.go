package store

import (
	"context"
	"encoding/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
)

// AddJudgments stores all the judgments or none. Each is of a labelled trace, and changes nothing if that judge has already spoken.
// Bad ones are reported as label.Refusals.
func (s *Store) AddJudgments(ctx context.Context, namespace string, judgments []label.Judgment) error {
	if err := label.CheckBatch(len(judgments)); err != nil {
		return err
	}
	var refusals label.Refusals
	for i := range judgments {
		judgment := &judgments[i]
		var labelled bool
		err := s.reader.QueryRowContext(ctx, `SELECT count(*) > 0 FROM subjects WHERE namespace = $1 AND trace_id = $2`, namespace, judgment.Trace).Scan(&labelled)
		if err != nil {
			return err
		}
		problems := judgment.Validate()
		if !labelled {
			problems.Add("", "nobody has labelled this trace; label it first")
		}
		refusals.Add(i, judgment.Trace, problems)
	}
	if err := refusals.Err(); err != nil {
		return err
	}
	return s.transactBatch(ctx, func(tx *batch) error { return insertJudgments(ctx, tx, namespace, judgments) }, tracesLock(namespace))
}

func insertJudgments(ctx context.Context, tx *batch, namespace string, judgments []label.Judgment) error {
	for _, judgment := range judgments {
		encoded, err := json.Marshal(judgment)
		if err != nil {
			return err
		}
		err = tx.exec(ctx, `INSERT INTO judgments (namespace, judge, trace_id, version, probe, judgment)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			namespace, judgment.Judge, judgment.Trace, judgment.Version, judgment.Probe, string(encoded))
		if err != nil {
			return err
		}
	}
	return judgmentQuota.check(ctx, tx.tx, namespace, len(judgments))
}

// Judgments returns what a judge said of a namespace's labelled traces.
func (s *Store) Judgments(ctx context.Context, namespace string, judge v1alpha1.Digest) ([]label.Judgment, error) {
	return decodeRows[label.Judgment](ctx, s,
		`SELECT judgment FROM judgments WHERE namespace = $1 AND judge = $2 ORDER BY trace_id, version, probe`, namespace, judge)
}
