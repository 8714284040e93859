package controllers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/slots"
	"github.com/evalatch/evalatch/internal/store"
)

var (
	support     = client.ObjectKey{Namespace: "shop", Name: "support"}
	errLostCall = errors.New("the API server did not answer")
)

// world is the real reconcilers, coordinators and store around an API server in memory, so that a test picks the order of everything.
type world struct {
	t   *rapid.T
	api client.WithWatch
	dir string
	// serial numbers UIDs, names and stores.
	serial int
	// failWrites makes status writes fail, as if the operator died between the store and the status.
	failWrites bool
	// cachedRuns, unless nil, is what a cache that lags shows the gate's reconciler.
	cachedRuns *v1alpha1.EvalRunList

	authority *cluster.Authority
	store     *store.Store
	gate      *ReleaseGateReconciler
	runs      *EvalRunReconciler
	// runNames are those that ever existed, since a deleted run is reconciled too.
	runNames []string
}

func newWorld(t *rapid.T, scheme *runtime.Scheme, dir string) *world {
	w := &world{t: t, dir: dir}
	builder := fake.NewClientBuilder().WithScheme(scheme)
	w.must(new(cluster.Slots).Index(t.Context(), indexer{builder}))
	w.api = builder.
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithStatusSubresource(&v1alpha1.EvalRun{}, &v1alpha1.ReleaseGate{}, &v1alpha1.ReleaseDecision{}).
		WithIndex(&v1alpha1.EvalRun{}, unfinishedRunsIndex, ownerOfUnfinished).
		WithInterceptorFuncs(interceptor.Funcs{Create: w.admit, SubResourcePatch: w.patchStatus, List: listNoEvents}).Build()
	w.authority = &cluster.Authority{Writer: w.api, Live: w.api, Namespace: "evalatch-system", Lifetime: cluster.DefaultCALifetime, Now: time.Now}
	w.must(w.authority.Renew(t.Context()))
	t.Cleanup(func() { w.must(w.store.Close()) })
	w.loseStore()
	return w
}

type indexer struct{ *fake.ClientBuilder }

func (i indexer) IndexField(_ context.Context, kind client.Object, name string, values client.IndexerFunc) error {
	i.WithIndex(kind, name, values)
	return nil
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) admit(ctx context.Context, api client.WithWatch, object client.Object, options ...client.CreateOption) error {
	object.SetUID(types.UID(fmt.Sprintf("%08d", w.next())))
	object.SetCreationTimestamp(metav1.Now())
	object.SetGeneration(1)
	if _, isRun := object.(*v1alpha1.EvalRun); isRun {
		w.runNames = append(w.runNames, object.GetName())
	}
	return api.Create(ctx, object, options...)
}

func (w *world) patchStatus(ctx context.Context, api client.Client, _ string, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	if w.failWrites {
		return errLostCall
	}
	return api.Status().Patch(ctx, object, patch, options...)
}

func listNoEvents(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	if _, ofEvents := list.(*corev1.EventList); ofEvents {
		return nil
	}
	return api.List(ctx, list, options...)
}

