package store

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/strict"
)

// labelling is what a batch of labels needs and brings with it.
type labelling struct {
	subjects map[string]*label.Subject
	// fresh are the attempts to copy.
	fresh     []*attemptRow
	judgments []label.Judgment
	attempts  map[string][]*attemptRow
}

// AddLabels stores all the labels or none, with a copy of each trace and of what judges said of it.
// Bad labels are reported as label.Refusals.
func (s *Store) AddLabels(ctx context.Context, namespace string, labels []label.Label) error {
	if err := label.CheckBatch(len(labels)); err != nil || len(labels) == 0 {
		return err
	}
	found, err := s.findSubjects(ctx, namespace, labels)
	if err != nil {
		return err
	}
	resolved, err := resolveLabels(labels, found.subjects)
	if err != nil {
		return err
	}
	failures, err := s.expertFailures(ctx, resolved, found.attempts)
	if err != nil {
		return err
	}
	// Packed before the transaction, which running shards wait for.
	scenarios := map[string][]byte{}
	for _, row := range found.fresh {
		if scenarios[string(row.Scenario)] == nil {
			scenarios[string(row.Scenario)], err = compress(func(w io.Writer) error {
				_, err := w.Write(row.Scenario)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return s.transactBatch(ctx, func(tx *batch) error {
		for _, row := range found.fresh {
			if err := copySubject(ctx, tx, namespace, row, scenarios[string(row.Scenario)]); err != nil {
				return err
			}
		}
		for i := range resolved {
			if err := insertLabel(ctx, tx, namespace, &resolved[i]); err != nil {
				return err
			}
		}
		for _, change := range failures {
			if err := insertCriticalFailures(ctx, tx.tx, change); err != nil {
				return err
			}
		}
		return insertJudgments(ctx, tx, namespace, found.judgments)
	})
}

func (s *Store) findSubjects(ctx context.Context, namespace string, labels []label.Label) (*labelling, error) {
	ids := map[string]bool{}
	for i := range labels {
		ids[labels[i].Trace] = true
	}
	attempts, err := s.findAttempts(ctx, namespace, ids)
	if err != nil {
		return nil, err
	}
	found := &labelling{subjects: map[string]*label.Subject{}, attempts: attempts}
	for id := range ids {
		subject, runStarted, err := s.labelledSubject(ctx, namespace, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		copies := attempts[id]
		for _, row := range copies {
			found.judgments = append(found.judgments, row.Judgments()...)
		}
		if last := len(copies) - 1; last >= 0 && (subject == nil || copies[last].runStarted > runStarted) {
			subject, found.fresh = &copies[last].Subject, append(found.fresh, copies[last])
		}
		found.subjects[id] = subject
	}
	return found, s.setScenarios(ctx, found.fresh...)
}

func resolveLabels(labels []label.Label, subjects map[string]*label.Subject) ([]label.Label, error) {
	var refusals label.Refusals
	resolved, seen, now := make([]label.Label, len(labels)), map[[2]string]bool{}, time.Now().UTC()
	for i, given := range labels {
		var problems strict.Problems
		if subject := subjects[given.Trace]; subject == nil {
			problems.Add("", "no trace with this id is stored here; check the id, and the store or namespace. A trial that got no reply has no trace")
		} else if resolved[i], problems = label.Resolve(given, subject); seen[[2]string{given.Trace, given.User}] {
			problems.Add("", "one person labels this trace twice; keep one")
		}
		resolved[i].Time, seen[[2]string{given.Trace, given.User}] = now, true
		refusals.Add(i, given.Trace, problems)
	}
	return resolved, refusals.Err()
}

func copySubject(ctx context.Context, tx *batch, namespace string, row *attemptRow, scenario []byte) error {
	subject := row.Subject
	subject.Scenario = nil
	encoded, err := json.Marshal(subject)
	if err != nil {
		return err
	}
	// If the run was swept a moment ago the trace is NULL, which the table refuses.
	return tx.exec(ctx, `INSERT INTO subjects (namespace, trace_id, run_started_at, subject, scenario, trace)
		VALUES ($6, $4, $7, $8, $9, (SELECT trace FROM attempts WHERE `+oneAttempt+`))
		ON CONFLICT (namespace, trace_id) DO UPDATE
		SET run_started_at = excluded.run_started_at, subject = excluded.subject, scenario = excluded.scenario, trace = excluded.trace`,
		append(row.key(), namespace, row.runStarted, string(encoded), scenario)...)
}

// insertLabel lets only an expert replace an expert's label, since anyone who may label can give any name.
func insertLabel(ctx context.Context, tx *batch, namespace string, l *label.Label) error {
	encoded, err := json.Marshal(l)
	if err != nil {
		return err
	}
	const samePerson = `namespace = $1 AND trace_id = $2 AND person = $3`
	err = tx.exec(ctx, `UPDATE labels SET replaced = TRUE WHERE `+samePerson+` AND ($4 OR NOT expert)`, namespace, l.Trace, l.User, l.Expert)
	if err != nil {
		return err
	}
	return tx.exec(ctx, `INSERT INTO labels (namespace, trace_id, person, number, expert, replaced, label)
		VALUES ($1, $2, $3, (SELECT count(*) FROM labels WHERE `+samePerson+`), $4, FALSE, $5)`, namespace, l.Trace, l.User, l.Expert, string(encoded))
}

// Labels returns a namespace's labels that have not been replaced, by trace and person.
func (s *Store) Labels(ctx context.Context, namespace string) ([]label.Label, error) {
	return decodeRows[label.Label](ctx, s, `SELECT label FROM labels WHERE namespace = $1 AND NOT replaced ORDER BY trace_id, person, number`, namespace)
}

// decodeRows returns the values of a query for one column of JSON.
func decodeRows[T any](ctx context.Context, s *Store, query string, args ...any) (values []T, err error) {
	var encoded []byte
	err = s.eachRow(ctx, query, args, []any{&encoded}, func() error {
		values = append(values, *new(T))
		return json.Unmarshal(encoded, &values[len(values)-1])
	})
	return values, err
}
