package controllers

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	_ "github.com/evalatch/evalatch/test/seeded"
)

const trialsEach = 2

// A case takes a fifth of a second. -rapid.checks asks for more.
func init() { _ = flag.Set("rapid.checks", "30") }

// revision is the test's own idea of one, which owes nothing to the product's digests.
type revision struct {
	image, version string
	minPassRate    float64
}

type trialOf struct {
	revision
	scenario string
	trial    int32
}

// machine plays users, Kubernetes and shards in any order, and keeps its own account of what was really shown.
type machine struct {
	*world
	wanted   revision
	approval v1alpha1.ApprovalPolicy
	shards   int

	imageOfPod map[string]string
	// held is what each run's shard has been given and has not delivered.
	held map[string]*engine.SyncReply

	passed    map[trialOf]bool
	decisions map[revision][]v1alpha1.Action
	// A failure must be remembered for as long as the store that took it lasts, or the gate that showed it.
	criticalInStore           map[string]bool
	failedInStore, failedHere map[revision]bool
	storeWasLost              bool
	// opened holds the images of the revisions that were rightly open at some time.
	opened map[string]bool
	// seen counts the gate's verdicts over all cases.
	seen map[string]int
}

// newMachine has a gate, its dataset and a ready pod, and has reconciled nothing yet.
func newMachine(t *rapid.T, scheme *runtime.Scheme, dir string) *machine {
	m := &machine{
		world: newWorld(t, scheme, dir), wanted: revision{"agent:a", "v1", 0.9}, approval: v1alpha1.ApprovalNever, shards: 1, seen: map[string]int{},
		imageOfPod: map[string]string{}, held: map[string]*engine.SyncReply{}, passed: map[trialOf]bool{}, decisions: map[revision][]v1alpha1.Action{},
		criticalInStore: map[string]bool{}, failedInStore: map[revision]bool{}, failedHere: map[revision]bool{}, opened: map[string]bool{},
	}
	m.applyDataset(m.wanted.version)
	m.editGate()
	m.push(m.wanted.image)
	m.podStarts()
	return m
}

func TestNoOrderOfEventsClearsARevisionWithoutItsOwnPassOrADecision(t *testing.T) {
	scheme, err := cluster.NewScheme()
	if err != nil {
		t.Fatal(err)
	}
	dir, seen := t.TempDir(), map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, scheme, dir)
		m.seen = seen
		events := m.events()
		names := slices.Sorted(maps.Keys(events))
		t.Repeat(map[string]func(*rapid.T){"next": func(t *rapid.T) {
			events[pick(t, "event", names...)](t)
			m.askAsArgoDoes()
		}})
		m.aGoodCandidateStillPasses()
	})
	t.Log(seen)
	for _, state := range []string{"Passed Passed", "Passed Overridden", "Passed Approved", "Failed CriticalFailure", "Failed PassRateTooLow", "NeedsApproval AwaitingApproval"} {
		if seen[state] == 0 && !t.Failed() {
			t.Errorf("the gate was never %s, so the test shows too little", state)
		}
	}
}

// pick is even, where rapid.SampledFrom favours the first.
func pick[T any](t *rapid.T, what string, from ...T) T {
	return rapid.Custom(func(t *rapid.T) T {
		var place int
		for range 8 {
			if place *= 2; rapid.Bool().Draw(t, "bit") {
				place++
			}
		}
		return from[place%len(from)]
	}).Draw(t, what)
}

