package apiserver

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/operator"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/slots"
	"github.com/evalatch/evalatch/test/kube"
)

const (
	runWith  = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: support}, %s}}`
	gateWith = `{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support}, spec: {run: {dataset: {name: support}, %s}, %s}}`
	// No shard runs in these tests unless one is started, so nothing calls this.
	modelTarget = `target: {protocol: openai, model: {url: "http://model", name: m}}`
)

// restartWith runs the operator with other options until the test ends.
func restartWith(n *kube.Namespace, tune func(*operator.Options)) {
	whileAway(n, func() { running.tune = tune })
	n.T.Cleanup(func() { whileAway(n, func() { running.tune = nil }) })
}

func hasNoJob(n *kube.Namespace) {
	n.T.Helper()
	var jobs batchv1.JobList
	if n.Must(n.Client.List(n.T.Context(), &jobs)); len(jobs.Items) > 0 {
		n.T.Fatalf("there is a Job:\n%s", kube.Show(jobs.Items[0].Spec))
	}
}

func TestRunsTakeTurnsUnderTheCaps(t *testing.T) {
	busy, quiet := kube.NewNamespace(t, api), kube.NewNamespace(t, api)
	// What earlier tests left under way would take the slots.
	whileAway(busy, func() {
		for _, list := range []client.ObjectList{&v1alpha1.ReleaseGateList{}, &v1alpha1.EvalRunList{}} {
			busy.Must(api.List(t.Context(), list))
			busy.Must(meta.EachListItem(list, func(left runtime.Object) error { return api.Delete(t.Context(), left.(client.Object)) }))
		}
	})
	restartWith(busy, func(options *operator.Options) { options.Runs = slots.Caps{Total: 2, PerNamespace: 2} })
	waits := func(n *kube.Namespace, name, whose string) {
		t.Helper()
		n.RunSays(name, v1alpha1.ReasonWaitingForSlot, whose+" is at its cap of 2 runs", "until its deadline")
	}

	// These two are the oldest, and wait for something else than a slot.
	a := newAgent(busy)
	applySampleDataset(busy)
	applySampleDataset(quiet)
	busy.Apply(runWith, "a-regrade", "target: {regrade: {run: third}}")
	applyRun(busy, "a-stray", a.URL, "dataset: {name: none}")
	for _, name := range []string{"first", "second"} {
		applyRun(busy, name, a.URL, "dataset: {name: support}")
		busy.RunSays(name, v1alpha1.ReasonRunning)
	}
	applyRun(busy, "third", a.URL, "dataset: {name: support}")
	waits(busy, "third", "this namespace")
	applyRun(busy, "hasty", a.URL, "dataset: {name: support}, deadline: 4s")
	busy.Apply(gateWith, modelTarget, "")
	gated := busy.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonWaitingForSlot, "runs.maxPerNamespace").Status.Run
	applyRun(quiet, "late", a.URL, "dataset: {name: support}")
	waits(quiet, "late", "the operator")

	whileAway(busy, func() {})
	busy.RunEnds("hasty", v1alpha1.VerdictInconclusive, v1alpha1.ReasonDeadlineExceeded, "cap of 2 runs")
	hasNoJob(quiet)

	busy.Delete(kube.Get[v1alpha1.EvalRun](busy, "first"))
	quiet.RunSays("late", v1alpha1.ReasonRunning)
	annotate(busy, "second", v1alpha1.AnnotationCancel, "true")
	busy.RunSays(gated, v1alpha1.ReasonRunning)
	if third := kube.Get[v1alpha1.EvalRun](busy, "third"); third.Status.StartTime != nil {
		t.Fatalf("three runs are under way:\n%s", kube.Show(third.Status))
	}
	startShard(quiet, "late")
	for _, name := range []string{"third", "a-regrade"} {
		startShard(busy, name)
		busy.RunEnds(name, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	}
}

func TestADeadlineSaysHowMuchOfItWentByBeforeTheStart(t *testing.T) {
	n := inParallel(t)
	applyRun(n, "run", "http://agent", "dataset: {name: support}, deadline: 12s")
	applyRun(n, "timer", "http://agent", "dataset: {name: support}, deadline: 3s")
	n.RunEnds("timer", v1alpha1.VerdictInconclusive, v1alpha1.ReasonDeadlineExceeded)
	applySampleDataset(n, "  version: v1\n", "")
	// On a slow machine it may never start.
	status := n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonDeadlineExceeded).Status
	if says := strings.Contains(status.State().Message, "12s passed, of which it waited"); says != (status.StartTime != nil) {
		t.Errorf("the status is:\n%s", kube.Show(status))
	}
}

func TestAnOperatorForOneNamespaceServesNoOther(t *testing.T) {
	own, other := kube.NewNamespace(t, api), kube.NewNamespace(t, api)
	applyAccess(other)
	startRun(other, "")
	job := jobOf(other, "run")
	shard := shardClient(other, job, tokenOf(other, podOf(other, job), cluster.TokenAudience))
	restartWith(own, func(options *operator.Options) { options.Scope = cluster.Scope(own.Name) })

	other.Apply(gateWith, modelTarget, "")
	startRun(own, "")
	startShard(own, "run")
	own.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	if gate := kube.Get[v1alpha1.ReleaseGate](other, "support"); gate.Status.ObservedGeneration != -1 {
		t.Errorf("the other namespace's gate was reconciled:\n%s", kube.Show(gate.Status))
	}
	if _, err := archiveWith(other, accountToken(other, "evalatch-reader", server.UserAudience)).Labels(t.Context()); !errors.Is(err, server.ErrForbidden) {
		t.Errorf("its reader got %v", err)
	}
	if err := shard.Expect(t.Context(), strings.Repeat("a", 32)); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("its shard got %v", err)
	}
	question := fmt.Sprintf(`{"namespace": %q, "gate": "support", "hash": "abc"}`, other.Name)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+running.gates+server.ArgoPath, strings.NewReader(question))
	own.Must(err)
	response, err := http.DefaultClient.Do(request)
	own.Must(err)
	if own.Must(response.Body.Close()); response.StatusCode != http.StatusNotFound {
		t.Errorf("a question about its gate got %s", response.Status)
	}
}

func TestAShardsTokenOpensNothingOnceItsRunHasEnded(t *testing.T) {
	n := inParallel(t)
	startRun(n, "")
	job := jobOf(n, "run")
	shard := shardClient(n, job, tokenOf(n, podOf(n, job), cluster.TokenAudience))
	n.Must(shard.Expect(t.Context(), "0af7651916cd43dd8448eb211c80319c"))
	annotate(n, "run", v1alpha1.AnnotationCancel, "true")
	n.RunEnds("run", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
	isRefused(n, "the run has ended", func() error { return shard.Expect(t.Context(), "0af7651916cd43dd8448eb211c80319c") })
}

func TestASecretGoesOnlyToTheHostsThatItNames(t *testing.T) {
	n := inParallel(t)
	applySampleDataset(n)
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {evalatch.dev/usable: "true"}, annotations: {%s}}}`
	n.Apply(secret, "key", `evalatch.dev/hosts: "model.test:443, *.shop.test"`)
	n.Apply(secret, "none", `evalatch.dev/hosts: ""`)
	const token, agent = "token: {name: key, key: k}", `target: {url: "http://agent"}, `
	for i, test := range [][2]string{
		{`target: {url: "http://a.shop.test:8080", ` + token + "}", ""},
		{agent + `judge: {name: m, url: "https://model.test/v1", ` + token + "}", ""},
		{agent + `judge: {name: m, url: "http://model.test/v1", ` + token + "}", "and not to model.test"},
		{agent + `simulator: {name: m, url: "https://mine.test", headers: [{name: A, secret: {name: key, key: k}}]}`, "and not to mine.test"},
		{`target: {url: "https://mine.test", ` + token + `}, judge: {name: m, url: "https://model.test", ` + token + "}", "and not to mine.test"},
		{`target: {protocol: openai, model: {name: m, url: "https://model.test.mine.test"}, ` + token + "}", "and not to model.test.mine.test"},
		{"target: {port: 80, workload: {kind: Deployment, name: a}, " + token + "}", "to no container and no workload"},
		{"target: {port: 80, container: {image: a, envFrom: [{secretRef: {name: key}}]}}", "to no container and no workload"},
		{`target: {url: "http://agent", token: {name: none, key: k}}`, "is not a host"},
		{`target: {url: "https://mine.test", token: {name: key-a, key: b}}, judge: {name: m, url: "https://model.test", token: {name: key, key: a-b}}`, "would hold both"},
	} {
		name := fmt.Sprint("run-", i)
		if n.Apply(runWith, name, test[0]); test[1] == "" {
			jobOf(n, name)
		} else {
			n.RunSays(name, v1alpha1.ReasonShardCannotStart, test[1])
		}
	}
}

