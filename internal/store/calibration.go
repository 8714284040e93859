package store

import (
	"context"
	"errors"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/judge"
)

// Calibration measures a judge against the namespace's labels as they stand.
func (s *Store) Calibration(ctx context.Context, namespace string, spec *v1alpha1.Judge, uses []calibration.Use) ([]calibration.Report, error) {
	labels, labelsErr := s.Labels(ctx, namespace)
	judgments, judgmentsErr := s.Judgments(ctx, namespace, judge.Digest(spec))
	return calibration.Measure(uses, labels, judgments, spec.Calibration), errors.Join(labelsErr, judgmentsErr)
}

// harnessJudge records how far a run's judge is trusted at its start.
func (s *Store) harnessJudge(ctx context.Context, run *engine.Run, content *dataset.Content) error {
	spec := &run.Spec
	if spec.Judge == nil {
		return nil
	}
	reports, err := s.Calibration(ctx, run.Namespace, spec.Judge, calibration.Uses(content, spec))
	run.Harness.Judge = calibration.Harness(spec.Judge.Name, judge.Digest(spec.Judge), reports)
	return err
}
