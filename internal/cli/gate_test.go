package cli

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

var (
	digestA = "sha256:" + strings.Repeat("a", 64)
	digestB = "sha256:" + strings.Repeat("b", 64)
)

// gateWith is up to date, and about agent:1 with digestA.
func gateWith(verdict v1alpha1.Verdict, changes ...func(*v1alpha1.ReleaseGate)) *v1alpha1.ReleaseGate {
	gate := &v1alpha1.ReleaseGate{ObjectMeta: metav1.ObjectMeta{Name: "support", Generation: 2}}
	gate.Spec.Run.Target.Container = &v1alpha1.Container{Image: "agent:1"}
	gate.Status = v1alpha1.ReleaseGateStatus{
		Verdict: verdict, Revision: v1alpha1.Digest(digestB), Observed: v1alpha1.Observed{ObservedGeneration: 2},
		Candidate: &v1alpha1.Candidate{Images: map[string]v1alpha1.Image{"agent": {Name: "agent:1", Digest: digestA}}},
	}
	for _, change := range changes {
		change(gate)
	}
	return gate
}

func edited(gate *v1alpha1.ReleaseGate)      { gate.Generation++ }
func deleted(gate *v1alpha1.ReleaseGate)     { gate.DeletionTimestamp = new(metav1.Now()) }
func noCandidate(gate *v1alpha1.ReleaseGate) { gate.Status.Candidate = nil }

func TestWhatEndsAWait(t *testing.T) {
	const passed, failed, inconclusive = v1alpha1.VerdictPassed, v1alpha1.VerdictFailed, v1alpha1.VerdictInconclusive
	byDigest := func(gate *v1alpha1.ReleaseGate) {
		gate.Status.Candidate.Images["agent"] = v1alpha1.Image{Name: "agent:1@" + digestB}
	}
	for name, test := range map[string]struct {
		gate *v1alpha1.ReleaseGate
		ref  string
		want v1alpha1.Verdict
	}{
		"the name as written":               {gateWith(passed), "agent:1", passed},
		"the digest behind a tag":           {gateWith(passed), "mirror/agent@" + digestA, passed},
		"a bare digest":                     {gateWith(passed), digestA, passed},
		"the digest in the name":            {gateWith(passed, byDigest), "agent@" + digestB, passed},
		"a failure":                         {gateWith(failed), "agent:1", failed},
		"giving up before a candidate":      {gateWith(inconclusive, noCandidate), "agent:1", inconclusive},
		"not a longer tag":                  {gateWith(passed), "agent:10", ""},
		"not the repository alone":          {gateWith(passed), "agent", ""},
		"not the tag with another digest":   {gateWith(passed), "agent:1@" + digestB, ""},
		"not the tag of a pinned name":      {gateWith(passed, byDigest), "agent:1", ""},
		"not another image's failure":       {gateWith(failed), "agent:2", ""},
		"not an earlier generation's pass":  {gateWith(passed, edited), "agent:1", ""},
		"not an earlier generation's fail":  {gateWith(failed, edited), "agent:1", ""},
		"not a gate that is being deleted":  {gateWith(passed, deleted), "agent:1", ""},
		"not a pass without a candidate":    {gateWith(passed, noCandidate), "agent:1", ""},
		"not Pending":                       {gateWith(v1alpha1.VerdictPending), "agent:1", ""},
		"not NeedsApproval":                 {gateWith(v1alpha1.VerdictNeedsApproval), "agent:1", ""},
		"not a verdict of a later operator": {gateWith("Skipped"), "agent:1", ""},
	} {
		if got := sight(test.gate, test.ref); got.verdict != test.want {
			t.Errorf("%s: got %+v, want %q", name, got, test.want)
		}
	}
}

func TestAWaitOutlastsErrors(t *testing.T) {
	away := errors.New("connection refused")
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "releasegates"}, "support", errors.New("no role"))
	for name, test := range map[string]struct {
		err      error
		lasts    time.Duration
		wantCode int
	}{
		"an outage":               {away, 50 * time.Minute, exitOK},
		"an outage to the end":    {away, 2 * time.Hour, exitInconclusive},
		"a role that comes late":  {forbidden, denialGrace / 2, exitOK},
		"a role that never comes": {forbidden, 2 * denialGrace, exitBadInput},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log strings.Builder
				start := time.Now()
				w := waiter{image: "agent:1", timeout: time.Hour, log: &log, read: func(context.Context) (*v1alpha1.ReleaseGate, error) {
					if time.Since(start) < test.lasts {
						return nil, test.err
					}
					return gateWith(v1alpha1.VerdictPassed), nil
				}}
				if code, _ := exitOf(w.wait(t.Context())); code != test.wantCode || strings.Count(log.String(), test.err.Error()) != 1 {
					t.Errorf("exit %d, want %d and the error once in:\n%s", code, test.wantCode, &log)
				}
			})
		})
	}
}

func TestAnInterruptedWaitIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	w := waiter{image: "agent:1", timeout: time.Hour, log: &strings.Builder{}, read: func(context.Context) (*v1alpha1.ReleaseGate, error) {
		interrupt()
		return nil, ctx.Err()
	}}
	if code, err := exitOf(w.wait(ctx)); code != exitInconclusive || !errors.Is(err, errInterrupted) {
		t.Errorf("exit %d: %v", code, err)
	}
}

func TestWhichDecisionsApply(t *testing.T) {
	approve, retry, override := acts[0], acts[1], acts[2]
	noRevision := func(gate *v1alpha1.ReleaseGate) { gate.Status.Revision = "" }
	for _, test := range []struct {
		act      act
		revision string
		gate     *v1alpha1.ReleaseGate
		refusal  string
	}{
		{approve, "", gateWith(v1alpha1.VerdictNeedsApproval), ""},
		{approve, "", gateWith(v1alpha1.VerdictFailed), "approve is for a gate that is NeedsApproval"},
		{approve, "", gateWith(v1alpha1.VerdictNeedsApproval, edited), "has changed"},
		{retry, "", gateWith(v1alpha1.VerdictInconclusive), ""},
		{retry, "", gateWith(v1alpha1.VerdictFailed), "retry is for a gate that is Inconclusive"},
		{override, "", gateWith(v1alpha1.VerdictPending, noRevision), "no revision to override"},
		{override, digestB, gateWith(v1alpha1.VerdictFailed), ""},
		{override, "bbbbbbbbbbbb", gateWith(v1alpha1.VerdictFailed), ""},
		{override, "bbb", gateWith(v1alpha1.VerdictFailed), "is not the gate's revision"},
		{override, "sha256:", gateWith(v1alpha1.VerdictFailed), "is not the gate's revision"},
		{override, digestA, gateWith(v1alpha1.VerdictFailed), "is not the gate's revision"},
	} {
		err := (&decider{act: test.act, revision: test.revision}).appliesTo(test.gate)
		if (err == nil) != (test.refusal == "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s %q of a gate that is %s: got %v, want %q", test.act.verb(), test.revision, test.gate.Status.Verdict, err, test.refusal)
		}
	}
}

func TestARecordReadsAsText(t *testing.T) {
	record := v1alpha1.ReleaseRecord{
		Verdict: v1alpha1.VerdictPassed, Reason: v1alpha1.ReasonOverridden, Time: metav1.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC),
		User: "ann\x1b[2J", Message: "outage\nPassed\u202e", Revision: v1alpha1.Digest(digestB), Candidate: v1alpha1.Digest(digestA),
		Images:  []v1alpha1.Image{{Name: "agent:1", Digest: digestA}},
		Subject: &v1alpha1.Subject{Model: "m-1"}, Policy: v1alpha1.Policy{MinPassRate: new(0.9), Negative: v1alpha1.NegativeWarn},
		Dataset: v1alpha1.DatasetIdentity{Name: "support", Version: "v1", Digest: v1alpha1.Digest(digestA)},
		Run:     "support-1", RunVerdict: v1alpha1.VerdictFailed, FailedHighRisk: &v1alpha1.ScenarioList{Count: 12, IDs: []string{"a", "b"}},
	}
	const want = `2027-01-04T09:30:00Z  Passed (Overridden) by ann�[2J
  why               outage Passed�
  revision          bbbbbbbbbbbb
  candidate         aaaaaaaaaaaa
  images            agent:1 (aaaaaaaaaaaa)
  subject           {"model": "m-1"}
  dataset           support v1 (aaaaaaaaaaaa)
  policy            {"minPassRate": 0.9, "negative": "warn"}
  run               support-1 (Failed)
  failed high risk  a, b and 10 more
`
	if got := describeRecord(&record); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