func TestThePodThatPinsATagGetsOnlyWhatHasOptedIn(t *testing.T) {
	n := inParallel(t)
	applySampleDataset(n)
	n.Apply(gateWith, `target: {port: 80, container: {image: "agent:1", serviceAccountName: deployer, imagePullSecrets: [{name: registry}]}}`, "")
	for _, needed := range [][2]string{{"ServiceAccount", "deployer"}, {"Secret", "registry"}} {
		n.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonPinningImage, needed[0]+" "+needed[1]+" does not exist")
		hasNoJob(n)
		n.Apply(`{apiVersion: v1, kind: %s, metadata: {name: %s, labels: {evalatch.dev/usable: "true"}}}`, needed[0], needed[1])
	}
	kube.Eventually(n, "there is a Job", func() (jobs batchv1.JobList, found bool) {
		n.Must(n.Client.List(t.Context(), &jobs))
		return jobs, len(jobs.Items) == 1
	})
}

func TestTheAgentIsNotGivenTheScenarios(t *testing.T) {
	n := inParallel(t)
	n.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: cases}, data: {a.yaml: "[{id: a, input: Hi, expect: {output: {equals: Hello}}}]"}}`)
	n.Apply(datasetWith, "sources: [{configMap: {name: cases}}]")
	n.Apply(runWith, "run", "target: {port: 80, container: {image: a, volumes: [{name: v, configMap: {name: cases}}]}}")
	n.RunSays("run", v1alpha1.ReasonShardCannotStart, "ConfigMap cases holds the expected answers")
	hasNoJob(n)
}

// as is the namespace for a user who has those ClusterRoles in it.
func as(n *kube.Namespace, user string, roles ...string) *kube.Namespace {
	for _, role := range roles {
		n.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s-%s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}, subjects: [{kind: User, name: %[1]s}]}`, user, role)
	}
	config := rest.CopyConfig(running.api)
	config.Impersonate.UserName = user
	caller, err := client.New(config, client.Options{Scheme: api.Scheme()})
	n.Must(err)
	return &kube.Namespace{T: n.T, Name: n.Name, Client: client.NewNamespacedClient(caller, n.Name)}
}

