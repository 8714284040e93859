package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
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
	standing  map[labelKey]*label.Label
	// numbers has the next for each trace and person. It is read with the labels that are amended,
	// so the second of two that amend one at once breaks the primary key, and overwrites nothing.
	numbers map[[2]string]int64
}

// labelKey is what at most one standing label has.
type labelKey struct {
	trace, person string
	expert        bool
}

// AddLabels stores all the labels or none, with a copy of each trace and of what judges said of it.
// Each amends its person's earlier one. Bad labels are reported as label.Refusals.
func (s *Store) AddLabels(ctx context.Context, namespace string, labels []label.Label) error {
	if err := label.CheckBatch(len(labels)); err != nil || len(labels) == 0 {
		return err
	}
	found, err := s.findSubjects(ctx, namespace, labels)
	if err != nil {
		return err
	}
	resolved, err := resolveLabels(labels, found)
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
			scenarios[string(row.Scenario)] = compressAll(row.Scenario)
		}
	}
	locks := []lock{tracesLock(namespace)}
	if len(failures) > 0 {
		locks = append(locks, failuresLock(namespace))
	}
	return s.transactBatch(ctx, func(tx *batch) error {
		for _, row := range found.fresh {
			if err := copySubject(ctx, tx, namespace, row, scenarios[string(row.Scenario)]); err != nil {
				return err
			}
		}
		for i := range resolved {
			person := [2]string{resolved[i].Trace, resolved[i].User}
			if err := insertLabel(ctx, tx, namespace, &resolved[i], found.numbers[person]); err != nil {
				return err
			}
			found.numbers[person]++
		}
		for _, change := range failures {
			if err := insertCriticalFailures(ctx, tx.tx, change); err != nil {
				return err
			}
		}
		if err := cmp.Or(labelQuota.check(ctx, tx.tx, namespace, len(resolved)), subjectQuota.check(ctx, tx.tx, namespace, len(found.fresh))); err != nil {
			return err
		}
		if err := checkPins(ctx, tx.tx, namespace, len(found.fresh)); err != nil {
			return err
		}
		return insertJudgments(ctx, tx, namespace, found.judgments)
	}, locks...)
}

func (s *Store) findSubjects(ctx context.Context, namespace string, labels []label.Label) (*labelling, error) {
	ids := map[string]bool{}
	for i := range labels {
		ids[labels[i].Trace] = true
	}
	attempts, err := s.findCopies(ctx, namespace, ids)
	if err != nil {
		return nil, err
	}
	found := &labelling{subjects: map[string]*label.Subject{}, attempts: attempts, standing: map[labelKey]*label.Label{}, numbers: map[[2]string]int64{}}
	for id := range ids {
		subject, runStarted, err := s.labelledSubject(ctx, namespace, id)
		if err == nil {
			err = s.findEarlier(ctx, namespace, id, found)
		}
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

// findCopies looks among the runs only for those that are no production traces, or came of a trial.
func (s *Store) findCopies(ctx context.Context, namespace string, ids map[string]bool) (map[string][]*attemptRow, error) {
	inProduction, others := map[string][]*attemptRow{}, map[string]bool{}
	for id := range ids {
		if row, err := s.productionSubject(ctx, namespace, id); err == nil {
			if inProduction[id] = []*attemptRow{row}; row.simulated {
				others[id] = true
			}
		} else if others[id] = true; !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	copies, err := s.findAttempts(ctx, namespace, others)
	maps.Copy(inProduction, copies)
	return inProduction, err
}

func (s *Store) findEarlier(ctx context.Context, namespace, traceID string, found *labelling) error {
	var number int64
	var encoded []byte
	// A person's newest label is never replaced, so these hold the highest number.
	return s.eachRow(ctx, `SELECT number, label FROM labels WHERE namespace = $1 AND trace_id = $2 AND NOT replaced ORDER BY number`,
		[]any{namespace, traceID}, []any{&number, &encoded}, func() error {
			var earlier label.Label
			err := json.Unmarshal(encoded, &earlier)
			found.standing[labelKey{traceID, earlier.User, earlier.Expert}], found.numbers[[2]string{traceID, earlier.User}] = &earlier, number+1
			return err
		})
}

func resolveLabels(labels []label.Label, found *labelling) ([]label.Label, error) {
	var refusals label.Refusals
	resolved, seen, now := make([]label.Label, len(labels)), map[labelKey]bool{}, time.Now().UTC()
	for i, given := range labels {
		var problems strict.Problems
		key := labelKey{given.Trace, given.User, given.Expert}
		if subject := found.subjects[given.Trace]; subject == nil {
			problems.Add("", "no trace with this id is stored here; check the id, and the store or namespace. A trial that got no reply has no trace")
		} else if resolved[i], problems = label.Resolve(given, found.standing[key], subject); seen[key] {
			problems.Add("", "one person labels this trace twice; keep one")
		}
		resolved[i].Time, seen[key] = now, true
		refusals.Add(i, given.Trace, problems)
	}
	return resolved, refusals.Err()
}

func copySubject(ctx context.Context, tx *batch, namespace string, row *attemptRow, scenario []byte) error {
	subject := row.Subject
	subject.Scenario, subject.Native = nil, nil
	encoded, err := json.Marshal(subject)
	if err != nil {
		return err
	}
	// If the run was swept a moment ago the trace is NULL, which the table refuses.
	return tx.exec(ctx, `INSERT INTO subjects (namespace, trace_id, run_started_at, subject, scenario, trace)
		VALUES ($6, $4, $7, $8, $9, coalesce($10, (SELECT trace FROM attempts WHERE `+oneAttempt+`)))
		ON CONFLICT (namespace, trace_id) DO UPDATE
		SET run_started_at = excluded.run_started_at, subject = excluded.subject, scenario = excluded.scenario, trace = excluded.trace`,
		append(row.key(), namespace, row.runStarted, string(encoded), scenario, row.packed)...)
}

// insertLabel keeps an expert's label apart from the other, since anyone who may label can give any name.
func insertLabel(ctx context.Context, tx *batch, namespace string, l *label.Label, number int64) error {
	encoded, err := json.Marshal(l)
	if err != nil {
		return err
	}
	err = tx.exec(ctx, `UPDATE labels SET replaced = TRUE WHERE namespace = $1 AND trace_id = $2 AND person = $3 AND expert = $4 AND NOT replaced`,
		namespace, l.Trace, l.User, l.Expert)
	if err != nil {
		return err
	}
	// If the trace's copy was removed a moment ago its id is NULL, which the table refuses.
	return tx.exec(ctx, `INSERT INTO labels (namespace, trace_id, person, number, expert, replaced, label)
		VALUES ($1, (SELECT trace_id FROM subjects WHERE namespace = $1 AND trace_id = $2), $3, $4, $5, FALSE, $6)`,
		namespace, l.Trace, l.User, number, l.Expert, string(encoded))
}

// Labels returns a namespace's labels that have not been replaced, by trace and person.
func (s *Store) Labels(ctx context.Context, namespace string) ([]label.Label, error) {
	return decodeRows[label.Label](ctx, s, `SELECT label FROM labels WHERE namespace = $1 AND NOT replaced ORDER BY trace_id, person, expert`, namespace)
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
