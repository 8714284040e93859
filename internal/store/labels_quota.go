package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/evalatch/evalatch/internal/label"
)

// quota bounds what a namespace keeps in a table that no sweep empties.
type quota struct {
	holds, table string
	// size is that of a row, in SQL.
	size      string
	mebibytes int64
}

var (
	// Labels, and one judge's judgments, are read into memory whole.
	labelQuota    = quota{"labels", "labels", "octet_length(label)", 64}
	judgmentQuota = quota{"judgments", "judgments", "octet_length(judgment)", 256}
	subjectQuota  = quota{"labelled traces", "subjects", "octet_length(subject) + octet_length(scenario) + octet_length(trace)", 1024}
	// The room for production traces is shared, and retention cannot free what a label or a scenario pins.
	pinQuota = quota{
		"labelled and promoted production traces",
		"(SELECT namespace, trace_id FROM labels WHERE namespace = $1 UNION SELECT namespace, trace_id FROM trace_sources WHERE namespace = $1) pin",
		"(SELECT bytes FROM traces t WHERE t.namespace = $1 AND t.trace_id = pin.trace_id)", 256,
	}
)

// checkPins spares a local store, which has no neighbours and no retention.
func checkPins(ctx context.Context, tx *sql.Tx, namespace string, added int) error {
	if namespace == "" {
		return nil
	}
	return pinQuota.check(ctx, tx, namespace, added)
}

// check refuses a transaction that has added rows and is over the limit.
func (q *quota) check(ctx context.Context, tx *sql.Tx, namespace string, added int) error {
	if added == 0 {
		return nil
	}
	var size int64
	err := tx.QueryRowContext(ctx, `SELECT coalesce(sum(`+q.size+`), 0) FROM `+q.table+` WHERE namespace = $1`, namespace).Scan(&size)
	if err == nil && size > q.mebibytes<<20 {
		return label.Refusals{{Index: label.WholeBatch, Message: fmt.Sprintf(
			"this would take the namespace's %s over the limit of %d MiB, so nothing was stored; make room with evalatch label remove --everyone", q.holds, q.mebibytes)}}
	}
	return err
}
