package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/verdict"
)

// maxBaselineBytes holds the largest dataset with the most trials, and stops a wrong path from filling the memory.
const maxBaselineBytes = 1 << 29

// baselineFiles are the flags that carry a baseline from one store to another.
type baselineFiles struct{ from, to string }

func (b *baselineFiles) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&b.from, "baseline", "", "compare with the run saved in this file, in place of the run's baseline")
	cmd.Flags().StringVar(&b.to, "save-baseline", "", "write this run's outcomes to this file, for a later --baseline")
}

// prepare refuses, before the agent is called, what would not work. It returns the baseline of --baseline, if any.
func (b *baselineFiles) prepare(cmd *cobra.Command, chosen manifest.Placed[v1alpha1.EvalRun]) (*verdict.Baseline, error) {
	for _, flag := range []string{"baseline", "save-baseline"} {
		// An unset variable in a CI script must not turn the comparison off.
		if given := cmd.Flags().Lookup(flag); given.Changed && given.Value.String() == "" {
			return nil, fmt.Errorf("--%s is empty; name a file, or leave it out", flag)
		}
	}
	if b.to != "" {
		if err := canSaveTo(b.to); err != nil {
			return nil, fmt.Errorf("--save-baseline %s: %w", b.to, manifest.WithoutPath(err))
		}
	}
	spec := &chosen.Object.Spec
	if b.from == "" {
		if spec.Baseline != nil && spec.Baseline.Gate != "" {
			return nil, fmt.Errorf("%s: spec.baseline.gate: a gate's releases are on the cluster; use baseline.run, or give a file with --baseline", chosen.Place)
		}
		return nil, nil
	}
	spec.Baseline = nil
	baseline, err := readBaseline(b.from)
	if err != nil {
		return nil, fmt.Errorf("--baseline %s: %w", b.from, manifest.WithoutPath(err))
	}
	return baseline, nil
}

func readBaseline(path string) (*verdict.Baseline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxBaselineBytes), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	return verdict.ParseBaseline(data)
}

func canSaveTo(path string) error {
	return canWrite(path, "a baseline", func() bool {
		_, err := readBaseline(path)
		return !errors.Is(err, verdict.ErrNotABaseline)
	})
}

// save writes the file of --save-baseline, or says why it is left as it is.
func (b *baselineFiles) save(ctx context.Context, l *localRun, status *v1alpha1.EvalRunStatus) error {
	if b.to == "" {
		return nil
	}
	var why string
	switch {
	case status.Partial:
		why = "not every planned trial ran"
	case status.Counted.N == 0:
		why = "no counted scenario has a trial that passed or failed"
	case status.Verdict != v1alpha1.VerdictPassed && sameFile(b.from, b.to):
		why = "a run that did not pass must not replace its own baseline"
	}
	var baseline *verdict.Baseline
	if why == "" {
		var err error
		if baseline, err = l.store.Baseline(ctx, localNamespace, l.run.Name); errors.Is(err, store.ErrNotFound) || (err == nil && baseline.UID != l.run.UID) {
			why = "the run has not ended, or another of its name has ended since"
		} else if err != nil {
			return fmt.Errorf("--save-baseline %s: %w", b.to, err)
		}
	}
	if why != "" {
		_, _ = fmt.Fprintf(l.progress, "%s was not written: %s\n", b.to, why)
		return nil
	}
	if err := os.WriteFile(b.to, baseline.File(), 0o644); err != nil {
		return fmt.Errorf("--save-baseline %s: %w", b.to, manifest.WithoutPath(err))
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// fixBaseline settles what a new run is compared with. It is not stored yet, so it cannot find itself.
func (l *localRun) fixBaseline(ctx context.Context) error {
	switch named := l.run.Spec.Baseline; {
	case l.fileBaseline != nil:
		l.run.Baselines = []engine.NamedBaseline{{Name: l.fileBaseline.Name, Baseline: l.fileBaseline}}
	case named != nil:
		found, err := l.store.Baseline(ctx, localNamespace, string(named.Run))
		if errors.Is(err, store.ErrNotFound) {
			_, _ = fmt.Fprintf(l.progress, "warning: the store has no complete run named %s, so this run cannot pass\n", named.Run)
		} else if err != nil {
			return err
		}
		l.run.Baselines = []engine.NamedBaseline{{Name: string(named.Run), Baseline: found}}
	}
	return nil
}

// startedWith says whether a stored run is being compared with that baseline.
func startedWith(run *engine.Run, baseline *verdict.Baseline) bool {
	return slices.ContainsFunc(run.Baselines, func(named engine.NamedBaseline) bool {
		return named.Baseline != nil && named.Baseline.UID == baseline.UID
	})
}
