//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// installFlagger applies Flagger's own manifests, which are for the default namespace. Their probes need wget, which the image lacks.
func installFlagger(t *testing.T) {
	manifests := filepath.Join(os.Getenv("FLAGGER_SOURCE"), "artifacts", "flagger")
	kubectl(t, "default", "apply", "--server-side", "-f", manifests+"/crd.yaml", "-f", manifests+"/account.yaml")
	kubectl(t, "default", "wait", "crd", "--all", "--for=condition=Established")
	manifest := command(t, "", "kubectl", "patch", "--local", "-o", "yaml", "-f", manifests+"/deployment.yaml", "-p",
		`{"spec": {"template": {"spec": {"containers": [{"name": "flagger", "image": "flagger:dev", "livenessProbe": null, "readinessProbe": null,
			"command": ["/flagger", "-mesh-provider=kubernetes", "-metrics-server=http://127.0.0.1:9090", "-control-loop-interval=1s"]}]}}}}`)
	command(t, manifest, "kubectl", "apply", "-f", "-")
	kubectl(t, "default", "rollout", "status", "deployment/flagger", "--timeout=2m")
}

// flaggerCanary is a recipe of config/flagger in the test's namespace.
type flaggerCanary struct{ *kube.Namespace }

type canaryStatus struct {
	Phase        string `json:"phase"`
	Weight       int    `json:"canaryWeight"`
	Iterations   int    `json:"iterations"`
	FailedChecks int    `json:"failedChecks"`
}

// startCanary returns once Flagger has copied the first revision to the primary and scaled the target to zero.
func startCanary(n *kube.Namespace, recipe string) flaggerCanary {
	c := flaggerCanary{n}
	n.T.Cleanup(func() {
		if n.T.Failed() {
			show(n.T, "kubectl", "-n", n.Name, "events", "--for=canary/support")
		}
	})
	manifests := command(n.T, "", "kubectl", "kustomize", "config/flagger/"+recipe)
	n.Apply(sample(n.T, "dataset") + "---\n" + strings.ReplaceAll(manifests, "evalatch-system", chartNamespace))
	c.await("is initialized", func(s canaryStatus) bool { return s.Phase == "Initialized" })
	awaitVariant(n, "good")
	return c
}

func (c flaggerCanary) status() (status canaryStatus) {
	readStatus(c.Namespace, "flagger.app/v1beta1", "Canary", "support", &status)
	return status
}

func (c flaggerCanary) await(what string, condition func(canaryStatus) bool) canaryStatus {
	c.T.Helper()
	return kube.Eventually(c.Namespace, "the Canary "+what, func() (canaryStatus, bool) {
		status := c.status()
		return status, condition(status)
	})
}

func (c flaggerCanary) patch(object string, operations ...string) {
	c.T.Helper()
	kubectl(c.T, c.Name, "patch", object, "--type=json", "-p", "["+strings.Join(operations, ",")+"]")
}

func (c flaggerCanary) setRun(fields string) {
	kubectl(c.T, c.Name, "patch", "releasegate/support", "--type=merge", "-p", `{"spec": {"run": `+fields+`}}`)
}

// push patches the target and waits until Flagger is releasing it.
func (c flaggerCanary) push(operations ...string) {
	c.T.Helper()
	c.patch("deployment/support", operations...)
	c.awaitRelease()
}

func (c flaggerCanary) awaitRelease() {
	c.T.Helper()
	c.await("is progressing", func(s canaryStatus) bool { return s.Phase == "Progressing" })
}

func (c flaggerCanary) primary() corev1.Container {
	return kube.Get[appsv1.Deployment](c.Namespace, "support-primary").Spec.Template.Spec.Containers[0]
}

// events counts how often Flagger has said something about the Canary.
func (c flaggerCanary) events(part string) (count int) {
	log := kubectl(c.T, "default", "logs", "deployment/flagger")
	for line := range strings.Lines(log) {
		if strings.Contains(line, `"support.`+c.Name+`"`) && strings.Contains(line, part) {
			count++
		}
	}
	return count
}

