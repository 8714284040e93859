package gate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

const (
	pending       = v1alpha1.VerdictPending
	passed        = v1alpha1.VerdictPassed
	failed        = v1alpha1.VerdictFailed
	inconclusive  = v1alpha1.VerdictInconclusive
	needsApproval = v1alpha1.VerdictNeedsApproval
)

type fact func(*gate.Facts)

func facts(each ...fact) *gate.Facts {
	f := &gate.Facts{
		Gate: &v1alpha1.ReleaseGate{ObjectMeta: metav1.ObjectMeta{Name: "support", Generation: 1}, Spec: v1alpha1.DefaultReleaseGateSpec()},
		Now:  epoch, Revision: "r1", Candidate: &v1alpha1.Candidate{Hash: "abc", Digest: "c1", Build: "b1"},
		Dataset: &v1alpha1.DatasetIdentity{Name: "support"}, DatasetTime: epoch,
	}
	f.Gate.Spec.Workload = &v1alpha1.WorkloadReference{Kind: v1alpha1.WorkloadRollout, Name: "support"}
	for _, add := range each {
		add(f)
	}
	return f
}

func result(verdict v1alpha1.Verdict, revision v1alpha1.Digest) *v1alpha1.EvalRunStatus {
	return &v1alpha1.EvalRunStatus{Verdict: verdict, Revision: revision, Score: &v1alpha1.Score{}, Findings: []v1alpha1.Finding{{Reason: "Finding"}},
		CriticalTrials: &v1alpha1.TrialCounts{Planned: 3, Passed: 3}, CompletionTime: new(metav1.NewTime(epoch))}
}

func run(verdict v1alpha1.Verdict) fact {
	return func(f *gate.Facts) {
		f.Run = &v1alpha1.EvalRun{Spec: *f.RunSpec(), Status: *result(verdict, f.Revision)}
	}
}

func stored(verdict v1alpha1.Verdict) fact {
	return func(f *gate.Facts) { f.Stored = &gate.Result{Status: result(verdict, f.Revision)} }
}

func onRecord(verdict v1alpha1.Verdict, revision v1alpha1.Digest) fact {
	return func(f *gate.Facts) {
		f.History = append(f.History, v1alpha1.ReleaseRecord{Revision: revision, Verdict: verdict, RunVerdict: verdict, Reason: "Past"})
	}
}

func obstacle(reason v1alpha1.Reason) fact {
	return func(f *gate.Facts) { f.Obstacle = new(v1alpha1.Reconciling(reason, "")) }
}

func sticking(f *gate.Facts) { f.Sticking = []gate.Failure{{Content: "content"}} }

func superseded(f *gate.Facts) {
	f.Run.Annotations = map[string]string{v1alpha1.AnnotationCancel: gate.Superseded}
}

func approval(policy v1alpha1.ApprovalPolicy) fact {
	return func(f *gate.Facts) { f.Gate.Spec.Run.Policy.Approval = policy }
}

// decided adds a decision that was made so many seconds after the run ended.
func decided(action v1alpha1.Action, revision v1alpha1.Digest, second int) fact {
	return func(f *gate.Facts) {
		f.Decisions = append(f.Decisions, v1alpha1.ReleaseDecision{
			ObjectMeta: metav1.ObjectMeta{UID: "decision", CreationTimestamp: metav1.NewTime(at(second))},
			Spec:       v1alpha1.ReleaseDecisionSpec{Action: action, Revision: revision, User: "ana"},
		})
	}
}

func after(plan gate.Plan, elapsed time.Duration) fact {
	return func(f *gate.Facts) {
		f.Gate.Status, f.History, f.Now = plan.Status, plan.Status.History, epoch.Add(elapsed)
	}
}

