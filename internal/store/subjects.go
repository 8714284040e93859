package store

import (
	"cmp"
	"context"
	"database/sql"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
)

// attemptRow is an attempt seen as a subject. Its trace stays in the store.
type attemptRow struct {
	label.Subject
	runUID     string
	runStarted int64
	content    v1alpha1.Digest
	// packed is set for a production trace, which has no row among the attempts.
	packed []byte
	// simulated marks such a trace that came of a trial. While its run is stored, that has the better copy.
	simulated bool
}

const oneAttempt = `run_uid = $1 AND scenario = $2 AND trial = $3 AND trace_id = $4 AND outcome = $5`

func (a *attemptRow) key() []any { return []any{a.runUID, a.ScenarioID, a.Trial, a.Trace, a.Outcome} }

func damaged(traceID string, errs ...error) error {
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("stored trace %s is damaged: %w", traceID, err)
	}
	return nil
}

func (a *attemptRow) setScores(scores []byte) error {
	if len(scores) == 0 {
		return nil
	}
	return damaged(a.Trace, json.Unmarshal(scores, &a.Scores, jsontext.AllowInvalidUTF8(true)))
}

// findAttempts returns the copies of each trace in a namespace, oldest first. An index by trace would slow
// every run, so it reads the keys of the namespace's attempts, once for all the traces.
func (s *Store) findAttempts(ctx context.Context, namespace string, traceIDs map[string]bool) (map[string][]*attemptRow, error) {
	ids := slices.Collect(maps.Keys(traceIDs))
	if len(ids) == 0 {
		return map[string][]*attemptRow{}, nil
	}
	var row attemptRow
	var rows []attemptRow
	err := s.eachRow(ctx, `SELECT r.uid, r.name, r.dataset_name, r.started_at, r.dataset_digest, a.scenario, a.trial, a.trace_id, a.outcome
		FROM runs r JOIN attempts a ON a.run_uid = r.uid WHERE r.namespace = $1 AND a.trace_id BETWEEN $2 AND $3`,
		[]any{namespace, slices.Min(ids), slices.Max(ids)},
		[]any{&row.runUID, &row.Run, &row.Dataset, &row.runStarted, &row.content, &row.ScenarioID, &row.Trial, &row.Trace, &row.Outcome}, func() error {
			if traceIDs[row.Trace] {
				rows = append(rows, row)
			}
			return nil
		})
	if err != nil {
		return nil, err
	}
	// Within a run, outcomes in falling order of name are TestError, Pass and Fail: the last is the one that counts.
	slices.SortFunc(rows, func(a, b attemptRow) int {
		return cmp.Or(cmp.Compare(a.runStarted, b.runStarted), cmp.Compare(b.Outcome, a.Outcome))
	})
	copies := map[string][]*attemptRow{}
	for i := range rows {
		row := &rows[i]
		var scores, packed []byte
		err := s.reader.QueryRowContext(ctx, `SELECT cause, message, duration, final, scores, trace FROM attempts WHERE `+oneAttempt+` AND length(trace) > 0`,
			row.key()...).Scan(&row.Cause, &row.Message, &row.DurationMicros, &row.Final, &scores, &packed)
		if errors.Is(err, sql.ErrNoRows) {
			continue
		}
		if err = errors.Join(err, row.setScores(scores)); err != nil {
			return nil, err
		}
		native, err := decompress(packed)
		if err != nil {
			return nil, damaged(row.Trace, err)
		}
		row.Work = label.WorkOf(native)
		copies[row.Trace] = append(copies[row.Trace], row)
	}
	return copies, nil
}

// setScenarios gives attempts their scenarios, and reads each dataset once.
func (s *Store) setScenarios(ctx context.Context, rows ...*attemptRow) (err error) {
	slices.SortFunc(rows, func(a, b *attemptRow) int { return cmp.Compare(a.content, b.content) })
	var content *dataset.Content
	for _, row := range rows {
		if row.packed != nil {
			continue
		}
		if content == nil || content.Digest != row.content {
			if content, err = s.Content(ctx, row.content); err != nil {
				return err
			}
		}
		if err := setScenario(&row.Subject, content); err != nil {
			return err
		}
	}
	return nil
}

func setScenario(subject *label.Subject, content *dataset.Content) error {
	entry, found := content.Find(subject.ScenarioID)
	if !found {
		return damaged(subject.Trace, fmt.Errorf("its run's dataset has no scenario %q", subject.ScenarioID))
	}
	subject.Scenario = entry.Body
	return nil
}

// labelledSubject returns the copy that a label made, less its trace, and when its run started.
func (s *Store) labelledSubject(ctx context.Context, namespace, traceID string) (subject *label.Subject, runStarted int64, err error) {
	var encoded, scenario []byte
	err = s.reader.QueryRowContext(ctx, `SELECT run_started_at, subject, scenario FROM subjects WHERE namespace = $1 AND trace_id = $2`,
		namespace, traceID).Scan(&runStarted, &encoded, &scenario)
	if err != nil {
		return nil, 0, notFound(err)
	}
	if err = stdjson.Unmarshal(encoded, &subject); err == nil {
		subject.Scenario, err = decompress(scenario)
	}
	return subject, runStarted, damaged(traceID, err)
}

// Subject returns a trace: the copy that its labels were given on, or else a production trace, or else that of the newest run.
func (s *Store) Subject(ctx context.Context, namespace, traceID string) (*label.Subject, error) {
	query, key := `SELECT trace FROM subjects WHERE namespace = $1 AND trace_id = $2`, []any{namespace, traceID}
	subject, _, err := s.labelledSubject(ctx, namespace, traceID)
	if errors.Is(err, ErrNotFound) {
		var row *attemptRow
		if row, err = s.newestCopy(ctx, namespace, traceID); err == nil && row.packed != nil {
			return &row.Subject, nil
		} else if err == nil {
			subject, query, key = &row.Subject, `SELECT trace FROM attempts WHERE `+oneAttempt, row.key()
		}
	}
	var packed []byte
	if err == nil {
		err = s.reader.QueryRowContext(ctx, query, key...).Scan(&packed)
	}
	if err != nil {
		return nil, fmt.Errorf("trace %.64q: %w", traceID, notFound(err))
	}
	subject.Native, err = decompress(packed)
	return subject, damaged(traceID, err)
}

func (s *Store) newestCopy(ctx context.Context, namespace, traceID string) (*attemptRow, error) {
	found, err := s.findCopies(ctx, namespace, map[string]bool{traceID: true})
	copies := found[traceID]
	if len(copies) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	newest := copies[len(copies)-1]
	return newest, s.setScenarios(ctx, newest)
}

// productionSubject counts as from a run that starts now, since the judge may have spoken since an earlier label.
// One that came of a trial never changes, and replaces no copy.
func (s *Store) productionSubject(ctx context.Context, namespace, traceID string) (*attemptRow, error) {
	t, err := s.Trace(ctx, namespace, traceID)
	if err != nil {
		return nil, err
	}
	subject, err := t.Subject()
	if err != nil {
		return nil, damaged(traceID, err)
	}
	row := &attemptRow{Subject: *subject, packed: compressAll(subject.Native), simulated: t.Origin == production.FromSimulation}
	if !row.simulated {
		row.runStarted = time.Now().UnixMicro()
	}
	return row, nil
}
