package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/report"
)

// provenDataset is a dataset with what its audit found.
type provenDataset struct {
	*manifest.Dataset
	proof *v1alpha1.Proof
}

func (v *validation) prove(ctx context.Context, given *manifest.Dataset) (err error) {
	var history proof.History
	if v.store != nil {
		if history, err = v.store.History(ctx, localNamespace, given.Name); err != nil {
			return err
		}
	}
	keep := v1alpha1.MaxFindingExamples
	if v.everyCase {
		keep = math.MaxInt
	}
	audit, err := proof.Audit(ctx, given.Content, keep, runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	found, release := audit.Conclude(history, given.Version != "")
	v.proven = append(v.proven, provenDataset{given, found})
	v.objects = append(v.objects, validObject{
		Kind: v1alpha1.KindEvalDataset, Name: string(given.Name), Dataset: &given.DatasetIdentity, Scenarios: len(given.Content.Scenarios), Proof: found,
	})
	for _, line := range report.Proof(found, release) {
		v.accepted = append(v.accepted, "    "+line)
	}
	return nil
}

// printFindings writes the warnings. It returns the findings that fail the validation.
func (v *validation) printFindings(w io.Writer) error {
	var failures []error
	for _, given := range v.proven {
		for _, finding := range given.proof.Findings {
			text := report.DatasetFinding(given.Place, finding)
			if v.strict || finding.Effect == v1alpha1.EffectFailed {
				failures = append(failures, errors.New(text))
			} else {
				_, _ = fmt.Fprintln(w, "warning:", text)
			}
		}
	}
	return errors.Join(failures...)
}
