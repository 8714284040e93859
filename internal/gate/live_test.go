package gate_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

// build names the candidate, its image and its revision alike.
func build(name string) fact {
	return func(f *gate.Facts) {
		digest := v1alpha1.Digest(name)
		f.Revision, f.Candidate.Digest, f.Candidate.Build = digest, digest, digest
		f.Candidate.Images = map[string]v1alpha1.Image{gate.SidecarName: {Name: "agent:" + name, Digest: "sha256:" + name}}
	}
}

func live(f *gate.Facts) { f.CandidateIsLive = true }

// serving makes the gate judge a container, beside a workload that runs an image.
func serving(image string) fact {
	return func(f *gate.Facts) {
		f.Gate.Spec.Run.Target.Container = &v1alpha1.Container{Image: "agent"}
		f.Serving = &corev1.PodSpec{Containers: []corev1.Container{{Image: "proxy:1"}, {Image: image}}}
	}
}

// story decides one set of facts after the other.
func story(steps ...[]fact) (plan gate.Plan) {
	for _, step := range steps {
		plan = gate.Decide(facts(append([]fact{after(plan, 0)}, step...)...))
	}
	return plan
}

func TestBypasses(t *testing.T) {
	first, firstImage := []fact{build("a"), run(passed), live}, []fact{build("a"), run(passed), serving("agent:a")}
	newDataset := func(f *gate.Facts) { f.Revision = "a2" }
	for name, test := range map[string]struct {
		plan     gate.Plan
		bypasses int32
		warning  bool
	}{
		"what was live before the gate":            {plan: story([]fact{build("a"), live})},
		"unless it fails":                          {story([]fact{build("a"), live}, []fact{build("a"), run(failed), live}), 1, true},
		"a release that passed":                    {plan: story(first, []fact{build("b"), run(passed)}, []fact{build("b"), run(passed), live})},
		"a failed canary":                          {plan: story(first, []fact{build("b"), run(failed)})},
		"an override":                              {plan: story(first, []fact{build("b"), run(failed), decided(v1alpha1.ActionOverride, "b", 1), live})},
		"a new dataset that it fails":              {plan: story(first, []fact{build("a"), newDataset, run(failed), live})},
		"a promotion during the run":               {story(first, []fact{build("b"), live}, []fact{build("b"), run(failed), live}), 1, true},
		"a build that passed once and then failed": {story(first, []fact{build("b"), run(passed)}, []fact{build("b"), newDataset, run(failed), live}), 1, true},
		"which then passes":                        {story(first, []fact{build("b"), live}, []fact{build("b"), run(passed), live}), 1, false},
		"or is rolled back":                        {story(first, []fact{build("b"), live}, first), 1, false},
		"a container's old image serving":          {plan: story(firstImage, []fact{build("b"), run(failed), serving("agent:a")})},
		"its cleared digest serving":               {plan: story(firstImage, []fact{build("b"), run(passed), serving("mirror/agent@sha256:b")})},
		"its failed image serving":                 {story(firstImage, []fact{build("b"), run(failed), serving("agent:b")}), 1, true},
	} {
		status := &test.plan.Status
		if warning := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionBypassed); status.Bypasses != test.bypasses || warning != test.warning {
			t.Errorf("%s: %d bypasses, and the warning is %t", name, status.Bypasses, warning)
		}
	}
}

func TestAnImageIsClearedUntilItsBuildFails(t *testing.T) {
	newDataset := func(f *gate.Facts) { f.Revision = "b2" }
	plan := story([]fact{build("a"), run(passed)}, []fact{build("b"), run(passed)}, []fact{build("b"), newDataset, run(failed)},
		[]fact{build("c"), run(passed), approval(v1alpha1.ApprovalAlways)})
	if diff := cmp.Diff([]v1alpha1.Image{{Name: "agent:a", Digest: "sha256:a"}}, plan.Status.ClearedImages); diff != "" {
		t.Error(diff)
	}
}

func TestAWithdrawnOverrideClearsNoImage(t *testing.T) {
	overridden := []fact{build("a"), decided(v1alpha1.ActionOverride, "a", 1)}
	if len(story(overridden).Status.ClearedImages) != 1 || story(overridden, []fact{build("a")}, []fact{build("b")}).Status.ClearedImages != nil {
		t.Error("the image should be cleared only while the override stands")
	}
}

func TestAGateThatIsMadeAgainKnowsWhatIsLive(t *testing.T) {
	named := func(f *gate.Facts) { f.Run.Name = "first" }
	history := story([]fact{build("a"), run(passed), named, live}).Status.History
	again := gate.Decide(facts(build("b"), func(f *gate.Facts) { f.History, f.Released = history, "first" })).Status
	if again.Live == nil || again.Live.Build != "a" {
		t.Errorf("live is %+v", again.Live)
	}
}

func TestFlaggersPrimaryIsACopyOnlyWithTheSameConfiguration(t *testing.T) {
	deployment := func(suffix, annotations string, prompt v1alpha1.Digest) *gate.Sighting {
		s := gate.SightDeployment(decode[appsv1.Deployment](t, `spec: {template: {metadata: {labels: {app: support`+suffix+`}, annotations: {`+annotations+`}},
 spec: {containers: [{name: agent, envFrom: [{configMapRef: {name: prompt`+suffix+`}}]}]}}}`))
		s.Config = gate.Config{{ConfigContent: gate.ConfigContent{Digest: prompt}}}
		return s
	}
	primary := deployment("-primary", "flagger-id: x", "kind")
	primary.Pods = []gate.Pod{readyPod("first", "sha256:aa")}
	same, moved := primary.Candidate(nil, nil), &v1alpha1.Candidate{Images: map[string]v1alpha1.Image{"agent": {Digest: "sha256:bb"}}}
	if !deployment("", "kustomize.toolkit.fluxcd.io/name: shop", "kind").PromotedTo(primary, same) {
		t.Error("Flux's annotations, which Flagger does not copy, should be overlooked")
	}
	if !deployment("", "", "kind").PromotedTo(primary, same) || deployment("", "", "kind").PromotedTo(primary, moved) ||
		deployment("", "", "rude").PromotedTo(primary, same) || deployment("", "a: b", "kind").PromotedTo(primary, same) {
		t.Error("only Flagger's own changes should be overlooked")
	}
}
