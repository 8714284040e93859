package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
)

// TraceRetention bounds the production traces of all namespaces together. Zero is no bound.
type TraceRetention struct {
	Age   time.Duration
	Bytes int64
}

// ErrTracesFull means that the traces which must be kept take all the room.
var ErrTracesFull = errors.New("labelled and promoted traces fill the room for traces; raise the chart's traces.maxSize")

// ErrPinsFull refuses scenarios whose sources the namespace has no room to keep.
var ErrPinsFull = fmt.Errorf("the traces that these scenarios name as their source would take the namespace's %s over the limit of %d MiB; "+
	"take source out of the new scenarios, or make room with evalatch label remove --everyone and edit the dataset", pinQuota.holds, pinQuota.mebibytes)

// TrimTraces removes the traces that are too old, and then the oldest of whichever namespace has most, so that one's flood costs no other its own.
// It spares those that a label or a scenario points to.
func (s *Store) TrimTraces(ctx context.Context, keep TraceRetention, now time.Time) error {
	usage, total, err := s.traceUsage(ctx)
	for i := 0; err == nil && keep.Age > 0 && i < len(usage); i++ {
		for removed := true; err == nil && removed; {
			removed, err = s.removeOldest(ctx, usage[i].namespace, now.Add(-keep.Age).UnixMicro(), math.MaxInt64)
		}
	}
	for removed := true; err == nil && keep.Bytes > 0 && total > keep.Bytes; {
		if !removed {
			return ErrTracesFull
		}
		usage, total, err = s.traceUsage(ctx)
		removed = total <= keep.Bytes
		for i := 0; err == nil && !removed && i < len(usage); i++ {
			removed, err = s.removeOldest(ctx, usage[i].namespace, math.MaxInt64, total-keep.Bytes)
		}
	}
	return err
}

type namespaceUsage struct {
	namespace string
	bytes     int64
}

// traceUsage lists the namespaces, the largest first.
func (s *Store) traceUsage(ctx context.Context) (usage []namespaceUsage, total int64, err error) {
	var row namespaceUsage
	err = s.eachRow(ctx, `SELECT namespace, bytes FROM trace_usage WHERE bytes > 0 ORDER BY bytes DESC`, nil, []any{&row.namespace, &row.bytes}, func() error {
		usage, total = append(usage, row), total+row.bytes
		return nil
	})
	return usage, total, err
}

// trimMarks remember where each namespace's traces that retention spares end. A full store trims before every write, and would pass them all each time.
type trimMarks struct{ byNamespace sync.Map }

type trimMark struct {
	number int64
	// A trace that has lost its last label is found again after expires.
	expires time.Time
}

func (m *trimMarks) of(namespace string) trimMark {
	if mark, found := m.byNamespace.Load(namespace); found && time.Now().Before(mark.(trimMark).expires) {
		return mark.(trimMark)
	}
	return trimMark{expires: time.Now().Add(time.Minute)}
}

// removeOldest removes up to one commit's worth of those stored before a time, and no more than it takes to free so many bytes.
func (s *Store) removeOldest(ctx context.Context, namespace string, before, free int64) (removed bool, err error) {
	mark := s.trimmed.of(namespace)
	last, err := s.removeFrom(ctx, namespace, mark.number, before, free)
	if err != nil || (last < 0 && mark.number == 0) {
		return false, err
	} else if last < 0 {
		s.trimmed.byNamespace.Delete(namespace)
		return s.removeOldest(ctx, namespace, before, free)
	}
	s.trimmed.byNamespace.Store(namespace, trimMark{last, mark.expires})
	return true, nil
}

// removeFrom returns the last number that it removed, or -1. It chooses inside the transaction, so that no label comes between the choice and the removal.
func (s *Store) removeFrom(ctx context.Context, namespace string, first, before, free int64) (last int64, err error) {
	last = -1
	err = s.transactBatch(ctx, func(tx *batch) error {
		var row traceRow
		var ids []string
		var numbers []int64
		ledger := newTraceLedger(ctx, tx, namespace)
		// OFFSET keeps PostgreSQL from a join, which could read all the namespace's traces first.
		err := eachRowOf(ctx, tx.tx, `SELECT trace_id, number, stored_at, bytes, tags FROM traces t WHERE namespace = $1 AND number >= $2
			AND NOT EXISTS (SELECT 1 FROM labels l WHERE l.namespace = t.namespace AND l.trace_id = t.trace_id LIMIT 1 OFFSET 0)
			AND NOT EXISTS (SELECT 1 FROM trace_sources p WHERE p.namespace = t.namespace AND p.trace_id = t.trace_id LIMIT 1 OFFSET 0)
			ORDER BY number LIMIT $3`, []any{namespace, first, tracesPerCommit}, []any{&row.id, &row.number, &row.storedAt, &row.size, &row.tags}, func() error {
			if free > 0 && row.storedAt < before {
				ids, numbers, last, free = append(ids, row.id), append(numbers, row.number), row.number, free-int64(row.size)
				ledger.remove(&row)
			}
			return nil
		})
		if err != nil || last < 0 {
			return err
		}
		return cmp.Or(tx.exec(ctx, `DELETE FROM traces WHERE namespace = $1 AND number IN `+numberList(numbers), namespace), ledger.dropQuestions(ctx, ids...), ledger.write(ctx))
	}, tracesLock(namespace))
	return last, err
}

// KeepSources spares the stored traces that the scenarios were made from, for good: a release record may name their version at any time.
func (s *Store) KeepSources(ctx context.Context, namespace string, content *dataset.Content) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return keepSources(ctx, tx, namespace, content) }, tracesLock(namespace))
}

func keepSources(ctx context.Context, tx *sql.Tx, namespace string, content *dataset.Content) error {
	added := 0
	for _, entry := range content.Scenarios {
		if !bytes.Contains(entry.Body, []byte(`"source":{`)) {
			continue
		}
		if source := entry.Scenario().Source; source != nil {
			// Pinning a trace before it is stored would get round the quota.
			pinned, err := listOf(ctx, tx, `INSERT INTO trace_sources (namespace, trace_id) SELECT namespace, trace_id FROM traces
				WHERE namespace = $1 AND trace_id = $2 ON CONFLICT DO NOTHING RETURNING trace_id`, namespace, label.ParseTraceID(source.Trace))
			if err != nil {
				return err
			}
			added += len(pinned)
		}
	}
	err := checkPins(ctx, tx, namespace, added)
	if errors.As(err, new(label.Refusals)) {
		return ErrPinsFull
	}
	return err
}
