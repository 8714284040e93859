package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/intake"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/server"
)

// Pipelines compiles what the gates of a namespace do to its production traces, once for each state of them.
type Pipelines struct {
	cached   client.Reader
	compiled memo[string, *production.Pipeline]
}

// NewPipelines takes a reader that caches. It fails until that has synced, so no trace is stored without a gate's rules.
func NewPipelines(cached client.Reader) *Pipelines {
	return &Pipelines{cached, newMemo[string, *production.Pipeline](time.Hour)}
}

// Of gives the pipeline of a namespace, with further rules if more is not nil.
func (p *Pipelines) Of(ctx context.Context, namespace string, more *v1alpha1.Redaction) (*production.Pipeline, error) {
	var list v1alpha1.ReleaseGateList
	if err := p.cached.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	gates, state := make([]*v1alpha1.ReleaseGate, len(list.Items)), ""
	for i := range gates {
		gates[i] = &list.Items[i]
	}
	slices.SortFunc(gates, func(a, b *v1alpha1.ReleaseGate) int { return strings.Compare(a.Name, b.Name) })
	if more != nil {
		return production.NewPipeline(gates, more)
	}
	for _, gate := range gates {
		state += fmt.Sprint(gate.UID, "/", gate.Generation, " ")
	}
	if known, found := p.compiled.get(state); found {
		return known, nil
	}
	pipeline, err := production.NewPipeline(gates, nil)
	if err == nil {
		p.compiled.put(state, pipeline)
	}
	return pipeline, err
}

// GuardedIntake is an intake for those who may create traces in the namespace.
type GuardedIntake struct {
	*intake.Intake
	Access server.Authorizer
}

// Admit implements otlp.Sink.
func (g GuardedIntake) Admit(ctx context.Context, namespace, token string) error {
	// An empty namespace would ask for the right in all of them.
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("%w: %.70q cannot be the name of a namespace", otlp.ErrForbidden, namespace)
	}
	err := server.ErrUnknownToken
	if token != "" {
		_, err = g.Access.Authorize(ctx, token, namespace, server.CreateTraces)
	}
	switch {
	case errors.Is(err, server.ErrUnknownToken):
		return fmt.Errorf("%w; send that of a ServiceAccount, for the audience %s", otlp.ErrUnknownToken, server.UserAudience)
	case errors.Is(err, server.ErrForbidden):
		return fmt.Errorf("%w; bind it to the ClusterRole evalatch-api-collector there", otlp.ErrForbidden)
	case errors.Is(err, server.ErrTooFast):
		return err // any error but those above has the exporter send the batch again
	case err != nil:
		return errors.New("the API server cannot say whose token it is")
	default:
		return g.Intake.Admit(ctx, namespace)
	}
}
