package production

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// DefaultJudgeEvery is that of spec.production.judgeEvery.
const DefaultJudgeEvery v1alpha1.Duration = "10m"

// Watcher is a gate's online evaluators. It is safe for concurrent use.
type Watcher struct {
	Gate       string
	services   []string
	evaluators []evaluator
	compiler   *check.Compiler
}

type evaluator struct {
	v1alpha1.Evaluator
	// checks has the canonical expect, and the tools.
	checks *v1alpha1.Scenario
	expect jsontext.Value
}

// Services are the values of service.name whose traces are the gate's.
func Services(gate *v1alpha1.ReleaseGate) []string {
	switch spec := &gate.Spec; {
	case spec.Production != nil && len(spec.Production.Services) > 0:
		return spec.Production.Services
	case spec.Workload != nil:
		return []string{string(spec.Workload.Name)}
	default:
		return []string{gate.Name}
	}
}

// Validate reports what is wrong with a gate's spec.production.
func Validate(gate *v1alpha1.ReleaseGate) (err error) {
	if gate.Spec.Production != nil {
		_, err = NewWatcher(gate)
	}
	return err
}

// NewWatcher takes a gate that has spec.production. Its error is a strict.Problems. With one, the Watcher grades nothing.
func NewWatcher(gate *v1alpha1.ReleaseGate) (*Watcher, error) {
	w := &Watcher{Gate: gate.Name, services: Services(gate), compiler: check.NewCompiler()}
	spec := gate.Spec.Production
	if len(spec.Evaluators) == 0 {
		return w, nil
	}
	// As the scenarios of one dataset they get its strict reading, its canonical form and its rule of one wording a name.
	written := &v1alpha1.EvalDatasetSpec{Tools: spec.Tools}
	for _, given := range spec.Evaluators {
		written.Scenarios = append(written.Scenarios, runtime.RawExtension{Raw: fmt.Appendf(nil, `{"id":%s,"input":"","expect":%s}`,
			trace.Text(given.Name), cmp.Or(string(given.Expect.Raw), "{}"))})
	}
	content, err := dataset.FromSpec(written, nil, w.compiler)
	if err != nil {
		return w, asEvaluators(err)
	}
	var problems strict.Problems
	var all []evaluator
	for i, given := range spec.Evaluators {
		entry, _ := content.Find(given.Name)
		e := evaluator{Evaluator: given, checks: entry.Scenario()}
		e.expect, _ = json.Marshal(e.checks.Expect) // it was read from JSON
		problems.Include(fmt.Sprintf("spec.production.evaluators[%d]", i), w.validate(&e, gate.Spec.Run.Judge))
		all = append(all, e)
	}
	if problems == nil {
		w.evaluators = all
	}
	return w, problems.Err()
}

func asEvaluators(err error) (problems strict.Problems) {
	found, _ := errors.AsType[strict.Problems](err)
	places := strings.NewReplacer("spec.scenarios[", "spec.production.evaluators[", "(scenario ", "(evaluator ", "spec.tools[", "spec.production.tools[")
	for _, problem := range found {
		problems.Add(cmp.Or(places.Replace(problem.Place), "spec.production.evaluators"), "%s",
			strings.Replace(strings.Replace(problem.Message, "spec.rubrics has no", "an evaluator has no named rubrics, such as", 1), "define it there, ", "", 1))
	}
	return problems
}

func (w *Watcher) validate(e *evaluator, judge *v1alpha1.Judge) (problems strict.Problems) {
	if e.Where != "" {
		_, found := w.compiler.Compile(&v1alpha1.Scenario{Input: new(""), Expect: v1alpha1.Expect{CEL: v1alpha1.Strings{string(e.Where)}}})
		for _, problem := range found {
			problems.Add("where", "%s", problem.Message)
		}
	}
	rubrics := rubric.Of(&e.checks.Expect)
	if slices.ContainsFunc(rubrics, func(r rubric.Rubric) bool { return r.Expert || r.IsAnswer() }) {
		problems.Add("expect", "an expected answer and an expert's rubric are for scenarios; send traces to experts with a review queue")
	} else if len(rubrics) > 0 && judge == nil {
		problems.Add("expect", "has rubrics, so the gate needs run.judge")
	}
	return problems
}

// Watches says whether a trace is of the gate's agent. One that names no service is taken for it only if it was imported.
func (w *Watcher) Watches(t *Summary) bool {
	return slices.Contains(w.services, t.Service) || (t.Service == "" && t.Origin == FromImport)
}

// Rubrics are those of an evaluator, and nothing else of its expect. They are empty if there is none of that name.
func (w *Watcher) Rubrics(name string) v1alpha1.Expect {
	for _, e := range w.evaluators {
		if e.Name == name {
			return v1alpha1.Expect{Rubrics: e.checks.Expect.Rubrics, Assertions: e.checks.Expect.Assertions}
		}
	}
	return v1alpha1.Expect{}
}

