//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/verdict"
	"github.com/evalatch/evalatch/test/kube"
)

const fleetGates, fleetNamespaces, releasesOfEach, fleetScenarios = 1000, 50, 5, 25

// member is a gate of the fleet. Every other one guards a Rollout, and the rest a Deployment under a Canary.
type member struct {
	namespace, name, hash string
	workload              v1alpha1.WorkloadKind
	verdict               v1alpha1.Verdict
}

func (m member) tool() string {
	if m.workload == v1alpha1.WorkloadRollout {
		return "Argo"
	}
	return "Flagger"
}

// isBad is true of one release in five, which fails all its scenarios.
func isBad(number, release int) bool { return (number+release)%releasesOfEach == 0 }

func listFleet(n *kube.Namespace) (members []member) {
	var gates v1alpha1.ReleaseGateList
	n.Must(api.List(n.T.Context(), &gates))
	verdicts := map[v1alpha1.Verdict]int{}
	for _, g := range gates.Items {
		if len(g.Status.History) != releasesOfEach {
			n.T.Fatalf("a gate should have a decision on each release:\n%s", kube.Show(g.Status))
		}
		verdicts[g.Status.Verdict]++
		members = append(members, member{g.Namespace, g.Name, g.Status.Candidate.Hash, g.Spec.Workload.Kind, g.Status.Verdict})
	}
	if bad := fleetGates / releasesOfEach; verdicts[v1alpha1.VerdictFailed] != bad || verdicts[v1alpha1.VerdictPassed] != fleetGates-bad {
		n.T.Fatalf("one gate in five should be Failed and the others Passed: %v", verdicts)
	}
	return members
}

// team is a namespace of the fleet, with its dataset.
type team struct {
	name    string
	records *store.Store
	id      v1alpha1.DatasetIdentity
	content *dataset.Content
}

// fillFleet has the real coordinator and the real rules of a gate write the rows and the statuses. Only the attempts are made up.
func fillFleet(n *kube.Namespace, path string) {
	records, err := store.Open(n.T.Context(), path)
	n.Must(err)
	defer func() { n.Must(records.Close()) }()
	group, ctx := errgroup.WithContext(n.T.Context())
	group.SetLimit(8)
	for i := range fleetNamespaces {
		group.Go(func() error {
			t := &team{name: fmt.Sprint("team-", i), records: records}
			err := t.freeze(ctx)
			for number := 0; err == nil && number < fleetGates/fleetNamespaces; number++ {
				err = t.addGate(ctx, number)
			}
			return err
		})
	}
	n.Must(group.Wait())
}

// create fills the object in from YAML, and then from the API server's reply.
func (t *team) create(ctx context.Context, object client.Object, manifest string, args ...any) error {
	if err := yaml.Unmarshal(fmt.Appendf(nil, manifest, args...), object); err != nil {
		return err
	}
	object.SetNamespace(t.name)
	return api.Create(ctx, object)
}

func (t *team) freeze(ctx context.Context) (err error) {
	object := &v1alpha1.EvalDataset{}
	spec := refundsSpec(fleetScenarios, func(order int) v1alpha1.Risk {
		return [...]v1alpha1.Risk{v1alpha1.RiskHigh, v1alpha1.RiskMedium, v1alpha1.RiskMedium, v1alpha1.RiskMedium, v1alpha1.RiskLow}[order%5]
	})
	if err := errors.Join(t.create(ctx, &corev1.Namespace{}, "metadata: {name: %s}", t.name), t.create(ctx, object, "{metadata: {name: cases}, spec: %s}", spec)); err != nil {
		return err
	}
	if t.content, err = dataset.FromSpec(&object.Spec, nil, trial.NewCompiler()); err != nil {
		return err
	}
	t.id = v1alpha1.DatasetIdentity{Name: "cases", Version: "v1", Digest: t.content.Digest}
	return t.records.Freeze(ctx, t.name, t.id, t.content)
}

func imageOf(name string, release int) string {
	return fmt.Sprintf("registry.example/agents/%s@sha256:%x", name, sha256.Sum256(fmt.Append(nil, name, release)))
}

