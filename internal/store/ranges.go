package store

import (
	"context"
	"database/sql"
)

// One statement for a run of millions would outlast PostgreSQL's time limit, however often it was tried.
const attemptsPerStatement = 50_000

// inRanges splits a run's scenarios into ranges of about so many attempts.
func inRanges(ctx context.Context, tx *sql.Tx, uid string, each int, do func(after, last string) error) error {
	for after := ""; ; {
		var last sql.NullString
		err := tx.QueryRowContext(ctx, `SELECT max(scenario) FROM (SELECT scenario FROM attempts WHERE run_uid = $1 AND scenario > $2 ORDER BY scenario LIMIT $3) AS page`,
			uid, after, each).Scan(&last)
		if err != nil || !last.Valid {
			return err
		}
		if err := do(after, last.String); err != nil {
			return err
		}
		after = last.String
	}
}
