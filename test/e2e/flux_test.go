//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// TestFlux commits to the recipe in config/flux, with the real kustomize-controller.
func TestFlux(t *testing.T) {
	connect(t)
	installChart(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installFlux(t)
	passed, first := bootstrapFlux(newNamespace(t))
	together(t, "commits", map[string]scenario{
		"a bad image is held and a good commit ships": fluxHoldsBadImage,
		"a second commit during the first one's run":  fluxSecondCommit,
		"a commit that changes only the prompt":       fluxPromptOnly,
		"a commit that changes only the Deployment":   fluxDeploymentOnly,
	})
	passed.ships(first)
	fluxOperatorAway(passed)
}

func (r *fluxRepository) deployed() corev1.Container {
	return kube.Get[appsv1.Deployment](r.Namespace, "support").Spec.Template.Spec.Containers[0]
}

// fails requires that a revision is held for what the agent did, and not for want of a verdict.
func (r *fluxRepository) fails(revision string) *v1alpha1.ReleaseGate {
	r.T.Helper()
	r.holds(revision, "HealthCheckFailed", "ReleaseGate/"+r.Name+"/support status: 'Failed'")
	return r.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure, `tool "refund"`)
}

// awaitClearedLive also requires that nothing before it was taken for a bypass.
func (r *fluxRepository) awaitClearedLive() {
	r.T.Helper()
	gate := kube.Await(r.Namespace, "support", "sees its candidate live", func(gate *v1alpha1.ReleaseGate) bool {
		live := gate.Status.Live
		return live != nil && live.Cleared && live.Run == gate.Status.Run
	})
	if gate.Status.Bypasses > 0 {
		r.T.Errorf("every release went through the gate:\n%s", kube.Show(gate.Status))
	}
}

func fluxHoldsBadImage(n *kube.Namespace) {
	r := releasedByFlux(n)
	r.edit("release/kustomization.yaml", "newTag: dev", "newTag: bad")
	r.fails(r.commit())
	if image := r.deployed().Image; image != "evalatch-demo-agent:dev" {
		n.T.Fatalf("the app has the image %s", image)
	}

	r.edit("release/kustomization.yaml", "newTag: bad", "newTag: dev")
	r.edit("release/deployment.yaml", `"-listen=:8080"`, `"-listen=:8080", "-delay=1ms"`)
	r.ships(r.commit())
	r.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if args, runs := r.deployed().Args, n.Runs(); len(args) != 2 || len(runs) != 3 {
		n.T.Errorf("the third commit should be live after a run of its own; there are %d runs, and the arguments are %q", len(runs), args)
	}
	r.awaitClearedLive()

	kubectl(n.T, n.Name, "set", "image", "deployment/support", "agent=evalatch-demo-agent:bad")
	awaitBypass(n)
}

func fluxSecondCommit(n *kube.Namespace) {
	r := releasedByFlux(n)
	r.edit("release/deployment.yaml", `"-listen=:8080"`, `"-listen=:8080", "-delay=6s"`)
	slow := r.commit()
	run := r.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating).Status.Run

	r.edit("release/deployment.yaml", `, "-delay=6s"`, "")
	r.edit("release/kustomization.yaml", "newTag: dev", "newTag: bad")
	broken := r.commit()
	if verdict := kube.Get[v1alpha1.EvalRun](n, run).Status.Verdict; verdict != "" {
		n.T.Fatalf("the first run was %s before the second commit arrived", verdict)
	}

	r.fails(broken)
	n.RunEnds(run, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if gate := r.status(fluxGate); gate.Applied != slow {
		n.T.Errorf("the first commit should have made the gate's Kustomization Ready:\n%s", kube.Show(gate))
	}
}

func fluxPromptOnly(n *kube.Namespace) {
	r := releasedByFlux(n)
	prompt := func() string { return r.deployed().EnvFrom[0].ConfigMapRef.Name }
	first := prompt()
	r.edit("release/prompt.env", "\nPROMPT=", "\nVARIANT="+bad+"\nPROMPT=")
	gate := r.fails(r.commit())
	if judged := gate.Status.Candidate.ConfigMaps; len(judged) != 1 || judged[0] == first || prompt() != first {
		n.T.Fatalf("the gate should have judged a new prompt, and the app kept %s; they have %v and %s", first, judged, prompt())
	}

	// The old prompt has left Git, and its pods still need it. Replacing one would not tell, since the kubelet has it cached.
	kubectl(n.T, n.Name, "get", "configmap", first)

	r.edit("release/prompt.env", "\nVARIANT="+bad, "\nVARIANT=good")
	r.ships(r.commit())
	gate = r.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if judged := gate.Status.Candidate.ConfigMaps; len(judged) != 1 || judged[0] == first || judged[0] != prompt() {
		n.T.Errorf("the app should have the new prompt that was judged, %v, and has %s", judged, prompt())
	}
	owner := kube.Get[corev1.ConfigMap](n, prompt()).Labels["kustomize.toolkit.fluxcd.io/name"]
	if owner != fluxGate {
		n.T.Errorf("the prompt belongs to the Kustomization %q", owner)
	}
	r.awaitClearedLive()
}

func fluxDeploymentOnly(n *kube.Namespace) {
	r := releasedByFlux(n)
	const variable = "        - {name: VARIANT, value: " + bad + "}\n"
	r.edit("release/deployment.yaml", "        env:\n", "        env:\n"+variable)
	gate := r.fails(r.commit())
	if tested, live := kube.Show(gate.Spec.Run.Target.Container.Env), kube.Show(r.deployed().Env); !strings.Contains(tested, "mock-tools") ||
		strings.Contains(live, "mock-tools") {
		n.T.Errorf("only the agent under test should have the mock tools; it has\n%sand the app has\n%s", tested, live)
	}

	// A field that the gate cannot reproduce must not be dropped in silence.
	r.edit("release/deployment.yaml", variable, "")
	r.edit("release/deployment.yaml", "        env:\n", "        stdin: true\n        env:\n")
	r.holds(r.commit(), "ReconciliationFailed", "stdin")
}

// fluxOperatorAway leaves Flux with two gates that it could take for healthy: one still Ready from the last commit, and one never seen.
func fluxOperatorAway(passed *fluxRepository) {
	t := passed.T
	stopOperator(t)
	passed.edit("release/kustomization.yaml", "newTag: dev", "newTag: bad")
	broken := passed.commit()
	unseen, first := bootstrapFlux(newNamespace(t))

	commits := map[*fluxRepository]string{passed: broken, unseen: first}
	for r, revision := range commits {
		kube.Await(r.Namespace, "support", "is ahead of its status", func(gate *v1alpha1.ReleaseGate) bool {
			return gate.Status.ObservedGeneration != gate.Generation
		})
		// Flux checks health every five seconds.
		kube.Throughout(r.Namespace, 6*time.Second, "Flux waits for the gate", func() (kustomizationStatus, bool) {
			gate := r.status(fluxGate)
			return gate, gate.Attempted == revision && gate.Applied != revision && r.status(fluxApp).Attempted != revision
		})
	}

	startOperator(t)
	passed.fails(broken)
	unseen.ships(first)
}

func awaitBypass(n *kube.Namespace) {
	n.T.Helper()
	kube.Await(n, "support", "reports a bypass", func(gate *v1alpha1.ReleaseGate) bool {
		return meta.IsStatusConditionTrue(gate.Status.Conditions, v1alpha1.ConditionBypassed)
	})
}
