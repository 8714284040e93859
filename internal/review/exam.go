// Package review is the work on an archive that the commands and the web UI share: what to label, a judge's exam, and a promotion.
package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/judge"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
)

// hopelessErrors is how many errors, with no answer among them, end an exam.
const hopelessErrors = 10

// JudgeOf gives the judge of a stored run, which may be nil, and the rubrics that go to it.
func JudgeOf(ctx context.Context, archive store.Archive, run *store.RunRecord) (*v1alpha1.Judge, []calibration.Use, error) {
	content, err := archive.Content(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	return run.Spec.Judge, calibration.Uses(content, &run.Spec), nil
}

// Examine asks a judge what its calibration lacks. Each answer is stored as it comes, so an interruption loses none.
// There may be warnings beside an error.
func Examine(ctx context.Context, archive store.Archive, spec *v1alpha1.Judge, asked *judge.Judge, uses []calibration.Use) (reports []calibration.Report, warnings []string, err error) {
	e := exam{archive: archive, spec: spec, judge: asked, uses: uses}
	reports, err = e.take(ctx)
	return reports, e.warnings(), err
}

type exam struct {
	archive store.Archive
	spec    *v1alpha1.Judge
	judge   *judge.Judge
	uses    []calibration.Use

	mu                      sync.Mutex
	answered, failed, unfit int
	firstFailure            string
}

// examQuestion is one rubric about one labelled trace.
type examQuestion struct {
	trace   string
	version v1alpha1.Digest
	probe   bool
}

// take goes in rounds, since the probes follow from the answers.
func (e *exam) take(ctx context.Context) ([]calibration.Report, error) {
	tried := map[examQuestion]bool{}
	for {
		reports, err := store.Calibration(ctx, e.archive, e.spec, e.uses)
		if err != nil {
			return nil, err
		}
		before := len(tried)
		round, roundCtx := errgroup.WithContext(ctx)
		round.SetLimit(int(judge.Concurrency(e.spec)))
		for _, r := range reports {
			ask := func(ids []string, probe bool, most int) {
				for _, id := range ids {
					if q := (examQuestion{id, r.Version, probe}); !tried[q] && most > 0 {
						tried[q], most = true, most-1
						round.Go(func() error { return e.ask(roundCtx, q, r.Use) })
					}
				}
			}
			ask(r.Unjudged, false, len(r.Unjudged))
			ask(r.Unprobed, true, r.MissingProbes())
		}
		if err := round.Wait(); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil || len(tried) == before {
			return reports, err
		}
	}
}

func (e *exam) ask(ctx context.Context, q examQuestion, use calibration.Use) error {
	subject, err := e.archive.Subject(ctx, q.trace)
	if err != nil {
		return err
	}
	question, err := judge.QuestionAbout(subject, use.Rubric, q.probe)
	if err != nil {
		return e.note(func() { e.unfit++ })
	}
	score := e.judge.Ask(ctx, question)
	subject.Redaction().Score(&score)
	if !score.Answered() {
		return cmp.Or(ctx.Err(), e.note(func() { e.failed, e.firstFailure = e.failed+1, cmp.Or(e.firstFailure, score.Reason) }))
	}
	return errors.Join(e.note(func() { e.answered++ }), e.archive.AddJudgments(context.WithoutCancel(ctx), []label.Judgment{{
		Trace: q.trace, Judge: score.Judgment.Judge, Version: q.version, Probe: q.probe, Outcome: score.Outcome, Reasoning: score.Reason,
	}}))
}

var errNoAnswers = errors.New("the judge answers nothing, so it was asked no further")

func (e *exam) note(count func()) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if count(); e.answered == 0 && e.failed >= hopelessErrors {
		return errNoAnswers
	}
	return nil
}

func (e *exam) warnings() (all []string) {
	if e.failed > 0 {
		all = append(all, fmt.Sprintf("the judge gave no verdict on %d questions; the first: %s", e.failed, e.firstFailure))
	}
	if e.unfit > 0 {
		all = append(all, fmt.Sprintf("%d labels are left out: their traces did not hold the code checks, or lack what the rubric needs", e.unfit))
	}
	return all
}
