package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// These bound how long running shards wait behind production traces. A change takes longer, since it reads and packs inside its transaction.
const (
	tracesPerCommit  = 500
	changesPerCommit = 100
)

// traceRow is a production trace as it is stored.
type traceRow struct {
	indexEntry
	id            string
	storedAt      int64
	size          int
	summary, body []byte
	// questions are the evaluations that wait for a judge.
	questions []production.Evaluation
}

func packTrace(namespace string, t *production.Trace) (row traceRow, err error) {
	t.Summarize()
	rest := *t
	rest.Summary = production.Summary{}
	if row.body, err = compressJSON(&rest); err != nil {
		return row, err
	}
	for _, evaluation := range t.Evaluations {
		if evaluation.Outcome == trace.NotRun {
			row.questions = append(row.questions, evaluation)
		}
	}
	err = row.describe(namespace, &t.Summary)
	return row, err
}

// describe fills in all that follows from the summary, for a row that has its body.
func (r *traceRow) describe(namespace string, summary *production.Summary) (err error) {
	r.id, r.started, r.score, r.tags = summary.ID, summary.Time.UnixMicro(), summary.Score, "\n"+strings.Join(summary.Tags(), "\n")+"\n"
	r.summary, err = json.Marshal(summary, jsontext.AllowInvalidUTF8(true))
	// The key stands in the table and in its indexes, and a thread often has a set to itself.
	r.size = 3*(len(namespace)+len(r.id)+32) + blockSize/8 + len(r.tags) + len(r.summary) + len(r.body)
	return err
}

// unpack gives only the summary if the body was not read. size is that of the JSON.
func (r *traceRow) unpack() (t *production.Trace, size int, err error) {
	t = &production.Trace{}
	if r.body != nil {
		var rest []byte
		if rest, err = decompress(r.body); err == nil {
			err = json.Unmarshal(rest, t)
		}
		t.Summary, size = production.Summary{}, len(rest)
	}
	return t, size + len(r.summary), damaged(r.id, cmp.Or(err, json.Unmarshal(r.summary, &t.Summary)))
}

// AddTraces stores production traces that are graded and redacted, and returns those that were new. One that is stored already stays as it is.
func (s *Store) AddTraces(ctx context.Context, namespace string, traces []*production.Trace) (added []*production.Trace, err error) {
	for len(traces) > 0 {
		var rows []traceRow
		for size := 0; len(rows) < min(len(traces), tracesPerCommit) && size < bytesPerInsert; {
			row, err := packTrace(namespace, traces[len(rows)])
			if err != nil {
				return added, fmt.Errorf("trace %.64q: %w", traces[len(rows)].ID, err)
			}
			rows, size = append(rows, row), size+row.size
		}
		var fresh []bool
		err := s.transactBatch(ctx, func(tx *batch) (err error) {
			fresh, err = insertTraces(ctx, tx, namespace, rows, time.Now())
			return err
		}, tracesLock(namespace))
		if err != nil {
			return added, err
		}
		for i := range rows {
			if fresh[i] {
				added = append(added, traces[i])
			}
		}
		traces = traces[len(rows):]
	}
	return added, nil
}

