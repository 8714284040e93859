package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/kube"
)

func applyAccess(n *kube.Namespace) {
	manifests, err := os.ReadFile("../../config/access/access.yaml")
	n.Must(err)
	n.Must(n.TryApply(string(manifests)))
}

func addAccount(n *kube.Namespace, name, clusterRole string) {
	n.Apply(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{kind: ServiceAccount, name: %[1]s}]
`, name, clusterRole)
}

func accountToken(n *kube.Namespace, name, audience string) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
	n.Must(api.SubResource("token").Create(n.T.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: name}}, request))
	return request.Status.Token
}

// archiveWith calls about a namespace as a pod would, with the published CA.
func archiveWith(n *kube.Namespace, token string) *server.ArchiveClient {
	var published corev1.ConfigMap
	kube.Eventually(n, "the CA is published", func() (string, bool) {
		err := api.Get(n.T.Context(), client.ObjectKey{Namespace: "evalatch-system", Name: cluster.AuthoritySecret}, &published)
		return fmt.Sprint(err), err == nil
	})
	archive, err := server.NewPodArchive("https://"+running.shards, n.Name, "", []byte(published.Data["ca.crt"]))
	n.Must(err)
	archive.Token = func(context.Context, server.Right) (string, error) { return token, nil }
	return archive
}

func TestEachAccountHasItsOwnRightsInItsOwnNamespace(t *testing.T) {
	n, ctx := inParallel(t), t.Context()
	other := kube.NewNamespace(t, api)
	applyAccess(n)
	applyAccess(other)
	addAccount(n, "checker", "evalatch-api-scorer")
	startRun(n, "shards: 1")
	job := jobOf(n, "run")
	shardToken := tokenOf(n, podOf(n, job), cluster.TokenAudience)
	if _, err := shardClient(n, job, accountToken(n, "evalatch-writer", server.UserAudience)).Sync(ctx, &engine.SyncRequest{}); err == nil {
		t.Error("a writer's token did as a shard's")
	}
	startShard(n, "run")
	n.RunEnds("run", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)

	reader := archiveWith(n, accountToken(n, "evalatch-reader", server.UserAudience))
	run, err := reader.Run(ctx, "run")
	n.Must(err)
	page, err := reader.Subjects(ctx, run, store.SubjectFilter{})
	n.Must(err)
	id := page.Items[0].Trace
	manage := func(queue production.Queue) func(store.Archive) error {
		return func(a store.Archive) error {
			added, removed := a.AddQueue(ctx, queue), a.RemoveQueue(ctx, queue)
			if errors.Is(added, server.ErrForbidden) != errors.Is(removed, server.ErrForbidden) {
				t.Errorf("adding queue %s gave %v, and removing it %v", queue.Name, added, removed)
			}
			return errors.Join(added, removed)
		}
	}
	calls := map[string]func(store.Archive) error{
		"list queues": func(a store.Archive) error {
			_, err := a.Queues(ctx)
			return err
		},
		"manage a queue":           manage(production.Queue{Name: "anyone"}),
		"manage an experts' queue": manage(production.Queue{Name: "doctors", Experts: true}),
		"read": func(a store.Archive) error {
			_, err := a.Subject(ctx, id)
			return err
		},
		"label": func(a store.Archive) error {
			return a.AddLabels(ctx, []label.Label{{Trace: id, User: "ana", Verdict: label.Correct}})
		},
		"label as an expert": func(a store.Archive) error {
			return a.AddLabels(ctx, []label.Label{{Trace: id, User: "bo", Verdict: label.Wrong, Expert: true}})
		},
		"judge": func(a store.Archive) error { return a.AddJudgments(ctx, nil) },
		"score": func(a store.Archive) error {
			return a.AddScores(ctx, []label.OutsideScore{{ID: "1", Origin: "merge", Outcome: trace.Pass}})
		},
	}
	for account, allowed := range map[string]map[string]bool{
		"evalatch-reader": {"read": true, "list queues": true}, "evalatch-writer": {"label": true, "manage a queue": true, "judge": true, "score": true},
		"evalatch-expert": {"label as an expert": true, "manage an experts' queue": true}, "checker": {"score": true}, "default": nil,
	} {
		token := accountToken(n, account, server.UserAudience)
		for name, call := range calls {
			if err := call(archiveWith(n, token)); (allowed[name] && err != nil) || (!allowed[name] && !errors.Is(err, server.ErrForbidden)) {
				t.Errorf("%s, asked to %s, got %v", account, name, err)
			}
			// What was granted a moment ago is remembered for its own namespace only.
			if err := call(archiveWith(other, token)); !errors.Is(err, server.ErrForbidden) {
				t.Errorf("%s, asked to %s in another namespace, got %v", account, name, err)
			}
		}
	}
	for whose, token := range map[string]string{
		"a shard's": shardToken, "a reader's for the shards' audience": accountToken(n, "evalatch-reader", cluster.TokenAudience), "nobody's": "x",
	} {
		if err := calls["read"](archiveWith(n, token)); !errors.Is(err, server.ErrUnknownToken) {
			t.Errorf("%s token got %v", whose, err)
		}
	}
	if err := calls["read"](archiveWith(other, accountToken(other, "evalatch-reader", server.UserAudience))); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the other namespace's reader got %v", err)
	}

	labels, err := reader.Labels(ctx)
	n.Must(err)
	prefix := "system:serviceaccount:" + n.Name + ":evalatch-"
	if len(labels) != 2 || labels[0].Account != prefix+"writer" || labels[1].Account != prefix+"expert" {
		t.Errorf("the labels should name their accounts: %+v", labels)
	}
}
