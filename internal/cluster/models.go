package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trial"
)

// withPrompt is a model that holds its prompt. It is Blocked while that cannot be read.
func withPrompt(ctx context.Context, live client.Reader, namespace string, model *v1alpha1.Model) (*v1alpha1.Model, error) {
	if model == nil || model.SystemFrom == nil {
		return model, nil
	}
	var configMap corev1.ConfigMap
	if err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: string(model.SystemFrom.Name)}, &configMap); apierrors.IsNotFound(err) {
		return nil, waitFor(v1alpha1.ReasonConfigNotFound, "ConfigMap %s, which holds the prompt, does not exist", model.SystemFrom.Name)
	} else if err != nil {
		return nil, err
	}
	model = model.DeepCopy()
	if err := model.TakePrompt(dataset.FilesOf(configMap.Data, configMap.BinaryData)); err != nil {
		return nil, stall(v1alpha1.ReasonTargetInvalid, fmt.Errorf("target.model.systemFrom: %w", err))
	}
	return model, nil
}

// prepareTarget refuses what no shard could run, and gives a model its prompt.
func prepareTarget(ctx context.Context, live client.Reader, namespace string, target *v1alpha1.Target) (err error) {
	if target.Command != nil {
		return stall(v1alpha1.ReasonTargetInvalid, errors.New("target.command is for the command line; on a cluster, use target.container"))
	}
	if target.Model, err = withPrompt(ctx, live, namespace, target.Model); err != nil {
		return err
	}
	return validateConnection(&target.Connection, target.Model)
}

func validateConnection(connection *v1alpha1.Connection, model *v1alpha1.Model) error {
	if err := trial.Validate(connection, model); err != nil {
		return stall(v1alpha1.ReasonTargetInvalid, fmt.Errorf("target.%w", err))
	}
	return nil
}

func validateRedaction(spec *v1alpha1.Redaction) error {
	if _, err := redact.New(spec); err != nil {
		return stall(v1alpha1.ReasonRedactInvalid, fmt.Errorf("redact.%w", err))
	}
	return nil
}

func (g gathering) modelCandidate(ctx context.Context) (err error) {
	run := &g.Gate.Spec.Run
	g.Model, err = withPrompt(ctx, g.Live, g.Gate.Namespace, run.Target.Model)
	g.Candidate = gate.ModelCandidate(run.Target.Model, g.Model, run.Subject)
	return err
}

func (g gathering) connection(context.Context) error {
	run := &g.Gate.Spec.Run
	return cmp.Or(validateConnection(&run.Target.Connection, g.Model), validateRedaction(run.Redact))
}
