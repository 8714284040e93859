package store

import (
	"context"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/calibration"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/judge"
)

// Calibration measures a judge against an archive's labels as they stand.
func Calibration(ctx context.Context, archive Archive, spec *v1alpha1.Judge, uses []calibration.Use) ([]calibration.Report, error) {
	labels, err := archive.Labels(ctx)
	if err != nil {
		return nil, err
	}
	judgments, err := archive.Judgments(ctx, judge.Digest(spec))
	return calibration.Measure(uses, labels, judgments, spec.Calibration), err
}

// harnessJudge records how far a run's judge is trusted at its start.
func (s *Store) harnessJudge(ctx context.Context, run *engine.Run, content *dataset.Content) error {
	spec := &run.Spec
	if spec.Judge == nil {
		return nil
	}
	reports, err := Calibration(ctx, s.Archive(run.Namespace), spec.Judge, calibration.Uses(content, spec))
	run.Harness.Judge = calibration.Harness(spec.Judge.Name, judge.Digest(spec.Judge), reports)
	return err
}