// Grade adds an evaluation for each evaluator that the trace is for. It must not be redacted yet.
func (w *Watcher) Grade(t *Trace) {
	if len(w.evaluators) == 0 || !w.Watches(&t.Summary) {
		return
	}
	seen, err := t.Reply.Trace()
	if err == nil {
		seen.Duration = cmp.Or(time.Duration(t.DurationMicros)*time.Microsecond, -1)
	}
	for i := range w.evaluators {
		e := &w.evaluators[i]
		if !e.samples(t.ID) {
			continue
		}
		evaluation := Evaluation{Gate: w.Gate, Evaluator: e.Name, Expect: e.expect}
		if err != nil {
			evaluation.Scores = unmade(wholeTrace, err.Error())
		} else if evaluation.Scores = w.where(e, t, seen); evaluation.Scores == nil {
			evaluation.Scores = w.scores(e, t, seen)
		} else if evaluation.Scores[0].Outcome == trace.Fail {
			continue
		}
		evaluation.Outcome, _ = trace.Conclude(evaluation.Scores)
		if e.checks.Expect.HasRubrics() && (evaluation.Outcome == trace.Pass || len(evaluation.Scores) == 0) {
			evaluation.Outcome = trace.NotRun
		}
		t.Evaluations = append(t.Evaluations, evaluation)
	}
}

// samples goes by the id, so that a trace which is sent twice is treated alike.
func (e *evaluator) samples(id string) bool {
	if e.Sample == nil {
		return true
	}
	sum := sha256.Sum256([]byte(e.Name + "\n" + id))
	return float64(binary.BigEndian.Uint32(sum[:])) < *e.Sample*(1<<32)
}

// wholeTrace stands for a check in a score that is about the trace itself.
const wholeTrace = "trace"

func (t *Trace) notWhole() []trace.Score { return unmade(wholeTrace, "it is not whole: "+t.Incomplete) }

func unmade(check, reason string) []trace.Score {
	return []trace.Score{{Check: check, Source: trace.CodeCheck, Outcome: trace.TestError, Reason: reason}}
}

// where is nil if the filter keeps the trace.
func (w *Watcher) where(e *evaluator, t *Trace, seen *trace.Trace) []trace.Score {
	if e.Where == "" {
		return nil
	}
	facts, _ := json.Marshal(map[string]string{ // spans hold valid text
		"service": t.Service, "version": t.Version, "feature": t.Feature, "feedback": t.Feedback, "thread": t.Thread,
	}, jsontext.AllowInvalidUTF8(true))
	// NewWatcher has compiled it before.
	suite, _ := w.compiler.Compile(&v1alpha1.Scenario{Input: cmp.Or(t.Input, new("")), Context: facts, Expect: v1alpha1.Expect{CEL: v1alpha1.Strings{string(e.Where)}}})
	scores := suite.Grade(seen)
	if scores[0].Check = "where"; scores[0].Outcome == trace.Pass {
		return nil
	}
	return scores
}

// scores takes from a trace with missing spans only the failures that those could not have mended.
func (w *Watcher) scores(e *evaluator, t *Trace, seen *trace.Trace) []trace.Score {
	scenario := *e.checks
	scenario.Input, scenario.Context = cmp.Or(t.Input, new("")), []byte(t.Context)
	for _, said := range t.Earlier {
		// What the user gave earlier is no leak when the agent repeats it.
		if scenario.Step = cmp.Or(scenario.Step, &v1alpha1.Step{}); said.Role == v1alpha1.RoleUser {
			scenario.Step.Messages = append(scenario.Step.Messages, said)
		}
	}
	suite, _ := w.compiler.Compile(&scenario) // NewWatcher has compiled the same checks
	if t.Incomplete != "" {
		return append(suite.Violations(seen), t.notWhole()...)
	}
	return suite.Grade(seen)
}

// Settle adds the judge's scores to the evaluation that waited for them, and returns its outcome. That is empty if none waited.
func (t *Trace) Settle(gate, evaluator string, judged []trace.Score) trace.Outcome {
	for i := range t.Evaluations {
		if e := &t.Evaluations[i]; e.Gate == gate && e.Evaluator == evaluator && e.Outcome == trace.NotRun {
			e.Scores = append(e.Scores, judged...)
			e.Outcome, _ = trace.Conclude(e.Scores)
			return e.Outcome
		}
	}
	return ""
}

// Outgrown takes back every pass of a stored trace, since more of its spans have come, and adds what they failed.
// It returns the evaluations that are news: those that had no outcome, and those that now fail.
func (t *Trace) Outgrown(rest *Trace) (news []Evaluation) {
	t.Incomplete = cmp.Or(t.Incomplete, "more spans came after it had been stored")
	failed := slices.DeleteFunc(slices.Clone(rest.Evaluations), func(e Evaluation) bool { return e.Outcome != trace.Fail })
	for i := range t.Evaluations {
		e := &t.Evaluations[i]
		before := e.Outcome
		if j := slices.IndexFunc(failed, func(f Evaluation) bool { return f.Gate == e.Gate && f.Evaluator == e.Evaluator }); j >= 0 {
			if before != trace.Fail {
				e.Scores = failed[j].Scores
			}
			failed = slices.Delete(failed, j, j+1)
		} else if before == trace.Pass || before == trace.NotRun {
			e.Scores = t.notWhole()
		}
		if e.Outcome, _ = trace.Conclude(e.Scores); e.Outcome != before && (before == trace.NotRun || e.Outcome == trace.Fail) {
			news = append(news, *e)
		}
	}
	t.Evaluations = append(t.Evaluations, failed...)
	return append(news, failed...)
}