func TestDecide(t *testing.T) {
	outdated, always, onFailure := obstacle(v1alpha1.ReasonOutdatedPods), approval(v1alpha1.ApprovalAlways), approval(v1alpha1.ApprovalOnFailure)
	approved, overridden, retried := decided(v1alpha1.ActionApprove, "r1", 1), decided(v1alpha1.ActionOverride, "r1", 1), decided(v1alpha1.ActionRetry, "r1", 1)
	criticalUnproven := func(f *gate.Facts) { f.Run.Status.CriticalTrials.Passed-- }
	retryUsedUp := func(f *gate.Facts) { f.Run.Annotations = map[string]string{gate.AnnotationRetry: "decision"} }
	pinned := func(f *gate.Facts) { f.Gate.Spec.Run.Baseline = &v1alpha1.PinnedBaseline{Run: "launch"} }
	refused := func(f *gate.Facts) {
		f.Decisions[0].Status.SetState(1, v1alpha1.Stalled(v1alpha1.ReasonNotApplied, ""))
	}
	longerDeadline := func(f *gate.Facts) { f.Gate.Spec.Run.Deadline = "9h" }
	revoked := func(f *gate.Facts) { f.History = gate.Decide(facts(run(failed), overridden)).Status.History }
	for name, test := range map[string]struct {
		facts    *gate.Facts
		verdict  v1alpha1.Verdict
		startRun bool
	}{
		"a new revision gets a run":                   {facts(), pending, true},
		"a run in progress is awaited":                {facts(run("")), pending, false},
		"its own passed run clears it":                {facts(run(passed)), passed, false},
		"so does the store's record of a deleted run": {facts(stored(passed)), passed, false},
		"and the history, with the store lost":        {facts(onRecord(passed, "r1")), passed, false},
		"another revision's pass does not":            {facts(onRecord(passed, "r0")), pending, true},
		"nor a run that tested something else":        {facts(run(passed), func(f *gate.Facts) { f.Run.Status.Revision = "r0" }), pending, false},
		"nor a pass while pods are outdated":          {facts(run(passed), stored(passed), outdated), pending, false},
		"an unknown revision matches no record":       {facts(onRecord(passed, ""), outdated, func(f *gate.Facts) { f.Revision = "" }), pending, false},
		"Failed in the store beats a passed run":      {facts(stored(failed), run(passed)), failed, false},
		"a failed run beats the store":                {facts(stored(passed), run(failed)), failed, false},
		"Failed in the history beats both":            {facts(stored(passed), run(passed), onRecord(failed, "r1")), failed, false},
		"a sticking failure beats both":               {facts(stored(passed), run(passed), sticking), failed, false},
		"a sticking failure gets no run":              {facts(sticking), failed, false},
		"Failed outlasts the pods":                    {facts(stored(failed), obstacle(v1alpha1.ReasonScaledToZero)), failed, false},
		"so does Inconclusive, with its cause":        {facts(run(inconclusive), obstacle(v1alpha1.ReasonScaledToZero)), inconclusive, false},
		"deleting an inconclusive run continues it":   {facts(onRecord(inconclusive, "r1")), pending, true},
		"a superseded run is continued":               {facts(run(inconclusive), superseded), pending, true},
		"unless it had already failed":                {facts(run(failed), superseded), failed, false},
		"no run starts while something is in the way": {facts(outdated), pending, false},
		"a pass outlasts pods that were scaled away":  {facts(run(passed), obstacle(v1alpha1.ReasonScaledToZero)), passed, false},

		"a pass that was spared the pinned run is run again": {facts(run(passed), pinned), pending, true},
		"unless it is on record":                             {facts(run(passed), pinned, onRecord(passed, "r1")), passed, false},
		"an edit continues an inconclusive run":              {facts(run(inconclusive), longerDeadline), pending, true},
		"an override that was turned down stays so":          {facts(sticking, overridden, refused), failed, false},
		"always asks about a pass":                           {facts(always, run(passed)), needsApproval, false},
		"onFailure does not":                                 {facts(onFailure, run(passed)), passed, false},
		"onFailure asks about a failure":                     {facts(onFailure, run(failed)), needsApproval, false},
		"an approval opens the gate":                         {facts(onFailure, run(failed), approved), passed, false},
		"but not one for another revision":                   {facts(always, run(passed), decided(v1alpha1.ActionApprove, "r0", 1)), needsApproval, false},
		"nor one given before the verdict":                   {facts(onFailure, run(failed), decided(v1alpha1.ActionApprove, "r1", -1)), needsApproval, false},
		"nor one that the policy does not ask for":           {facts(run(failed), approved), failed, false},
		"nor one of a critical failure":                      {facts(onFailure, run(failed), sticking, approved), failed, false},
		"nor one with a critical trial unproven":             {facts(onFailure, run(failed), criticalUnproven, approved), failed, false},
		"nor one of an inconclusive run":                     {facts(always, run(inconclusive), approved), inconclusive, false},
		"an override opens it whatever the verdict":          {facts(run(failed), sticking, overridden), passed, false},
		"and before there is one, which still comes":         {facts(overridden), passed, true},
		"but not for pods that are another revision":         {facts(overridden, outdated), pending, false},
		"an override that was deleted leaves Failed":         {facts(revoked), failed, false},
		"a retry continues an inconclusive run":              {facts(run(inconclusive), retried), pending, true},
		"once":                                               {facts(run(inconclusive), retried, retryUsedUp), inconclusive, false},
		"and never a failed one":                             {facts(run(failed), retried), failed, false},
	} {
		t.Run(name, func(t *testing.T) {
			plan := gate.Decide(test.facts)
			if plan.Status.Verdict != test.verdict || plan.StartRun != test.startRun {
				t.Errorf("the verdict is %s, and StartRun is %t", plan.Status.Verdict, plan.StartRun)
			}
			if state := plan.Status.State(); (state.Phase == v1alpha1.PhaseReady) != (test.verdict == passed) ||
				(state.Phase == v1alpha1.PhaseReconciling) != (test.verdict == pending || test.verdict == needsApproval) {
				t.Errorf("the conditions say %+v", state)
			}
			after(plan, time.Minute)(test.facts)
			if diff := cmp.Diff(plan.Status, gate.Decide(test.facts).Status); diff != "" || gate.Decide(test.facts).NewRecord {
				t.Errorf("the same facts should cause no write:\n%s", diff)
			}
		})
	}
}

