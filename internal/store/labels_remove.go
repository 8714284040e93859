package store

import (
	"context"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/strict"
)

// RemoveLabels makes all the removals or none. A trace's copy and its judgments go with its last label,
// and a critical failure that has stuck stays. A removal that finds no label is reported in label.Refusals.
func (s *Store) RemoveLabels(ctx context.Context, namespace string, removals []label.Removal) error {
	if err := label.CheckBatch(len(removals)); err != nil || len(removals) == 0 {
		return err
	}
	return s.transactBatch(ctx, func(tx *batch) error {
		var refusals label.Refusals
		for i, removal := range removals {
			problems, err := removeLabel(ctx, tx, namespace, removal)
			if err != nil {
				return err
			}
			refusals.Add(i, removal.Trace, problems)
		}
		if err := refusals.Err(); err != nil {
			return err
		}
		for _, table := range []string{"subjects", "judgments"} {
			err := tx.exec(ctx, `DELETE FROM `+table+` AS t WHERE namespace = $1
				AND NOT EXISTS (SELECT 1 FROM labels l WHERE l.namespace = $1 AND l.trace_id = t.trace_id)`, namespace)
			if err != nil {
				return err
			}
		}
		return nil
	}, tracesLock(namespace))
}

func removeLabel(ctx context.Context, tx *batch, namespace string, r label.Removal) (problems strict.Problems, err error) {
	if r.Everyone && r.User != "" {
		problems.Add("user", "does not go with everyone; give one of them")
		return problems, nil
	}
	result, err := tx.tx.ExecContext(ctx, `DELETE FROM labels WHERE namespace = $1 AND trace_id = $2
		AND ((person = $3 AND expert = $4) OR ($5 AND ($4 OR NOT expert)))`, namespace, r.Trace, r.User, r.Expert, r.Everyone)
	if err != nil {
		return nil, err
	}
	switch removed, err := result.RowsAffected(); {
	case err != nil || removed > 0:
		return nil, err
	case r.Everyone && r.Expert:
		problems.Add("", "has no label; check the id, and the store or namespace")
	case r.Everyone:
		problems.Add("", "has no label, unless an expert's, which takes --expert; see evalatch label list")
	case r.Expert:
		problems.Add("", "has no label that %.60q gave as an expert; see evalatch label list", r.User)
	default:
		problems.Add("", "has no label by %.60q, unless as an expert, which takes --expert; see evalatch label list", r.User)
	}
	return problems, nil
}