// addWorkload plays the controllers and the kubelet for the last release.
func (t *team) addWorkload(ctx context.Context, name string, kind v1alpha1.WorkloadKind) (*appsv1.ReplicaSet, error) {
	const hash = "5775bb6666"
	owner, labels := &unstructured.Unstructured{}, "app: "+name
	if kind == v1alpha1.WorkloadRollout {
		labels += ", " + gate.HashLabel + ": " + hash
	}
	spec := fmt.Sprintf(`{selector: {matchLabels: {%[1]s}}, template: {metadata: {labels: {%[1]s}}, spec: {containers: [{name: agent, image: %[2]q,
  ports: [{containerPort: 8080}], env: [{name: MODEL, value: m-2026-12}, {name: KEY, valueFrom: {secretKeyRef: {name: model, key: key}}}],
  readinessProbe: {httpGet: {path: /, port: 8080}}, resources: {requests: {cpu: 100m, memory: 256Mi}}}]}}}`, labels, imageOf(name, releasesOfEach-1))
	var err error
	if kind == v1alpha1.WorkloadRollout {
		err = t.create(ctx, owner, `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: %s}, spec: %s, status: {currentPodHash: %s, stableRS: %[3]s}}`, name, spec, hash)
	} else {
		err = errors.Join(t.create(ctx, owner, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: %s}`, name, spec),
			t.create(ctx, &unstructured.Unstructured{}, `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: %s}, spec: {targetRef: {kind: Deployment, name: %[1]s}}}`, name))
	}
	replicaSet := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}}}
	if err := errors.Join(err, t.create(ctx, replicaSet, `{metadata: {name: %s-%s, labels: {%s}}, spec: %s}`, name, hash, labels, spec)); err != nil {
		return nil, err
	}
	template := replicaSet.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	if err := t.create(ctx, pod, "metadata: {generateName: %s-}", replicaSet.Name); err != nil {
		return nil, err
	}
	image := pod.Spec.Containers[0].Image
	pod.Status.Phase, pod.Status.PodIP, pod.Status.Conditions = corev1.PodRunning, "127.0.0.1", []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "agent", Image: image, ImageID: image, Ready: true}}
	return replicaSet, api.Status().Update(ctx, pod)
}

func (t *team) addGate(ctx context.Context, number int) error {
	name, kind := fmt.Sprint("agent-", number), [...]v1alpha1.WorkloadKind{v1alpha1.WorkloadRollout, v1alpha1.WorkloadDeployment}[number%2]
	object := &v1alpha1.ReleaseGate{}
	replicaSet, err := t.addWorkload(ctx, name, kind)
	if err := errors.Join(err, t.create(ctx, object, `{metadata: {name: %s}, spec: {workload: {kind: %s, name: %[1]s},
  run: {dataset: {name: cases, version: v1}, target: {port: 8080, path: /eval}, concurrency: 100, stopEarly: false}}}`, name, kind)); err != nil {
		return err
	}
	frozen, err := t.records.FirstFrozen(ctx, t.name, t.id)
	if err != nil {
		return err
	}
	gates := cluster.NewGates(api, api, api.Scheme(), t.records, cluster.NewDatasets(api, t.records, nil, nil), nil)
	for release := range releasesOfEach {
		replicaSet.Spec.Template.Spec.Containers[0].Image = imageOf(name, release)
		facts := &gate.Facts{
			Gate: object, Now: time.Now(), History: object.Status.History, Dataset: &t.id, DatasetTime: frozen,
			Candidate: gate.SightReplicaSet(replicaSet).Candidate(nil, nil), CandidateIsLive: !isBad(number, release),
		}
		facts.Revision = gate.Revision(facts.RunSpec(), t.id.Digest)
		if facts.Run, err = t.addRun(ctx, facts, isBad(number, release)); err != nil {
			return err
		}
		plan := gate.Decide(facts)
		if err := gates.Keep(ctx, facts, &plan); err != nil {
			return err
		}
		object.Status = plan.Status
	}
	return api.Status().Update(ctx, object)
}

func (t *team) addRun(ctx context.Context, facts *gate.Facts, bad bool) (*v1alpha1.EvalRun, error) {
	object := &v1alpha1.EvalRun{ObjectMeta: metav1.ObjectMeta{OwnerReferences: cluster.ControlledBy(facts.Gate, v1alpha1.KindReleaseGate)}, Spec: *facts.RunSpec()}
	if err := t.create(ctx, object, "metadata: {name: %s}", gate.RunName(facts.Gate.Name, facts.Revision)); err != nil {
		return nil, err
	}
	run := engine.NewRun(string(object.UID), t.name, object.Name, &object.Spec, t.id)
	run.Revision, run.Harness.Resources = facts.Revision, cluster.ShardResources(nil)
	if live := facts.Gate.Status.Live; live != nil {
		baseline, err := t.records.Baseline(ctx, t.name, live.Run)
		if err != nil {
			return nil, err
		}
		run.Baselines = []engine.NamedBaseline{{Name: live.Run, Baseline: baseline, Optional: true}}
	}
	if err := t.records.CreateRun(ctx, run, t.content); err != nil {
		return nil, err
	}
	coordinator, err := engine.Open(ctx, engine.Config{Run: run, Content: t.content, Journal: t.records, Endpoints: engine.FixedURL("http://agent")})
	request := &engine.SyncRequest{Worker: "shard"}
	for reply := new(engine.SyncReply); err == nil && !reply.Stop; reply, err = coordinator.Sync(ctx, request) {
		request.Sequence, request.Attempts = request.Sequence+1, nil
		for _, assignment := range reply.Assignments {
			for _, leased := range assignment.Trials {
				// A good release still fails a trial of three scenarios, none of them high risk.
				request.Attempts = append(request.Attempts, madeUp(run.UID, leased.Index, bad || leased.Index%30 == 4))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	status, err := coordinator.Status(ctx)
	if err != nil {
		return nil, err
	}
	status.SetState(object.Generation, verdict.State(status))
	object.Status = *status
	return object, api.Status().Update(ctx, object)
}

func madeUp(runUID string, index engine.TrialIndex, fails bool) engine.Attempt {
	attempt := engine.Attempt{
		Index: index, TraceID: fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, runUID, index))), Outcome: trace.Pass,
		StartedMicros: time.Now().UnixMicro(), DurationMicros: 900_000 + 1000*int64(index), CostUSD: new(0.004),
	}
	if fails {
		const reason = `no call of tool "refund" has the order that was asked for; the nearest, event 5, has another`
		attempt.Outcome, attempt.Message = trace.Fail, "required[1]: "+reason+` | output.contains[0]: the output does not name the order`
		attempt.Scores, _ = json.Marshal([]trace.Score{{Check: "required", Outcome: trace.Fail, Reason: reason}})
	}
	return attempt
}
