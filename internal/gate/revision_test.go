package gate_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

func revision(change func(*v1alpha1.GateRun)) v1alpha1.Digest {
	f := facts()
	f.Candidate.Digest = "sha256:candidate"
	run := &f.Gate.Spec.Run
	run.Target.Port, run.Select = 8080, &v1alpha1.Selection{Tags: []string{"a", "b"}}
	change(run)
	return gate.Revision(f.RunSpec(), "sha256:dataset")
}

// A digest that changes with an upgrade frees every failure that stuck to it.
func TestDigestsStayAsTheyAre(t *testing.T) {
	for want, got := range map[v1alpha1.Digest]v1alpha1.Digest{
		"sha256:29fb27be15db59630498b923a38e469f512f21ad210484c5fe99671c443922bd": sighting().Candidate(&v1alpha1.Subject{Model: "m1"}, nil).Digest,
		"sha256:4debe8b676a87209e25b4ca53996f1f1359bd968de559934eab7137598842901": revision(func(*v1alpha1.GateRun) {}),
		"sha256:ae08dc304a11ee4620c7b2e90d44eefdefc57bc8d5b5050314cdc44639dd315c": gate.ContentOf(&corev1.ConfigMap{Data: map[string]string{"prompt": "Be kind."}}, epoch).Digest,
	} {
		if got != want {
			t.Errorf("%s has become %s", want, got)
		}
	}
}

func TestOnlyWhatCanChangeAVerdictMakesAnotherRevision(t *testing.T) {
	plain := revision(func(*v1alpha1.GateRun) {})
	for name, change := range map[string]func(*v1alpha1.GateRun){
		"pace": func(r *v1alpha1.GateRun) {
			r.Shards, r.Concurrency, r.RateLimit = 9, 9, &v1alpha1.RateLimit{Requests: 1, Per: "1s"}
		},
		"deadline and stopEarly": func(r *v1alpha1.GateRun) { r.Deadline, r.StopEarly = "9h", new(false) },
		"approval and the pinned run": func(r *v1alpha1.GateRun) {
			r.Policy.Approval, r.Baseline = v1alpha1.ApprovalAlways, &v1alpha1.PinnedBaseline{Run: "a"}
		},
		"redact":  func(r *v1alpha1.GateRun) { r.Redact = &v1alpha1.Redaction{Fields: []string{"name"}} },
		"reducer": func(r *v1alpha1.GateRun) { r.Reducer = v1alpha1.ReducerPassAtK },
		"spelling": func(r *v1alpha1.GateRun) {
			r.TrialTimeout, r.Target.Path, r.Select.Tags = "120s", "/", []string{"b", "a", "b"}
		},
	} {
		if revision(change) != plain {
			t.Errorf("%s makes another revision", name)
		}
	}
	for name, change := range map[string]func(*v1alpha1.GateRun){
		"trials":       func(r *v1alpha1.GateRun) { r.Trials = 9 },
		"trialTimeout": func(r *v1alpha1.GateRun) { r.TrialTimeout = "9s" },
		"select":       func(r *v1alpha1.GateRun) { r.Select = nil },
		"port":         func(r *v1alpha1.GateRun) { r.Target.Port = 9 },
		"path":         func(r *v1alpha1.GateRun) { r.Target.Path = "/other" },
		"minPassRate":  func(r *v1alpha1.GateRun) { r.Policy.MinPassRate = new(0.0) },
		"lowerBound":   func(r *v1alpha1.GateRun) { r.Policy.LowerBound = true },
		"negative":     func(r *v1alpha1.GateRun) { r.Policy.Negative = v1alpha1.NegativeBlock },
	} {
		if revision(change) == plain {
			t.Errorf("%s does not make another revision", name)
		}
	}
}

func TestARunOfAURLIsEvidenceForNoRevision(t *testing.T) {
	if got := gate.Revision(&v1alpha1.EvalRunSpec{Target: v1alpha1.Target{URL: "http://agent"}}, "sha256:dataset"); got != "" {
		t.Errorf("its revision is %s", got)
	}
}

func TestEveryGateNameMakesAValidRunName(t *testing.T) {
	for _, name := range []string{"a", strings.Repeat("a", 253), strings.Repeat("a", 39) + ".b"} {
		if problems := validation.IsDNS1123Subdomain(gate.RunName(name, revision(func(*v1alpha1.GateRun) {}))); problems != nil {
			t.Errorf("%s: %v", name, problems)
		}
	}
}

func TestAnEditOfRedactReplacesTheRunInProgress(t *testing.T) {
	f := facts()
	f.Candidate.Digest = "sha256:candidate"
	run := &v1alpha1.EvalRun{Spec: *f.RunSpec()}
	run.Name = gate.RunName(f.Gate.Name, f.Revision)
	if f.Obsolete(run) {
		t.Fatal("the gate's own run is obsolete")
	}
	if f.Gate.Spec.Run.Redact = (&v1alpha1.Redaction{Fields: []string{"name"}}); !f.Obsolete(run) {
		t.Error("the run goes on under the old rules")
	}
}
