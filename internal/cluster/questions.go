package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// A run puts no more than this to the judge.
const maxQuestions, maxQuestionBytes = 1000, 32 << 20

// questions makes a scenario of each evaluation that waits for a gate's judge. It is Blocked while there is none.
func (c *Coordinators) questions(ctx context.Context, run *v1alpha1.EvalRun) (id v1alpha1.DatasetIdentity, content *dataset.Content, err error) {
	gate, err := c.gateOfQuestions(ctx, run)
	if err != nil {
		return id, nil, err
	}
	watcher, err := production.NewWatcher(gate)
	if err != nil {
		return id, nil, stall(v1alpha1.ReasonTargetInvalid, err)
	}
	waiting, err := c.Store.Questions(ctx, run.Namespace, gate.Name, maxQuestions)
	var documents []strict.Document
	var refused []store.Answer
	compiler, size := check.NewCompiler(), 0
	for i := 0; err == nil && i < len(waiting) && size < maxQuestionBytes; i++ {
		var t *production.Trace
		if t, err = c.Store.Trace(ctx, run.Namespace, waiting[i].Trace); err != nil {
			break
		}
		if document, err := scenarioOf(t, waiting[i], watcher, compiler); err != nil {
			refused = append(refused, store.Unanswerable(waiting[i], v1alpha1.Truncate(err.Error(), 500)))
		} else {
			documents, size = append(documents, document), size+len(document.JSON)
		}
	}
	if err == nil {
		err = c.Store.Settle(ctx, run.Namespace, gate.Name, refused, func(evaluator string, outcome trace.Outcome) {
			c.Evaluated(run.Namespace, gate.Name, evaluator, outcome)
		})
	}
	switch {
	case err != nil:
		return id, nil, fmt.Errorf("read the traces that wait for the judge: %s", err.Error())
	case len(documents) == 0:
		return id, nil, waitFor(v1alpha1.ReasonNothingCounted, "no trace waits for the judge of ReleaseGate %s", gate.Name)
	}
	if content, err = dataset.FromDocuments("traces", documents, compiler); err != nil {
		return id, nil, stall(v1alpha1.ReasonDatasetInvalid, err)
	}
	return v1alpha1.DatasetIdentity{Name: run.Spec.Dataset.Name, Digest: content.Digest}, content, nil
}

// gateOfQuestions takes no other judge than the gate's, or the right to create a run would be the right to send production traces anywhere.
func (c *Coordinators) gateOfQuestions(ctx context.Context, run *v1alpha1.EvalRun) (*v1alpha1.ReleaseGate, error) {
	gate := &v1alpha1.ReleaseGate{}
	err := c.Datasets.live.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: string(run.Spec.Target.Regrade.Gate)}, gate)
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return nil, err
	case err != nil || gate.Spec.Production == nil || !equality.Semantic.DeepEqual(gate.Spec.Run.Judge, run.Spec.Judge):
		return nil, stall(v1alpha1.ReasonTargetInvalid, errors.New("target.regrade.gate must name a ReleaseGate with spec.production and this very judge; a gate makes such runs by itself"))
	default:
		return gate, nil
	}
}

// scenarioOf reads it as a dataset of its own, so that one odd trace does not hold up the rest.
func scenarioOf(t *production.Trace, q store.Question, watcher *production.Watcher, compiler *check.Compiler) (document strict.Document, err error) {
	rubrics := watcher.Rubrics(q.Evaluator)
	if !rubrics.HasRubrics() {
		return document, errors.New("the evaluator no longer has rubrics")
	}
	if document.JSON, err = json.Marshal(t.Scenario(q.ScenarioID(), rubrics), jsontext.AllowInvalidUTF8(true)); err == nil {
		_, err = dataset.FromDocuments("the trace", []strict.Document{document}, compiler)
	}
	return document, err
}