// insertTraces says of each row whether it was new. The number of one that was not stays unused.
func insertTraces(ctx context.Context, tx *batch, namespace string, rows []traceRow, now time.Time) (fresh []bool, err error) {
	var first int64
	err = tx.tx.QueryRowContext(ctx, `SELECT coalesce((SELECT number + 1 FROM traces WHERE namespace = $1 ORDER BY number DESC LIMIT 1), 0)`, namespace).Scan(&first)
	traces := tx.inserter(ctx, `traces (namespace, trace_id, number, started_at, stored_at, bytes, score, tags, summary, body)`, `ON CONFLICT (namespace, trace_id) DO NOTHING`)
	for i := 0; err == nil && i < len(rows); i++ {
		row := &rows[i]
		row.number, row.storedAt = first+int64(i), now.UnixMicro()
		err = traces.add(namespace, row.id, row.number, row.started, row.storedAt, row.size, row.score, row.tags, string(row.summary), row.body)
	}
	if err := cmp.Or(err, traces.flush()); err != nil {
		return nil, err
	}
	fresh = slices.Repeat([]bool{traces.changed == int64(len(rows))}, len(rows))
	if traces.changed < int64(len(rows)) {
		var number int64
		err = eachRowOf(ctx, tx.tx, `SELECT number FROM traces WHERE namespace = $1 AND number >= $2`, []any{namespace, first}, []any{&number}, func() error {
			fresh[number-first] = true
			return nil
		})
	}
	ledger := newTraceLedger(ctx, tx, namespace)
	for i := 0; err == nil && i < len(rows); i++ {
		if fresh[i] {
			err = ledger.add(&rows[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return fresh, ledger.write(ctx)
}

// traceLedger keeps the other tables in step with what a transaction does to traces.
type traceLedger struct {
	tx        *batch
	namespace string
	index     indexChange
	questions *inserter
	size      int
}

func newTraceLedger(ctx context.Context, tx *batch, namespace string) *traceLedger {
	return &traceLedger{tx, namespace, indexChange{}, tx.inserter(ctx, `trace_questions (namespace, trace_id, gate, evaluator, asked_at)`, ``), 0}
}

func (l *traceLedger) add(row *traceRow) (err error) {
	l.index.add(row.indexEntry)
	l.size += row.size
	for _, asked := range row.questions {
		err = cmp.Or(err, l.questions.add(l.namespace, row.id, asked.Gate, asked.Evaluator, row.storedAt))
	}
	return err
}

// remove leaves the trace's questions to dropQuestions.
func (l *traceLedger) remove(row *traceRow) {
	l.index.remove(row.indexEntry)
	l.size -= row.size
}

func (l *traceLedger) dropQuestions(ctx context.Context, ids ...string) error {
	return withLists(ids, []any{l.namespace}, func(list string, args []any) error {
		return l.tx.exec(ctx, `DELETE FROM trace_questions WHERE namespace = $1 AND trace_id IN `+list, args...)
	})
}

func (l *traceLedger) write(ctx context.Context) error {
	if err := cmp.Or(l.questions.flush(), l.index.write(ctx, l.tx, l.namespace)); err != nil || l.size == 0 {
		return err
	}
	return l.tx.exec(ctx, `INSERT INTO trace_usage (namespace, bytes) VALUES ($1, $2)
		ON CONFLICT (namespace) DO UPDATE SET bytes = trace_usage.bytes + excluded.bytes`, l.namespace, l.size)
}

func readTraceRow(ctx context.Context, from querier, namespace, id string) (*traceRow, error) {
	row := &traceRow{id: id}
	err := from.QueryRowContext(ctx, `SELECT number, stored_at, bytes, tags, summary, body FROM traces WHERE namespace = $1 AND trace_id = $2`, namespace, id).
		Scan(&row.number, &row.storedAt, &row.size, &row.tags, &row.summary, &row.body)
	if err != nil {
		return nil, fmt.Errorf("trace %.64q: %w", id, notFound(err))
	}
	return row, nil
}

// Trace returns a production trace.
func (s *Store) Trace(ctx context.Context, namespace, id string) (*production.Trace, error) {
	row, err := readTraceRow(ctx, s.reader, namespace, id)
	if err != nil {
		return nil, err
	}
	t, _, err := row.unpack()
	return t, err
}

// ChangeTraces rewrites the traces with those ids that are stored, and keeps their age. It returns how many there were.
func (s *Store) ChangeTraces(ctx context.Context, namespace string, ids []string, change func(*production.Trace)) (found int, err error) {
	return s.rewriteTraces(ctx, namespace, ids, func(ledger *traceLedger, stored traceRow) (traceRow, error) {
		t, _, err := stored.unpack()
		// An id may be given twice, and the questions of the first time must be there to be dropped.
		if err := cmp.Or(err, ledger.questions.flush(), ledger.dropQuestions(ctx, stored.id)); err != nil {
			return stored, err
		}
		change(t)
		return packTrace(namespace, t)
	})
}

func (s *Store) rewriteTraces(ctx context.Context, namespace string, ids []string, rewrite func(*traceLedger, traceRow) (traceRow, error)) (found int, err error) {
	for chunk := range slices.Chunk(ids, changesPerCommit) {
		err := s.transactBatch(ctx, func(tx *batch) error {
			ledger := newTraceLedger(ctx, tx, namespace)
			for _, id := range chunk {
				if err := ledger.rewrite(ctx, id, rewrite); err == nil {
					found++
				} else if !errors.Is(err, ErrNotFound) {
					return err
				}
			}
			return ledger.write(ctx)
		}, tracesLock(namespace))
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

func (l *traceLedger) rewrite(ctx context.Context, id string, rewrite func(*traceLedger, traceRow) (traceRow, error)) error {
	stored, err := readTraceRow(ctx, l.tx.tx, l.namespace, id)
	if err != nil {
		return err
	}
	row, err := rewrite(l, *stored)
	if err != nil {
		return err
	}
	row.number, row.storedAt = stored.number, stored.storedAt
	l.remove(stored)
	return cmp.Or(l.add(&row), l.tx.exec(ctx, `UPDATE traces SET started_at = $3, bytes = $4, score = $5, tags = $6, summary = $7, body = $8 WHERE namespace = $1 AND trace_id = $2`,
		l.namespace, id, row.started, row.size, row.score, row.tags, string(row.summary), row.body))
}
