package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// Archive is one namespace's records, in a store here or behind the operator's API.
// What is missing gives ErrNotFound, and a bad batch gives label.Refusals and changes nothing.
type Archive interface {
	// Run returns the run of that name that started last, or else the one whose UID starts so, with 8 characters or more.
	Run(ctx context.Context, name string) (*RunRecord, error)
	// Runs returns a page of runs, newest first.
	Runs(ctx context.Context, filter RunFilter) (Page[RunRecord], error)
	// Content returns the dataset that a run started with.
	Content(ctx context.Context, run *RunRecord) (*dataset.Content, error)
	// Version returns a frozen version of a dataset.
	Version(ctx context.Context, ref v1alpha1.DatasetReference) (*dataset.Content, error)
	// Upload returns what was pushed under a digest. AddUpload may be repeated, and gives ErrBadUpload or ErrUploadsFull.
	Upload(ctx context.Context, digest v1alpha1.Digest) (Upload, error)
	AddUpload(ctx context.Context, upload Upload) error
	// Subjects returns a page of a run's attempts, by scenario and trial, less their scenarios. RunSubjects adds those.
	Subjects(ctx context.Context, run *RunRecord, filter SubjectFilter) (Page[label.Subject], error)
	// Subject returns a trace, with its labels among its scores.
	Subject(ctx context.Context, traceID string) (*label.Subject, error)
	// Traces searches the production traces, and Trace returns one.
	Traces(ctx context.Context, query TraceQuery) (Page[production.Trace], error)
	Trace(ctx context.Context, id string) (*production.Trace, error)
	// SetClusters passes over a trace that is no longer stored. It may be repeated, and gives ErrBadCluster.
	SetClusters(ctx context.Context, memberships []Membership) error

	// Queues and Queue count what waits. Waiting returns it, with no grade or label.
	Queues(ctx context.Context) ([]QueueStatus, error)
	Queue(ctx context.Context, name string) (*QueueStatus, error)
	Waiting(ctx context.Context, query QueueQuery) (Page[production.Trace], error)
	// AddQueue may be repeated, and gives ErrBadQueue. RemoveQueue goes by the name and the group.
	AddQueue(ctx context.Context, queue production.Queue) error
	RemoveQueue(ctx context.Context, queue production.Queue) error

	// Labels and Judgments return all that the pages of LabelPage and JudgmentPage have.
	Labels(ctx context.Context) ([]label.Label, error)
	LabelPage(ctx context.Context, paging Paging) (Page[label.Label], error)
	AddLabels(ctx context.Context, labels []label.Label) error
	RemoveLabels(ctx context.Context, removals []label.Removal) error
	Judgments(ctx context.Context, judge v1alpha1.Digest) ([]label.Judgment, error)
	JudgmentPage(ctx context.Context, judge v1alpha1.Digest, paging Paging) (Page[label.Judgment], error)
	AddJudgments(ctx context.Context, judgments []label.Judgment) error
	Scores(ctx context.Context, filter ScoreFilter) (Page[label.OutsideScore], error)
	AddScores(ctx context.Context, scores []label.OutsideScore) error
}

// SubjectFilter selects among a run's attempts. An empty field selects all.
type SubjectFilter struct {
	Scenario string
	Outcome  trace.Outcome
	Cause    string
	// Untraced adds the attempts that gave no trace.
	Untraced bool
	// Brief leaves out the traces, and the scores of checks that held.
	Brief bool
	Paging
}

// RunSubjects yields a run's attempts with their scenarios, or an error and no more.
func RunSubjects(ctx context.Context, archive Archive, run *RunRecord, filter SubjectFilter) iter.Seq2[label.Subject, error] {
	var content *dataset.Content
	return All(func(after string) (page Page[label.Subject], err error) {
		if content == nil {
			if content, err = archive.Content(ctx, run); err != nil {
				return page, err
			}
		}
		filter.After = after
		page, err = archive.Subjects(ctx, run, filter)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = setScenario(&page.Items[i], content)
		}
		return page, err
	})
}

// Archive confines the store to one namespace.
func (s *Store) Archive(namespace string) Archive { return archive{s, namespace} }

type archive struct {
	store     *Store
	namespace string
}

// datasetOf takes only the run's name and UID from the caller, and finds no other namespace's.
func (a archive) datasetOf(ctx context.Context, run *RunRecord) (digest v1alpha1.Digest, err error) {
	err = a.store.reader.QueryRowContext(ctx, `SELECT dataset_digest FROM runs WHERE uid = $1 AND namespace = $2 AND name = $3`,
		run.UID, a.namespace, run.Name).Scan(&digest)
	if err != nil {
		return "", fmt.Errorf("run %.253q: %w", run.Name, notFound(err))
	}
	return digest, nil
}

func (a archive) Content(ctx context.Context, run *RunRecord) (*dataset.Content, error) {
	digest, err := a.datasetOf(ctx, run)
	if err != nil {
		return nil, err
	}
	return a.store.Content(ctx, digest)
}

