package apiserver

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/demo"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/test/kube"
)

// agent is the demo agent on loopback.
type agent struct {
	*httptest.Server
	bad atomic.Bool
	// answers is how many more requests it answers. It holds the others.
	answers, answered atomic.Int32
}

func newAgent(n *kube.Namespace) *agent {
	a := &agent{}
	a.answers.Store(1 << 30)
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.answers.Add(-1) < 0 {
			_, _ = io.Copy(io.Discard, r.Body) // the server notices a hang-up only after the body
			<-r.Context().Done()
			return
		}
		a.answered.Add(1)
		variant := demo.Good
		if a.bad.Load() {
			variant = demo.SkipsPermission
		}
		demo.Agent{Variant: variant}.ServeHTTP(w, r)
	}))
	n.T.Cleanup(a.Close)
	return a
}

// applySampleDataset applies seven scenarios, after replacing pairs of texts.
func applySampleDataset(n *kube.Namespace, replacements ...string) {
	sample, err := os.ReadFile("../../config/samples/dataset.yaml")
	n.Must(err)
	n.Apply(strings.NewReplacer(replacements...).Replace(string(sample)))
}

func jobOf(n *kube.Namespace, run string) *batchv1.Job {
	n.T.Helper()
	return kube.Get[batchv1.Job](n, cluster.JobName(kube.Get[v1alpha1.EvalRun](n, run)))
}

// podOf does what the Job controller would, so the namespace's Pod Security judges the real template.
func podOf(n *kube.Namespace, job *batchv1.Job) *corev1.Pod {
	n.T.Helper()
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.GenerateName, pod.Spec.ServiceAccountName = job.Name+"-", "default"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	n.Must(n.Client.Create(n.T.Context(), pod))
	return pod
}

// tokenOf does what the kubelet would. Without a pod, the token is bound to none.
func tokenOf(n *kube.Namespace, pod *corev1.Pod, audience string) string {
	n.T.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: "default"}}
	n.Must(client.IgnoreAlreadyExists(api.Create(n.T.Context(), account)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	n.Must(api.SubResource("token").Create(n.T.Context(), account, request))
	return request.Status.Token
}

// shardClient calls the operator for a Job's run, as that Job tells its pods to.
func shardClient(n *kube.Namespace, job *batchv1.Job, token string) *server.Client {
	container := job.Spec.Template.Spec.Containers[0]
	_, operatorURL, _ := strings.Cut(container.Args[0], "=")
	_, runUID, _ := strings.Cut(container.Args[1], "=")
	tokenFile := filepath.Join(n.T.TempDir(), "token")
	n.Must(os.WriteFile(tokenFile, []byte(token), 0o600))
	caller, err := server.NewClient(server.ClientConfig{
		Operator: operatorURL, RunUID: runUID, TokenFile: tokenFile, CA: []byte(container.Env[0].Value), Log: slog.New(slog.DiscardHandler),
	})
	n.Must(err)
	return caller
}

// startShard works for a run until it ends or the returned function is called.
func startShard(n *kube.Namespace, run string) (stop func()) {
	n.T.Helper()
	job := jobOf(n, run)
	caller := shardClient(n, job, tokenOf(n, podOf(n, job), cluster.TokenAudience))
	ctx, cancel := context.WithCancel(n.T.Context())
	var shard sync.WaitGroup
	shard.Go(func() {
		runner := engine.NewRunner(check.NewCompiler(), &trial.Host{})
		defer runner.Close()
		_ = engine.Work(ctx, "shard", caller, runner) // the run's status shows what came of it
	})
	stop = func() {
		cancel()
		shard.Wait()
	}
	n.T.Cleanup(stop)
	return stop
}

func awaitFinishedTrials(n *kube.Namespace, run string, count int32) {
	n.T.Helper()
	kube.Await(n, run, "shows its progress", func(run *v1alpha1.EvalRun) bool {
		return run.Status.Trials != nil && run.Status.Trials.Finished() == count
	})
}