func (w *world) getCached(ctx context.Context, api client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	run, isRun := object.(*v1alpha1.EvalRun)
	if !isRun || w.cachedRuns == nil {
		return api.Get(ctx, key, object, options...)
	}
	for i := range w.cachedRuns.Items {
		if cached := &w.cachedRuns.Items[i]; cached.Name == key.Name {
			cached.DeepCopyInto(run)
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (w *world) loseStore() {
	if w.store != nil {
		w.must(w.store.Close())
	}
	dir, err := os.MkdirTemp(w.dir, "")
	w.must(err)
	w.store, err = store.Open(w.t.Context(), filepath.Join(dir, "store.db"))
	w.must(err)
	w.restart()
}

// restart forgets all that the operator holds in memory.
func (w *world) restart() {
	w.cachedRuns = nil
	cached := interceptor.NewClient(w.api, interceptor.Funcs{Get: w.getCached})
	leads := func() bool { return true }
	datasets, workloads := cluster.NewDatasets(w.api, w.store, nil, leads), cluster.NewWorkloads(w.api, w.store, leads)
	shards := &cluster.Shards{Client: w.api, Live: w.api, Workloads: workloads, Authority: w.authority}
	w.gate = &ReleaseGateReconciler{API: API{cached, &events.FakeRecorder{}}, Gates: cluster.NewGates(cached, w.api, w.api.Scheme(), w.store, datasets, workloads), Shards: shards}
	w.runs = &EvalRunReconciler{API: API{w.api, &events.FakeRecorder{}}, Shards: shards, Coordinators: &cluster.Coordinators{
		Store: w.store, Datasets: datasets, Workloads: workloads, Cached: w.api, Slots: cluster.NewSlots(slots.Caps{}, w.api), Finished: func(client.ObjectKey) {},
	}}
}

// reconcile says whether it got as far as the status.
func (w *world) reconcile(reconciler func(context.Context, ctrl.Request) (ctrl.Result, error), name string) bool {
	_, err := reconciler(w.t.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Namespace: support.Namespace, Name: name}})
	if !errors.Is(err, errLostCall) {
		w.must(err)
	}
	return err == nil
}

func (w *world) get(object client.Object) { w.must(w.api.Get(w.t.Context(), support, object)) }

func (w *world) listRuns() *v1alpha1.EvalRunList {
	var runs v1alpha1.EvalRunList
	w.must(w.api.List(w.t.Context(), &runs))
	return &runs
}

// apply creates the object, or replaces its spec.
func apply[T any, P interface {
	*T
	client.Object
}](w *world, object P, copySpec func(from, to P)) {
	object.SetNamespace(support.Namespace)
	existing := P(new(T))
	if err := w.api.Get(w.t.Context(), client.ObjectKeyFromObject(object), existing); apierrors.IsNotFound(err) {
		w.must(w.api.Create(w.t.Context(), object))
		return
	}
	copySpec(object, existing)
	existing.SetGeneration(existing.GetGeneration() + 1)
	w.must(w.api.Update(w.t.Context(), existing))
}

func (w *world) applyDataset(version string) {
	// Both versions have the critical scenario, so its failures must stick across them.
	object, problems := manifest.DecodeEvalDataset(fmt.Appendf(nil, `{"apiVersion":"evalatch.dev/v1alpha1","kind":"EvalDataset","metadata":{"name":"support"},
		"spec":{"version":%[1]q,"scenarios":[{"id":"critical","risk":"high","input":"a","expect":{"required":[{"tool":"t"}]}},
		{"id":"plain","input":%[1]q,"expect":{"required":[{"tool":"t"}]}}]}}`, version))
	w.must(problems.Err())
	apply(w, object, func(from, to *v1alpha1.EvalDataset) { to.Spec = from.Spec })
}

func (w *world) applyGate(minPassRate float64, approval v1alpha1.ApprovalPolicy, shards int) {
	object, problems := manifest.DecodeReleaseGate(fmt.Appendf(nil, `{"apiVersion":"evalatch.dev/v1alpha1","kind":"ReleaseGate","metadata":{"name":"support"},
		"spec":{"workload":{"kind":"Deployment","name":"support"},"run":{"dataset":{"name":"support"},"target":{"port":8080},"trials":%d,"shards":%d,
		"policy":{"minPassRate":%g,"approval":%q}}}}`, trialsEach, shards, minPassRate, approval))
	w.must(problems.Err())
	apply(w, object, func(from, to *v1alpha1.ReleaseGate) { to.Spec = from.Spec })
}

func (w *world) applyDeployment(image string) {
	labels := map[string]string{"app": "support"}
	apply(w, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: support.Name}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: image}}},
		},
	}}, func(from, to *appsv1.Deployment) { to.Spec = from.Spec })
}

// startPod gives the Deployment's present template a ready pod, beside the older ones.
func (w *world) startPod() *corev1.Pod {
	var deployment appsv1.Deployment
	w.get(&deployment)
	template, name := deployment.Spec.Template, fmt.Sprint("support-", w.next())
	owned := func(owner client.Object, kind string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: support.Namespace, Name: name, Labels: template.Labels, OwnerReferences: cluster.ControlledBy(owner, kind)}
	}
	set := &appsv1.ReplicaSet{ObjectMeta: owned(&deployment, "Deployment"), Spec: appsv1.ReplicaSetSpec{Template: template}}
	w.must(w.api.Create(w.t.Context(), set))
	pod := &corev1.Pod{ObjectMeta: owned(set, "ReplicaSet"), Spec: template.Spec, Status: corev1.PodStatus{
		PodIP: "192.0.2.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: "agent", ImageID: string(v1alpha1.DigestOf("", []byte(template.Spec.Containers[0].Image)))}},
	}}
	w.must(w.api.Create(w.t.Context(), pod))
	return pod
}

func (w *world) deleteAll(kinds ...client.Object) {
	for _, kind := range kinds {
		w.must(w.api.DeleteAllOf(w.t.Context(), kind, client.InNamespace(support.Namespace)))
	}
}

func (w *world) deleteRuns() { w.deleteAll(&v1alpha1.EvalRun{}, &batchv1.Job{}) }
