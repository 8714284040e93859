package ui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/yamltext"
)

// side is one trial of a scenario in one run.
type side struct {
	Run      runView        `json:"run"`
	Row      gridRow        `json:"row"`
	Attempts int32          `json:"attempts"`
	Story    *inspect.Story `json:"story"`
	subject  *label.Subject
}

type trialView struct {
	side
	// Scenario is YAML.
	Scenario string `json:"scenario"`
	// Reviewable is nil for a trial that left no trace.
	Reviewable *reviewable `json:"reviewable,omitzero"`
	// Earlier is the scenario in the run's baseline, or if it has none in the run of its name before it.
	Earlier *earlier `json:"earlier,omitzero"`
	// Against is the trial that Rows line up on their left. It is nil unless one was asked for or Earlier has one.
	Against *side         `json:"against,omitzero"`
	Rows    []inspect.Row `json:"rows"`
}

type earlier struct {
	Baseline bool   `json:"baseline"`
	Name     string `json:"name"`
	// UID and Outcomes are empty if the run is no longer stored, and Outcomes if it lacks the scenario.
	UID      string `json:"uid,omitzero"`
	Outcomes string `json:"outcomes,omitzero"`
	Changed  bool   `json:"changed,omitzero"`
}

// trial takes scenario and trial, and perhaps against and againstTrial. A scenario's id is no part of the path, since it may be "..".
func (s *server) trial(r *http.Request) (*trialView, error) {
	ctx, asked := r.Context(), r.URL.Query()
	id := asked.Get("scenario")
	run, err := s.loadRun(ctx, r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	own, err := s.sideOf(ctx, run, id, asked.Get("trial"), trace.Fail, trace.TestError)
	if err != nil {
		return nil, err
	}
	view := &trialView{side: *own}
	entry, _ := run.Content.Find(id) // sideOf has found it
	text, err := yamltext.Scenario(entry.Scenario(), nil)
	if err != nil {
		return nil, err
	}
	if view.Scenario = string(text); len(own.subject.Native) > 0 {
		if view.Reviewable, err = s.reviewableOf(ctx, own.subject); err != nil {
			return nil, err
		}
	}
	var other *inspect.Run
	if view.Earlier, other, err = s.earlierOf(ctx, run, id); err == nil && asked.Has("against") {
		other, err = s.loadRun(ctx, asked.Get("against"))
	}
	if err != nil || other == nil {
		return view, err
	}
	if view.Against, err = s.sideOf(ctx, other, id, asked.Get("againstTrial"), trace.Pass, trace.Fail); err == nil {
		view.Rows = inspect.Align(view.Against.Story, view.Story)
	}
	return view, err
}

// sideOf takes the trial of that number, or without one the first with the most preferred outcome.
func (s *server) sideOf(ctx context.Context, run *inspect.Run, id, number string, preferred ...trace.Outcome) (*side, error) {
	scenario := run.Find(id)
	if scenario == nil {
		return nil, fmt.Errorf("scenario %.200q of run %s: %w", id, run.Record.Name, store.ErrNotFound)
	}
	at, err := strconv.Atoi(number)
	if number == "" {
		for _, outcome := range slices.Backward(preferred) {
			if first := slices.IndexFunc(scenario.Trials, func(t inspect.Trial) bool { return t.Outcome == outcome }); first >= 0 {
				at = first
			}
		}
	} else if err != nil || at < 0 || at >= len(scenario.Trials) {
		return nil, refused("scenario %s has the trials 0 to %d, and not %.20q", id, len(scenario.Trials)-1, number)
	}
	trial := &scenario.Trials[at]
	entry, _ := run.Content.Find(id) // the run selected it from there
	subject := &label.Subject{Run: run.Record.Name, ScenarioID: id, Trial: trial.Number, Scenario: entry.Body}
	if trial.Attempts > 0 {
		if subject, err = run.Subject(ctx, s.Archive, id, trial.Trace); err != nil {
			return nil, err
		}
	}
	subject.Outcome = trial.Outcome
	story, err := inspect.Tell(subject)
	return &side{viewOfRecord(run.Record), rowOf(scenario), trial.Attempts, story, subject}, err
}

// earlierOf also returns that run, if it is stored and has the scenario.
func (s *server) earlierOf(ctx context.Context, run *inspect.Run, id string) (*earlier, *inspect.Run, error) {
	own := run.Record
	found := &earlier{Name: own.Name}
	if own.Result != nil && own.Result.Comparison != nil {
		found = &earlier{Baseline: true, Name: own.Result.Comparison.Baseline}
	} else if own.Spec.Baseline != nil && own.Spec.Baseline.Run != "" {
		found = &earlier{Baseline: true, Name: string(own.Spec.Baseline.Run)}
	}
	record, err := inspect.LastComplete(ctx, s.Archive, store.RunFilter{Name: found.Name}, own)
	if errors.Is(err, store.ErrNotFound) {
		if !found.Baseline {
			found = nil
		}
		return found, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	other, err := s.loaded.load(ctx, s.Archive, record)
	if found.UID = record.UID; err != nil || other.Find(id) == nil || other.Swept() {
		return found, nil, err
	}
	before, _ := other.Content.Find(id)
	now, _ := run.Content.Find(id)
	found.Outcomes, found.Changed = rowOf(other.Find(id)).Outcomes, !bytes.Equal(before.Body, now.Body)
	return found, other, nil
}
