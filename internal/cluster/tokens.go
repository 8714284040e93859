package cluster

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/server"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create

// Tokens finds the run that a pod-bound token belongs to.
type Tokens struct {
	writer client.Writer
	live   client.Reader
	known  memo[[sha256.Size]byte, server.Shard]
}

// NewTokens takes a reader that does not cache, since a shard may call before a cache has heard of its Job.
func NewTokens(writer client.Writer, live client.Reader) *Tokens {
	return &Tokens{writer, live, newMemo[[sha256.Size]byte, server.Shard](time.Minute)}
}

// Authenticate implements server.Authenticator.
func (t *Tokens) Authenticate(ctx context.Context, token string) (server.Shard, error) {
	key := sha256.Sum256([]byte(token))
	if shard, found := t.known.get(key); found {
		return shard, nil
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{TokenAudience}}}
	if err := t.writer.Create(ctx, review); err != nil {
		return server.Shard{}, err
	}
	shard, err := t.shardOf(ctx, &review.Status)
	if apierrors.IsNotFound(err) {
		err = server.ErrNotAShard
	} else if err == nil {
		t.known.put(key, shard)
	}
	return shard, err
}

// shardOf follows pod to Job to EvalRun inside the token's own namespace, since an owner reference can name any UID.
func (t *Tokens) shardOf(ctx context.Context, review *authenticationv1.TokenReviewStatus) (server.Shard, error) {
	account, isAccount := strings.CutPrefix(review.User.Username, "system:serviceaccount:")
	namespace, _, _ := strings.Cut(account, ":")
	names, uids := review.User.Extra["authentication.kubernetes.io/pod-name"], review.User.Extra["authentication.kubernetes.io/pod-uid"]
	if !review.Authenticated || !slices.Contains(review.Audiences, TokenAudience) || !isAccount || len(names) != 1 || len(uids) != 1 {
		return server.Shard{}, server.ErrNotAShard
	}

	pod, job, run := &corev1.Pod{}, &batchv1.Job{}, &v1alpha1.EvalRun{}
	next := &metav1.OwnerReference{Name: names[0], UID: types.UID(uids[0])}
	for _, object := range []client.Object{pod, job, run} {
		if next == nil {
			return server.Shard{}, server.ErrNotAShard
		}
		if err := t.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: next.Name}, object); err != nil {
			return server.Shard{}, err
		}
		if object.GetUID() != next.UID {
			return server.Shard{}, server.ErrNotAShard
		}
		next = metav1.GetControllerOf(object)
	}
	if job.Name != JobName(run) {
		return server.Shard{}, server.ErrNotAShard
	}
	return server.Shard{Pod: pod.Name, RunUID: string(run.UID)}, nil
}
