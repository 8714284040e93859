package store

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	scoreRetention = 30 * 24 * time.Hour
	// A namespace keeps this many bytes of its newest outside scores, so that a busy program cannot fill the store.
	scoreBytesKept = 64 << 20

	deleteOldScores = `DELETE FROM outside_scores WHERE stored_at < $1`
)

// AddScores stores all the scores or none. Bad ones are reported as label.Refusals.
func (s *Store) AddScores(ctx context.Context, namespace string, scores []label.OutsideScore) error {
	if err := label.CheckBatch(len(scores)); err != nil {
		return err
	}
	var refusals label.Refusals
	now, rows := time.Now(), make([]string, len(scores))
	for i, score := range scores {
		score.Time = cmp.Or(score.Time, now).UTC()
		encoded, problems := score.Encode()
		rows[i] = string(encoded)
		refusals.Add(i, score.Trace, problems)
	}
	if err := refusals.Err(); err != nil {
		return err
	}
	const reach = `(SELECT coalesce(max(reach), 0) FROM outside_scores WHERE namespace = $1)`
	return s.transactBatch(ctx, func(tx *batch) error {
		for i, score := range scores {
			err := tx.exec(ctx, `INSERT INTO outside_scores (namespace, reach, origin, id, trace_id, outcome, stored_at, score)
				VALUES ($1, `+reach+` + $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (namespace, origin, id) DO NOTHING`,
				namespace, len(rows[i]), score.Origin, score.ID, score.Trace, score.Outcome, now.UnixMicro(), rows[i])
			if err != nil {
				return err
			}
		}
		if err := tx.exec(ctx, `DELETE FROM outside_scores WHERE namespace = $1 AND reach <= `+reach+` - $2`, namespace, scoreBytesKept); err != nil {
			return err
		}
		// A store on a laptop is never swept. The || keeps the search to the index by age.
		return tx.exec(ctx, deleteOldScores+` AND namespace || '' = $2`, now.Add(-scoreRetention).UnixMicro(), namespace)
	}, noSweeping, scoresLock(namespace))
}

// ScoreFilter selects outside scores. An empty field selects all.
type ScoreFilter struct {
	Origin, Trace string
	Outcome       trace.Outcome
	Paging
}

// Scores returns a page of a namespace's outside scores, the last stored first.
func (s *Store) Scores(ctx context.Context, namespace string, filter ScoreFilter) (Page[label.OutsideScore], error) {
	reach := int64(math.MaxInt64)
	page, err := startPage[label.OutsideScore](filter.Paging, &reach)
	if err != nil {
		return Page[label.OutsideScore]{}, err
	}
	var encoded []byte
	return page.finish(s.eachRow(ctx, `SELECT reach, score FROM outside_scores WHERE namespace = $1 AND reach < $2
		AND $3 IN ('', origin) AND $4 IN ('', trace_id) AND $5 IN ('', outcome) ORDER BY reach DESC LIMIT $6`,
		[]any{namespace, reach, filter.Origin, filter.Trace, filter.Outcome, page.limit}, []any{&reach, &encoded}, func() error {
			var score label.OutsideScore
			if err := json.Unmarshal(encoded, &score); err != nil {
				return err
			}
			return page.add(score, len(encoded))
		}))
}