func TestTheStartDeadline(t *testing.T) {
	noPods := obstacle(v1alpha1.ReasonScaledToZero)
	waiting := gate.Decide(facts(noPods))
	if plan := gate.Decide(facts(noPods, after(waiting, 14*time.Minute))); plan.Status.Verdict != pending || plan.Recheck != time.Minute {
		t.Errorf("a minute before it, the plan is %+v", plan)
	}
	expired := gate.Decide(facts(noPods, after(waiting, 15*time.Minute)))
	if expired.Status.Verdict != inconclusive {
		t.Errorf("at the deadline the verdict is %s", expired.Status.Verdict)
	}
	for name, next := range map[string]*gate.Facts{
		"pods that have come":        facts(after(expired, time.Hour)),
		"pods that are on their way": facts(after(expired, time.Hour), obstacle(v1alpha1.ReasonWaitingForPods)),
		"another template":           facts(after(expired, time.Hour), noPods, func(f *gate.Facts) { f.Candidate.Hash = "def" }),
	} {
		if verdict := gate.Decide(next).Status.Verdict; verdict != pending {
			t.Errorf("%s: the verdict is %s", name, verdict)
		}
	}
}

func TestTheHistoryKeepsTheLatestDecisionsOnceEach(t *testing.T) {
	var plan gate.Plan
	decide := func(revision int, each ...fact) {
		name := func(f *gate.Facts) { f.Revision = v1alpha1.Digest(fmt.Sprint(revision)) }
		plan = gate.Decide(facts(append([]fact{name, after(plan, 0)}, each...)...))
	}
	for revision := range 60 {
		decide(revision, run(passed))
	}
	decide(30)
	decide(60, sticking)
	history := plan.Status.History
	if len(history) != v1alpha1.MaxDecisions || history[1].Revision != "30" || history[49].Revision != "11" {
		t.Errorf("the history is %+v", history)
	}
	if remembered := gate.FailuresOnRecord(history, "c1"); len(remembered) != 1 || remembered[0].Content != "content" {
		t.Errorf("the failures on record are %+v", remembered)
	}
}

func TestADeploymentAtZeroHasNoDeadline(t *testing.T) {
	idle := []fact{obstacle(v1alpha1.ReasonScaledToZero), func(f *gate.Facts) { f.Gate.Spec.Workload.Kind = v1alpha1.WorkloadDeployment }}
	if verdict := gate.Decide(facts(append(idle, after(gate.Decide(facts(idle...)), time.Hour))...)).Status.Verdict; verdict != pending {
		t.Errorf("the verdict is %s", verdict)
	}
}

func TestWhatADeploymentToolHears(t *testing.T) {
	recorded := func(each ...fact) *gate.Facts { return facts(append(each, after(gate.Decide(facts(each...)), 0))...) }
	movedOn := recorded(run(passed))
	movedOn.Revision, movedOn.Run = "r2", nil
	for name, test := range map[string]struct {
		facts *gate.Facts
		hash  string
		want  v1alpha1.Verdict
	}{
		"a pass":              {recorded(run(passed)), "abc", passed},
		"a failure":           {recorded(run(failed)), "abc", failed},
		"about other pods":    {recorded(run(failed)), "def", pending},
		"not yet on record":   {facts(run(passed)), "abc", pending},
		"a status that lags":  {movedOn, "abc", pending},
		"a pass without pods": {recorded(run(passed), obstacle(v1alpha1.ReasonScaledToZero)), "abc", pending},
		"an awaited approval": {recorded(run(passed), approval(v1alpha1.ApprovalAlways)), "abc", pending},
	} {
		if got := gate.Answer(test.facts, test.hash); got != test.want {
			t.Errorf("%s: it hears %s", name, got)
		}
	}
}