func (m *machine) events() map[string]func(*rapid.T) {
	plain := func(event func()) func(*rapid.T) { return func(*rapid.T) { event() } }
	events := map[string]func(*rapid.T){
		"an image is pushed": func(t *rapid.T) {
			if m.push(pick(t, "image", "agent:a", "agent:b", "agent:c")); rapid.Bool().Draw(t, "starts at once") {
				m.podStarts()
			}
		},
		"the pods are replaced": func(t *rapid.T) {
			if m.deleteAll(&corev1.Pod{}); pick(t, "a new one starts", true, true, false) {
				m.podStarts()
			}
		},
		"the dataset changes": func(t *rapid.T) {
			m.wanted.version = map[string]string{"v1": "v2", "v2": "v1"}[m.wanted.version]
			m.applyDataset(m.wanted.version)
			m.rounds(pick(t, "rounds", 4, 0), m.anyOutcome)
		},
		"the gate is edited": func(t *rapid.T) {
			m.wanted.minPassRate, m.shards = pick(t, "minPassRate", 0.9, 0.9, 0.7), pick(t, "shards", 1, 1, 2)
			m.approval = pick(t, "approval", v1alpha1.ApprovalNever, v1alpha1.ApprovalOnFailure, v1alpha1.ApprovalAlways)
			m.editGate()
		},
		"the gate is made again": func(t *rapid.T) {
			if m.deleteAll(&v1alpha1.ReleaseGate{}); rapid.Bool().Draw(t, "its runs go with it") {
				m.deleteRuns()
			}
			clear(m.failedHere)
			m.editGate()
		},
		"the runs are deleted": plain(m.deleteRuns),
		"the runs are cancelled": func(t *rapid.T) {
			for _, run := range m.listRuns().Items {
				metav1.SetMetaDataAnnotation(&run.ObjectMeta, v1alpha1.AnnotationCancel, "true")
				m.must(m.api.Update(t.Context(), &run))
			}
		},
		"a person decides": func(t *rapid.T) {
			m.decide(pick(t, "action", v1alpha1.ActionApprove, v1alpha1.ActionRetry, v1alpha1.ActionApprove, v1alpha1.ActionOverride))
		},
		"the decisions are deleted": plain(func() { m.deleteAll(&v1alpha1.ReleaseDecision{}); clear(m.decisions) }),

		"the operator restarts": func(t *rapid.T) {
			if m.restart(); pick(t, "with a lost volume", false, false, true) {
				m.loseStore()
				m.storeWasLost = true
				clear(m.criticalInStore)
				clear(m.failedInStore)
			}
		},
		"the cache lags or catches up": func(t *rapid.T) {
			if m.cachedRuns = nil; rapid.Bool().Draw(t, "lags") {
				m.cachedRuns = m.listRuns()
			}
		},
		"the gate is reconciled":  func(t *rapid.T) { m.perhapsDying(t, m.reconcileGate) },
		"the runs are reconciled": func(t *rapid.T) { m.perhapsDying(t, m.reconcileRuns) },
		"the shards call":         func(*rapid.T) { m.shardsCall(m.anyOutcome) },
	}
	// Without whole rounds, few cases would get as far as a verdict.
	for i := range 5 {
		events[fmt.Sprint("all works for a while ", i)] = func(t *rapid.T) {
			m.rounds(pick(t, "rounds", 1, 2, 3, 4), m.anyOutcome)
			if m.status().Verdict == v1alpha1.VerdictNeedsApproval && pick(t, "someone approves", true, false) {
				m.decide(v1alpha1.ActionApprove)
			}
		}
	}
	return events
}

func (m *machine) push(image string) { m.wanted.image = image; m.applyDeployment(image) }

func (m *machine) podStarts() { m.imageOfPod[string(m.startPod().UID)] = m.wanted.image }

func (m *machine) editGate() { m.applyGate(m.wanted.minPassRate, m.approval, m.shards) }

func (m *machine) perhapsDying(t *rapid.T, work func()) {
	m.failWrites = pick(t, "status writes fail", false, true)
	work()
	m.failWrites = false
}

func (m *machine) rounds(count int, outcome func() trace.Outcome) {
	for range count {
		m.reconcileGate()
		m.reconcileRuns()
		m.shardsCall(outcome)
	}
	m.reconcileRuns()
	m.reconcileGate()
}

func (m *machine) reconcileRuns() {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(m.runNames))) {
		m.reconcile(m.runs.Reconcile, name)
	}
}

func (m *machine) anyOutcome() trace.Outcome {
	return pick(m.t, "outcome", trace.Pass, trace.Pass, trace.Pass, trace.Pass, trace.Pass, trace.Pass, trace.Pass, trace.Fail, trace.TestError)
}

// shardsCall lets each run's shard deliver what it holds and take more.
func (m *machine) shardsCall(outcome func() trace.Outcome) {
	for _, run := range m.listRuns().Items {
		syncer, err := m.runs.Coordinators.Syncer(m.t.Context(), string(run.UID))
		if syncer == nil || err != nil {
			continue
		}
		request, results := &engine.SyncRequest{Worker: "shard/1", Sequence: int64(m.next())}, map[trialOf]trace.Outcome{}
		if held := m.held[string(run.UID)]; held != nil {
			request.Attempts = m.attempt(&run, held, outcome, results)
		}
		ended := syncer.(*engine.Coordinator).Progress().Decided
		m.held[string(run.UID)], err = syncer.Sync(m.t.Context(), request)
		m.must(err)
		for trial, outcome := range results {
			m.passed[trial] = m.passed[trial] || outcome == trace.Pass
			if outcome == trace.Fail && trial.scenario == "critical" && !ended {
				m.criticalInStore[trial.image] = true
			}
		}
	}
}

// attempt books each result under the image of the pod that was really called.
func (m *machine) attempt(run *v1alpha1.EvalRun, held *engine.SyncReply, outcome func() trace.Outcome, results map[trialOf]trace.Outcome) (attempts []engine.Attempt) {
	for _, assignment := range held.Assignments {
		var scenario v1alpha1.Scenario
		m.must(json.Unmarshal(assignment.Scenario, &scenario))
		for _, leased := range assignment.Trials {
			attempt := engine.Attempt{Index: leased.Index, TraceID: fmt.Sprintf("%032x", m.next()), Outcome: outcome(), Pod: pick(m.t, "endpoint", held.Endpoints...).Pod}
			if attempt.Outcome == trace.TestError {
				attempt.Cause = target.Unreadable
			}
			tested := revision{m.imageOfPod[attempt.Pod], string(run.Spec.Dataset.Version), *run.Spec.Policy.MinPassRate}
			attempts, results[trialOf{tested, scenario.ID, leased.Trial}] = append(attempts, attempt), attempt.Outcome
		}
	}
	return attempts
}

