package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// tracesPerCommit bounds how long running shards wait behind production traces.
const tracesPerCommit = 100

// traceRow is a production trace that is ready to be written.
type traceRow struct {
	*production.Trace
	summary, body []byte
}

func packTrace(t *production.Trace) (row traceRow, err error) {
	t.Summarize()
	summary, summaryErr := json.Marshal(&t.Summary, jsontext.AllowInvalidUTF8(true))
	body, bodyErr := json.Marshal(t, jsontext.AllowInvalidUTF8(true))
	return traceRow{t, summary, compressAll(body)}, errors.Join(summaryErr, bodyErr)
}

func (r *traceRow) tagLines() string { return "\n" + strings.Join(r.Tags(), "\n") + "\n" }

func (r *traceRow) bytes(namespace string) int {
	// A row's key stands in the table and again in each index.
	key := 2 * (len(namespace) + len(r.ID) + 16)
	size := 3*key + len(r.summary) + len(r.body)
	for _, tag := range r.Tags() {
		size += key + 3*len(tag)
	}
	return size
}

// AddTraces stores production traces that are graded and redacted, and returns those that were new. One that is stored already stays as it is.
func (s *Store) AddTraces(ctx context.Context, namespace string, traces []*production.Trace) (added []*production.Trace, err error) {
	for chunk := range slices.Chunk(traces, tracesPerCommit) {
		rows := make([]traceRow, len(chunk))
		for i, t := range chunk {
			if rows[i], err = packTrace(t); err != nil {
				return added, fmt.Errorf("trace %.64q: %w", t.ID, err)
			}
		}
		var fresh []*production.Trace
		err := s.transactBatch(ctx, func(tx *batch) (err error) {
			fresh, err = insertTraces(ctx, tx, namespace, rows, time.Now())
			return err
		}, tracesLock(namespace))
		if err != nil {
			return added, err
		}
		added = append(added, fresh...)
	}
	return added, nil
}

