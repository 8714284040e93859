package apiserver

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/plan"
)

func TestAGateIsPlannedAndItsRunReportedFromALaptop(t *testing.T) {
	n := inParallel(t)
	w := newWorkload(n, "select: {ids: [not-signed-in]}, stopEarly: false")
	l := newLaptop(n, "evalatch-viewer", "evalatch-reader")
	w.release("one", "")
	w.awaitRun()
	before := decoded[plan.Plan](n, l.sh("kubectl evalatch plan --gate support -o json").exits(0))

	w.agent.bad.Store(true)
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	if calls := int64(w.agent.answered.Load()); calls != before.Calls.Agent.Most || before.Critical == 0 || len(before.PastRuns) > 0 {
		t.Errorf("the run made %d calls, and the plan was %+v", calls, before)
	}
	l.sh("evalatch plan --gate support").exits(0, "the latest is "+run, "refund-own-order failed every trial in 1 run", "blocks until it is fixed")
	l.sh("evalatch plan --gate absent").exits(3, "not found")

	l.sh("kubectl evalatch report %s -o junit", run).exits(0, `<failure type="CriticalFailure"`, "support v1", `name="revision"`, " -n "+n.Name)
	l.sh("evalatch report %s --remote -o html", run).exits(0, "Please refund order 1042.", "broken Fail", "order[0]")
}
