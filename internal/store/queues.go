package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
)

// maxQueues bounds the time that a list takes, since it counts each.
const maxQueues = 50

// ErrBadQueue means that a queue is not valid, that another has its name, or that the namespace has too many.
var ErrBadQueue = errors.New("the queue is refused")

// QueueStatus is a queue with the number of traces that wait in it.
type QueueStatus struct {
	production.Queue
	Waiting int `json:"waiting"`
}

// QueueQuery asks for a page of the traces that wait in a queue, the newest first.
type QueueQuery struct {
	Name string
	// Whole asks for more than the summaries.
	Whole bool
	Paging
}

func (a archive) AddQueue(ctx context.Context, queue production.Queue) error {
	if _, problems := queue.FilterAt(time.Now()); problems != nil {
		return fmt.Errorf("%w: %w", ErrBadQueue, problems.Err())
	}
	encoded, err := json.Marshal(queue)
	if err != nil {
		return err
	}
	return a.store.transactBatch(ctx, func(tx *batch) error {
		err := tx.exec(ctx, `INSERT INTO queues (namespace, name, experts, queue) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			a.namespace, queue.Name, queue.Experts, string(encoded))
		if err != nil {
			return err
		}
		var stored string
		var count int
		err = tx.tx.QueryRowContext(ctx, `SELECT queue, (SELECT count(*) FROM queues WHERE namespace = $1) FROM queues WHERE namespace = $1 AND name = $2`,
			a.namespace, queue.Name).Scan(&stored, &count)
		switch {
		case err != nil:
			return err
		case stored != string(encoded):
			return fmt.Errorf("%w: another is named %s; remove that first, which loses no label", ErrBadQueue, queue.Name)
		case count > maxQueues:
			return fmt.Errorf("%w: there are %d, which is the limit; remove one", ErrBadQueue, maxQueues)
		}
		return nil
	}, queuesLock(a.namespace))
}

func (a archive) RemoveQueue(ctx context.Context, queue production.Queue) error {
	return a.store.transactBatch(ctx, func(tx *batch) error {
		removed, err := tx.count(ctx, `DELETE FROM queues WHERE namespace = $1 AND name = $2 AND experts = $3`, a.namespace, queue.Name, queue.Experts)
		if err == nil && removed == 0 {
			err = fmt.Errorf("queue %.70q for %s: %w", queue.Name, queue.Reviewers(), ErrNotFound)
		}
		return err
	})
}

func (a archive) Queues(ctx context.Context) ([]QueueStatus, error) {
	queues, err := decodeRows[QueueStatus](ctx, a.store, `SELECT queue FROM queues WHERE namespace = $1 ORDER BY name`, a.namespace)
	if err != nil {
		return nil, err
	}
	return queues, a.countWaiting(ctx, queues)
}

func (a archive) Queue(ctx context.Context, name string) (*QueueStatus, error) {
	queue, err := a.queue(ctx, name)
	if err != nil {
		return nil, err
	}
	status := []QueueStatus{{Queue: *queue}}
	return &status[0], a.countWaiting(ctx, status)
}

func (a archive) queue(ctx context.Context, name string) (*production.Queue, error) {
	found, err := decodeRows[production.Queue](ctx, a.store, `SELECT queue FROM queues WHERE namespace = $1 AND name = $2`, a.namespace, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("queue %.70q: %w", name, ErrNotFound)
	}
	return &found[0], nil
}

func waitingIn(queue *production.Queue) (TraceQuery, error) {
	filter, problems := queue.FilterAt(time.Now())
	return TraceQuery{Filter: filter, waitingFor: queue}, problems.Err()
}

func (a archive) countWaiting(ctx context.Context, queues []QueueStatus) error {
	return a.store.snapshot(ctx, func(tx *sql.Tx) error {
		// The labels are read once for each group of reviewers.
		searches := map[bool]*traceSearch{}
		for i := range queues {
			queue := &queues[i]
			query, err := waitingIn(&queue.Queue)
			if err == nil && searches[queue.Experts] == nil {
				searches[queue.Experts] = &traceSearch{from: tx, namespace: a.namespace}
				err = searches[queue.Experts].leaveOutLabelled(ctx, &queue.Queue)
			}
			if err != nil {
				return err
			}
			search := searches[queue.Experts]
			search.filter, search.before = &query.Filter, query.start()
			if queue.Waiting, err = search.count(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a archive) Waiting(ctx context.Context, asked QueueQuery) (page Page[production.Trace], err error) {
	queue, err := a.queue(ctx, asked.Name)
	if err != nil {
		return page, err
	}
	query, err := waitingIn(queue)
	if err != nil {
		return page, err
	}
	query.Whole, query.Paging = asked.Whole, asked.Paging
	page, err = a.store.Traces(ctx, a.namespace, query)
	for i := range page.Items {
		page.Items[i].Blind()
	}
	return page, err
}

// QueueForm gives the rows of a queue's sheet: all that wait, or a sample of that size if it is above zero.
func QueueForm(ctx context.Context, archive Archive, queue *QueueStatus, sample int, seed int64) (rows []label.FormRow, err error) {
	sampled := sample > 0 && sample < queue.Waiting
	if queue.Waiting > label.MaxBatch && (!sampled || sample > label.MaxBatch) {
		return nil, fmt.Errorf("%d traces wait in queue %s, and a sheet takes %d; export a smaller sample", queue.Waiting, queue.Name, label.MaxBatch)
	}
	var ids []string
	add := func(t *production.Trace, err error) error {
		if err != nil {
			return err
		}
		row, err := queue.FormRow(t)
		rows = append(rows, row)
		return err
	}
	for t, err := range All(func(after string) (Page[production.Trace], error) {
		return archive.Waiting(ctx, QueueQuery{Name: queue.Name, Whole: !sampled, Paging: Paging{After: after}})
	}) {
		if sampled && err == nil {
			ids = append(ids, t.ID)
		} else if err := add(&t, err); err != nil {
			return nil, err
		}
	}
	for _, id := range label.SampleTraces(ids, sample, seed) {
		// Retention may have taken it since it was listed.
		if err := add(archive.Trace(ctx, id)); err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return rows, nil
}