func insertTraces(ctx context.Context, tx *batch, namespace string, rows []traceRow, now time.Time) (fresh []*production.Trace, err error) {
	size := 0
	for i := range rows {
		row := &rows[i]
		inserted, err := tx.count(ctx, `INSERT INTO traces (namespace, trace_id, started_at, stored_at, bytes, score, tags, summary)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
			namespace, row.ID, row.Time.UnixMicro(), now.UnixMicro(), row.bytes(namespace), row.Score, row.tagLines(), string(row.summary))
		if err == nil && inserted > 0 {
			fresh, size = append(fresh, row.Trace), size+row.bytes(namespace)
			err = insertTraceParts(ctx, tx, namespace, row, now)
		}
		if err != nil {
			return nil, err
		}
	}
	return fresh, chargeTraces(ctx, tx, namespace, size)
}

func insertTraceParts(ctx context.Context, tx *batch, namespace string, row *traceRow, now time.Time) error {
	err := tx.exec(ctx, `INSERT INTO trace_bodies (namespace, trace_id, body) VALUES ($1, $2, $3)`, namespace, row.ID, row.body)
	for _, tag := range row.Tags() {
		err = cmp.Or(err, tx.exec(ctx, `INSERT INTO trace_tags (namespace, tag, started_at, trace_id) VALUES ($1, $2, $3, $4)`, namespace, tag, row.Time.UnixMicro(), row.ID))
	}
	for _, evaluation := range row.Evaluations {
		if evaluation.Outcome == trace.NotRun {
			err = cmp.Or(err, tx.exec(ctx, `INSERT INTO trace_questions (namespace, trace_id, gate, evaluator, asked_at) VALUES ($1, $2, $3, $4, $5)`,
				namespace, row.ID, evaluation.Gate, evaluation.Evaluator, now.UnixMicro()))
		}
	}
	return err
}

func chargeTraces(ctx context.Context, tx *batch, namespace string, size int) error {
	return tx.exec(ctx, `INSERT INTO trace_usage (namespace, bytes) VALUES ($1, $2)
		ON CONFLICT (namespace) DO UPDATE SET bytes = trace_usage.bytes + excluded.bytes`, namespace, size)
}

// deleteTrace returns when the trace had been stored, or ErrNotFound.
func deleteTrace(ctx context.Context, tx *batch, namespace, id string) (stored time.Time, err error) {
	var started, storedAt int64
	var size int
	var tags string
	err = tx.tx.QueryRowContext(ctx, `DELETE FROM traces WHERE namespace = $1 AND trace_id = $2 RETURNING started_at, stored_at, bytes, tags`, namespace, id).
		Scan(&started, &storedAt, &size, &tags)
	if err != nil {
		return stored, notFound(err)
	}
	for tag := range strings.SplitSeq(strings.Trim(tags, "\n"), "\n") {
		err = cmp.Or(err, tx.exec(ctx, `DELETE FROM trace_tags WHERE namespace = $1 AND tag = $2 AND started_at = $3 AND trace_id = $4`, namespace, tag, started, id))
	}
	for _, table := range [...]string{"trace_bodies", "trace_questions"} {
		err = cmp.Or(err, tx.exec(ctx, `DELETE FROM `+table+` WHERE namespace = $1 AND trace_id = $2`, namespace, id))
	}
	return time.UnixMicro(storedAt), cmp.Or(err, chargeTraces(ctx, tx, namespace, -size))
}

func readTrace(ctx context.Context, from querier, namespace, id string) (*production.Trace, error) {
	var packed []byte
	if err := from.QueryRowContext(ctx, `SELECT body FROM trace_bodies WHERE namespace = $1 AND trace_id = $2`, namespace, id).Scan(&packed); err != nil {
		return nil, fmt.Errorf("trace %.64q: %w", id, notFound(err))
	}
	return unpackTrace(id, packed)
}

func unpackTrace(id string, packed []byte) (t *production.Trace, err error) {
	body, err := decompress(packed)
	if err == nil {
		err = json.Unmarshal(body, &t)
	}
	return t, damaged(id, err)
}

// Trace returns a production trace.
func (s *Store) Trace(ctx context.Context, namespace, id string) (*production.Trace, error) {
	return readTrace(ctx, s.reader, namespace, id)
}

// ChangeTraces rewrites the traces with those ids that are stored, and keeps their age. It returns how many there were.
func (s *Store) ChangeTraces(ctx context.Context, namespace string, ids []string, change func(*production.Trace)) (found int, err error) {
	for chunk := range slices.Chunk(ids, tracesPerCommit) {
		err := s.transactBatch(ctx, func(tx *batch) error {
			for _, id := range chunk {
				if err := changeTrace(ctx, tx, namespace, id, change); err == nil {
					found++
				} else if !errors.Is(err, ErrNotFound) {
					return err
				}
			}
			return nil
		}, tracesLock(namespace))
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

func changeTrace(ctx context.Context, tx *batch, namespace, id string, change func(*production.Trace)) error {
	t, err := readTrace(ctx, tx.tx, namespace, id)
	if err != nil {
		return err
	}
	change(t)
	row, err := packTrace(t)
	if err != nil {
		return err
	}
	stored, err := deleteTrace(ctx, tx, namespace, id)
	if err == nil {
		_, err = insertTraces(ctx, tx, namespace, []traceRow{row}, stored)
	}
	return err
}

// TraceQuery asks for a page of production traces, the newest first.
type TraceQuery struct {
	production.Filter
	// Whole asks for more than the summaries.
	Whole bool
	Paging
	// waitingFor, unless nil, leaves out those with a label from its reviewers.
	waitingFor *production.Queue
}

// tracePosition is a place in the order of traces.
type tracePosition struct {
	Started int64
	ID      string
}

func (q *TraceQuery) start() tracePosition {
	if q.Until.IsZero() {
		return tracePosition{Started: math.MaxInt64}
	}
	return tracePosition{Started: q.Until.UnixMicro()}
}

// rows is the FROM and WHERE of the traces after a position, which it calls t, with the table whose index has their order.
// The rarest tag leads the search, through its own index.
func (q *TraceQuery) rows(namespace string, at tracePosition) (clauses, lead string, args []any) {
	from, lead, where := `traces t`, `t`, ``
	args = []any{namespace, at.Started, at.ID, q.Since.UnixMicro()}
	ask := func(condition string, value any) {
		args = append(args, value)
		where += fmt.Sprintf(` AND `+condition, len(args))
	}
	for i, tag := range q.Tags() {
		if i == 0 {
			from, lead = `trace_tags g JOIN traces t ON t.namespace = g.namespace AND t.trace_id = g.trace_id`, `g`
			ask(`g.tag = $%d`, tag)
		} else {
			// LIKE would ignore the letter case in SQLite and not in PostgreSQL.
			ask(`replace(t.tags, $%d, '') <> t.tags`, "\n"+tag+"\n")
		}
	}
	if q.ScoreBelow != nil {
		ask(`t.score < $%d`, *q.ScoreBelow)
	}
	if q.waitingFor != nil {
		ask(`NOT EXISTS (SELECT 1 FROM labels l WHERE l.namespace = $1 AND l.trace_id = `+lead+`.trace_id AND l.expert = $%d)`, q.waitingFor.Experts)
	}
	return fmt.Sprintf(`FROM %s WHERE %[2]s.namespace = $1 AND (%[2]s.started_at, %[2]s.trace_id) < ($2, $3) AND %[2]s.started_at >= $4%s`, from, lead, where), lead, args
}

// Traces returns a page.
func (s *Store) Traces(ctx context.Context, namespace string, query TraceQuery) (Page[production.Trace], error) {
	at := query.start()
	page, err := startPage[production.Trace](query.Paging, &at)
	if err := cmp.Or(err, query.Validate().Err()); err != nil {
		return Page[production.Trace]{}, err
	}
	rows, lead, args := query.rows(namespace, at)
	column := `t.summary`
	if query.Whole {
		column = `(SELECT body FROM trace_bodies b WHERE b.namespace = t.namespace AND b.trace_id = t.trace_id)`
	}
	var stored []byte
	return page.finish(s.eachRow(ctx, fmt.Sprintf(`SELECT t.started_at, t.trace_id, %s %s ORDER BY %[3]s.started_at DESC, %[3]s.trace_id DESC LIMIT %d`, column, rows, lead, page.limit),
		args, []any{&at.Started, &at.ID, &stored}, func() (err error) {
			var t production.Trace
			body := stored
			if query.Whole {
				body, err = decompress(stored)
			}
			if err == nil {
				err = json.Unmarshal(body, &t)
			}
			if err != nil {
				return damaged(at.ID, err)
			}
			return page.add(t, len(body))
		}))
}