func TestARunOrAGateGivesItsAuthorNoMoreThanTheyHave(t *testing.T) {
	n := inParallel(t)
	enforce(n, "authors")
	editor := as(n, "eve", "evalatch-editor")
	readers := []*kube.Namespace{as(n, "ann", "evalatch-editor", "evalatch-reader"), as(n, "bot", "evalatch-editor", "evalatch-api-reader")}
	const judge, production = `, judge: {name: m, url: "http://judge"}`, "production: {evaluators: [{name: kind, expect: {rubrics: [{name: kind, passIf: It is kind.}]}}]}"
	watched := fmt.Sprintf(gateWith, modelTarget+judge, production)

	for _, target := range []string{`port: 80, container: {image: mine}, candidate: {digest: "` + someDigest + `"}`, "regrade: {gate: support}"} {
		for _, author := range slices.Concat(readers, []*kube.Namespace{editor}) {
			isRefused(n, "only a ReleaseGate sets", creating(author, fmt.Sprintf(runWith, "run", "target: {"+target+"}")))
		}
	}
	for _, manifest := range []string{fmt.Sprintf(runWith, "run", "target: {regrade: {run: nightly}}"), watched} {
		isRefused(n, "ask for the role evalatch-reader", creating(editor, manifest))
		for _, reader := range readers {
			isAdmitted(n, creating(reader, manifest))
		}
	}
	for _, manifest := range []string{
		fmt.Sprintf(runWith, "run", modelTarget+judge), fmt.Sprintf(gateWith, modelTarget+judge, ""), fmt.Sprintf(gateWith, modelTarget, production),
	} {
		isAdmitted(n, creating(editor, manifest))
	}

	applySampleDataset(n)
	n.Apply(watched)
	isAdmitted(n, patching(editor, watched, `{"spec": {"run": {"trials": 5}}}`))
	isRefused(n, "ask for the role evalatch-reader", patching(editor, watched, `{"spec": {"run": {"judge": {"url": "http://mine"}}}}`))
	// The operator is not in its own way, and nobody else writes a verdict.
	run := kube.Get[v1alpha1.EvalRun](n, n.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonEvaluating).Status.Run)
	isRefused(n, "cannot patch resource", func() error {
		return editor.Client.Status().Patch(t.Context(), run, client.RawPatch("application/merge-patch+json", []byte(`{"status": {"verdict": "Passed"}}`)))
	})
}