func (c flaggerCanary) ends() canaryStatus {
	c.T.Helper()
	return c.await("ends", func(s canaryStatus) bool { return s.Phase == "Succeeded" || s.Phase == "Failed" })
}

// isPromoted requires that the primary has the target's arguments, and that the gate knows it as cleared.
func (c flaggerCanary) isPromoted() *v1alpha1.ReleaseGate {
	c.T.Helper()
	status := c.ends()
	target := kube.Get[appsv1.Deployment](c.Namespace, "support").Spec.Template.Spec.Containers[0]
	if primary := c.primary(); status.Phase != "Succeeded" || !slices.Equal(primary.Args, target.Args) {
		c.T.Fatalf("%q should have been promoted; the primary has %q, and the Canary is %+v", target.Args, primary.Args, status)
	}
	return kube.Await(c.Namespace, "support", "sees a cleared build live", func(gate *v1alpha1.ReleaseGate) bool {
		return gate.Status.Live != nil && gate.Status.Live.Cleared && gate.Status.Live.Build == gate.Status.History[0].Build
	})
}

// isRolledBack requires that the gate's verdict was the cause, and that no user reached the candidate meanwhile.
func (c flaggerCanary) isRolledBack() {
	c.T.Helper()
	primary := kube.Get[appsv1.Deployment](c.Namespace, "support-primary").Generation
	c.await("is rolled back", func(s canaryStatus) bool {
		if answer := (rollout(c)).serving(); answer == bad || s.Weight > 0 || s.Phase == "Succeeded" {
			c.T.Fatalf("a bad revision was let through: users got %q, and the Canary is %+v", answer, s)
		}
		return s.Phase == "Failed"
	})
	if c.events("Rollback check evaluation-failed passed") != 1 {
		c.T.Error("the rollback webhook should have ended the release")
	}
	if kube.Get[appsv1.Deployment](c.Namespace, "support-primary").Generation != primary {
		c.T.Error("the primary was changed")
	}
	awaitVariant(c.Namespace, "good")
	history := kube.Get[v1alpha1.ReleaseGate](c.Namespace, "support").Status.History
	if len(history) == 0 || history[0].Verdict != v1alpha1.VerdictFailed || history[0].Reason != v1alpha1.ReasonCriticalFailure {
		c.T.Errorf("the last decision should be a critical failure:\n%s", kube.Show(history))
	}
}

// isHeld waits until Flagger has twice been refused the promotion, and requires that it still waits.
func (c flaggerCanary) isHeld() {
	c.T.Helper()
	c.await("waits for promotion", func(s canaryStatus) bool { return s.Phase != "Progressing" })
	// Each further refusal sets the iterations back by one.
	status := c.await("is refused again", func(s canaryStatus) bool { return s.Phase != "WaitingPromotion" || s.Iterations == 1 })
	if args := c.primary().Args; status.Phase != "WaitingPromotion" || len(args) != 1 {
		c.T.Fatalf("the release should be held; the primary has %q, and the Canary is %+v", args, status)
	}
}

func (c flaggerCanary) decide(revision v1alpha1.Digest, action v1alpha1.Action) (user string) {
	user = kubectl(c.T, c.Name, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	c.Apply(`{"apiVersion": "evalatch.dev/v1alpha1", "kind": "ReleaseDecision", "metadata": {"name": "decision"},
		"spec": {"gate": "support", "revision": %q, "action": %q, "user": %q, "reason": "Read the transcripts."}}`, revision, action, user)
	return user
}

// callOperatorIn points the webhooks at the Service evalatch of a namespace.
func (c flaggerCanary) callOperatorIn(namespace string) {
	var operations []string
	for i, route := range []string{"started", "passed", "passed", "failed"} {
		operations = append(operations, fmt.Sprintf(
			`{"op": "replace", "path": "/spec/analysis/webhooks/%d/url", "value": "http://evalatch.%s.svc:8080/flagger/v1/%s"}`, i, namespace, route))
	}
	c.patch("canary/support", operations...)
}