func (a archive) Version(ctx context.Context, ref v1alpha1.DatasetReference) (*dataset.Content, error) {
	digest, err := a.store.Version(ctx, a.namespace, ref)
	if err != nil {
		return nil, fmt.Errorf("version %.63q of dataset %.253q: %w", ref.Version, ref.Name, err)
	}
	return a.store.Content(ctx, digest)
}

func (a archive) Subjects(ctx context.Context, run *RunRecord, filter SubjectFilter) (Page[label.Subject], error) {
	var at struct {
		Scenario string
		Trial    int32
		Trace    string
		Outcome  trace.Outcome
	}
	page, err := startPage[label.Subject](filter.Paging, &at)
	if err == nil {
		_, err = a.datasetOf(ctx, run)
	}
	if err != nil {
		return Page[label.Subject]{}, err
	}
	at.Scenario = max(at.Scenario, filter.Scenario)
	columns, ofScenario := `scores, trace`, `$10 = ''`
	if filter.Brief {
		columns = `CASE WHEN outcome <> 'Pass' THEN scores END, NULL`
	}
	if filter.Scenario != "" {
		ofScenario = `scenario = $10`
	}
	if filter.Brief && filter.Limit <= 0 {
		page.limit = maxBriefItems
	}
	var row attemptRow
	var scores, packed []byte
	return page.finish(a.store.eachRow(ctx, `SELECT scenario, trial, trace_id, outcome, cause, message, duration, cost_usd, final, `+columns+` FROM attempts
		WHERE run_uid = $1 AND (scenario, trial, trace_id, outcome) > ($2, $3, $4, $5) AND `+ofScenario+`
		AND $6 IN ('', outcome) AND $7 IN ('', cause) AND ($8 OR length(trace) > 0) ORDER BY scenario, trial, trace_id, outcome LIMIT $9`,
		[]any{run.UID, at.Scenario, at.Trial, at.Trace, at.Outcome, filter.Outcome, filter.Cause, filter.Untraced, page.limit, filter.Scenario},
		[]any{&at.Scenario, &at.Trial, &at.Trace, &at.Outcome, &row.Cause, &row.Message, &row.DurationMicros, &row.CostUSD, &row.Final, &scores, &packed},
		func() (err error) {
			row.Run, row.ScenarioID, row.Trial, row.Trace, row.Outcome = run.Name, at.Scenario, at.Trial, at.Trace, at.Outcome
			if row.Native, row.Scores = nil, nil; len(packed) > 0 {
				row.Native, err = decompress(packed)
			}
			if err := cmp.Or(damaged(row.Trace, err), row.setScores(scores)); err != nil {
				return err
			}
			if filter.Brief {
				// The copy frees the room of those that held, since a whole run's are kept.
				row.Scores = slices.Clone(slices.DeleteFunc(row.Scores, func(score trace.Score) bool { return score.Outcome == trace.Pass }))
			}
			return page.add(row.Subject, len(row.Native)+len(scores))
		}))
}

func (a archive) Subject(ctx context.Context, traceID string) (*label.Subject, error) {
	subject, err := a.store.Subject(ctx, a.namespace, traceID)
	if err != nil {
		return nil, err
	}
	labels, err := decodeRows[label.Label](ctx, a.store,
		`SELECT label FROM labels WHERE namespace = $1 AND trace_id = $2 AND NOT replaced ORDER BY person, number`, a.namespace, traceID)
	for i := range labels {
		subject.Scores = append(subject.Scores, labels[i].Scores(subject)...)
	}
	return subject, err
}

func (a archive) Labels(ctx context.Context) ([]label.Label, error) {
	return a.store.Labels(ctx, a.namespace)
}

func (a archive) AddLabels(ctx context.Context, labels []label.Label) error {
	return a.store.AddLabels(ctx, a.namespace, labels)
}

func (a archive) RemoveLabels(ctx context.Context, removals []label.Removal) error {
	return a.store.RemoveLabels(ctx, a.namespace, removals)
}

func (a archive) Judgments(ctx context.Context, judge v1alpha1.Digest) ([]label.Judgment, error) {
	return a.store.Judgments(ctx, a.namespace, judge)
}

func (a archive) AddJudgments(ctx context.Context, judgments []label.Judgment) error {
	return a.store.AddJudgments(ctx, a.namespace, judgments)
}

func (a archive) Scores(ctx context.Context, filter ScoreFilter) (Page[label.OutsideScore], error) {
	return a.store.Scores(ctx, a.namespace, filter)
}

func (a archive) AddScores(ctx context.Context, scores []label.OutsideScore) error {
	return a.store.AddScores(ctx, a.namespace, scores)
}

func (a archive) Traces(ctx context.Context, query TraceQuery) (Page[production.Trace], error) {
	return a.store.Traces(ctx, a.namespace, query)
}

func (a archive) Trace(ctx context.Context, id string) (*production.Trace, error) {
	return a.store.Trace(ctx, a.namespace, id)
}