// decide is about the revision that is wanted, if the gate knows it.
func (m *machine) decide(action v1alpha1.Action) {
	m.reconcileGate()
	if shown := m.status().Revision; shown != "" {
		m.must(m.api.Create(m.t.Context(), &v1alpha1.ReleaseDecision{
			ObjectMeta: metav1.ObjectMeta{Namespace: support.Namespace, Name: fmt.Sprint("decision-", m.next())},
			Spec:       v1alpha1.ReleaseDecisionSpec{Gate: "support", Revision: shown, Action: action, User: "ana", Reason: "why not"},
		}))
		m.decisions[m.wanted] = append(m.decisions[m.wanted], action)
	}
}

func (m *machine) status() *v1alpha1.ReleaseGateStatus {
	var object v1alpha1.ReleaseGate
	m.get(&object)
	return &object.Status
}

func (m *machine) reconcileGate() {
	if !m.reconcile(m.gate.Reconcile, support.Name) || m.failWrites {
		return
	}
	status := m.status()
	if m.cachedRuns != nil && !m.statusIsCurrent() {
		return // a write from the old cache met a conflict, and the reconcile is due again
	}
	m.seen[fmt.Sprint(status.Verdict, " ", status.State().Reason)]++
	switch status.Verdict {
	case v1alpha1.VerdictPassed:
		m.mayBeOpen("the status")
	case v1alpha1.VerdictFailed:
		m.failedHere[m.wanted], m.failedInStore[m.wanted] = true, !m.storeWasLost
	default:
	}
	for _, image := range status.ClearedImages {
		if !m.opened[image.Name] {
			m.t.Fatalf("%s is cleared, and no revision of it ever was", image.Name)
		}
	}
}

func (m *machine) statusIsCurrent() bool {
	var object v1alpha1.ReleaseGate
	m.get(&object)
	facts, err := m.gate.Gates.Gather(m.t.Context(), m.gate, &object)
	m.must(err)
	next := gate.Decide(facts).Status
	return next.Revision == object.Status.Revision && next.Verdict == object.Status.Verdict
}

// askAsArgoDoes comes after every event, however far behind the status is.
func (m *machine) askAsArgoDoes() {
	var deployment appsv1.Deployment
	m.get(&deployment)
	heard, err := m.gate.Gates.Verdict(m.t.Context(), support.Namespace, support.Name, gate.SightDeployment(&deployment).Hash)
	if m.must(err); heard == v1alpha1.VerdictPassed {
		m.mayBeOpen("the route")
	}
}

// mayBeOpen is the property.
func (m *machine) mayBeOpen(who string) {
	count := func(scenario string) (passes float64) {
		for trial := range int32(trialsEach) {
			if m.passed[trialOf{m.wanted, scenario, trial}] {
				passes++
			}
		}
		return passes
	}
	decided := m.decisions[m.wanted]
	var why string
	switch approved := slices.Contains(decided, v1alpha1.ActionApprove) && m.approval != v1alpha1.ApprovalNever; {
	case slices.Contains(decided, v1alpha1.ActionOverride):
	case m.criticalInStore[m.wanted.image]:
		why = "its image failed the critical scenario"
	case count("critical") < trialsEach:
		why = "a critical trial of it never passed"
	case approved:
	case m.approval == v1alpha1.ApprovalAlways:
		why = "nobody approved it"
	case m.failedHere[m.wanted] || m.failedInStore[m.wanted]:
		why = "the gate has shown it as Failed"
	case count("critical")+count("plain") < m.wanted.minPassRate*2*trialsEach:
		why = "too few of its trials passed"
	}
	if why != "" {
		m.t.Fatalf("%s says Passed for %+v, but %s; passed: %v", who, m.wanted, why, slices.Collect(maps.Keys(m.passed)))
	}
	m.opened[m.wanted.image] = true
}

// aGoodCandidateStillPasses shows that no history leaves the gate stuck.
func (m *machine) aGoodCandidateStillPasses() {
	m.cachedRuns, m.approval = nil, v1alpha1.ApprovalNever
	m.editGate()
	m.push("agent:good")
	m.podStarts()
	for i := 0; i == 0 || m.status().Verdict != v1alpha1.VerdictPassed; i++ {
		if m.rounds(1, func() trace.Outcome { return trace.Pass }); i == 10 {
			m.t.Fatalf("the gate is stuck: %+v", m.status().State())
		}
	}
}
