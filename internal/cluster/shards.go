package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/server"
)

// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups="",resources=events,verbs=list

// A shard that has run this long without calling cannot reach the operator.
const silenceLimit = 20 * time.Second

// Shards keeps a run's Job going, and says what is wrong with it.
type Shards struct {
	Client    client.Client
	Live      client.Reader
	Workloads *Workloads
	// Template gets its CA from Authority, as that is when a Job is made.
	Template  ShardTemplate
	Authority *Authority
}

// ShardHealth is what can be told from a run's Job. The verdict never comes from it.
type ShardHealth struct {
	// Problem names what keeps a shard from working.
	Problem string
	// Hopeless is the reason to end the run, if there is no point in waiting.
	Hopeless v1alpha1.Reason
}

// Ensure creates the run's Job if there is none, and looks into it while fewer than all shards are working.
func (s *Shards) Ensure(ctx context.Context, run *v1alpha1.EvalRun, working int32) (ShardHealth, error) {
	job, err := s.job(ctx, run)
	if apierrors.IsNotFound(err) {
		return s.create(ctx, run)
	} else if err != nil {
		return ShardHealth{}, err
	}
	if JobEnd(job) == nil && !s.Authority.TrustedBy(bundleOf(job)) {
		return ShardHealth{Problem: "the shards were given a CA that has been replaced, so the Job is made again"}, s.Stop(ctx, run)
	}
	if job.Spec.Suspend != nil && *job.Spec.Suspend {
		return ShardHealth{Problem: fmt.Sprintf("Job %s is suspended, as by a queue such as Kueue; the run goes on when it is resumed", job.Name)}, nil
	}
	if run.Spec.Target.Container != nil {
		if health, err := s.checkSidecars(ctx, run, working); health.Problem != "" || err != nil {
			return health, err
		}
	}
	end := JobEnd(job)
	if end == nil && working >= run.Spec.Shards {
		return ShardHealth{}, nil
	}
	problem, err := s.Diagnose(ctx, job, working)
	if end != nil {
		return ShardHealth{strings.TrimSpace(fmt.Sprintf("Job %s ended before the run (%s) %s", job.Name, end.Reason, problem)), v1alpha1.ReasonShardsLost}, err
	}
	if problem == "" && working == 0 && err == nil {
		err = s.remakeIfDeserted(ctx, run, job)
	}
	return ShardHealth{Problem: problem}, err
}

// bundleOf is what a Job's shards trust.
func bundleOf(job *batchv1.Job) []byte {
	for _, container := range job.Spec.Template.Spec.Containers {
		if i := slices.IndexFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == server.CAVariable }); i >= 0 {
			return []byte(container.Env[i].Value)
		}
	}
	return nil
}

// remakeIfDeserted deletes a Job whose pods were all evicted or deleted, since it would wait up to ten minutes to replace them.
// Pods that crashed are still there, so they count against its limit.
func (s *Shards) remakeIfDeserted(ctx context.Context, run *v1alpha1.EvalRun, job *batchv1.Job) error {
	if started := job.Status.StartTime; started == nil || time.Since(started.Time) < silenceLimit || job.Status.Active > 0 {
		return nil
	}
	pods, err := listPods(ctx, s.Client, job.Namespace, client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	if err != nil || len(pods) > 0 {
		return err
	}
	return s.Stop(ctx, run)
}

// Image is the digest that a run's sidecars must have, if it has any and that is known yet.
func (s *Shards) Image(ctx context.Context, run *v1alpha1.EvalRun) (image string, err error) {
	if run.Spec.Target.Container != nil {
		_, image, err = s.Workloads.Sidecars(ctx, s.Client, run.Namespace, string(run.UID), &run.Spec.Target)
	}
	return image, err
}

func (s *Shards) checkSidecars(ctx context.Context, run *v1alpha1.EvalRun, working int32) (ShardHealth, error) {
	sighting, image, err := s.Workloads.Sidecars(ctx, s.Client, run.Namespace, string(run.UID), &run.Spec.Target)
	if err != nil {
		return ShardHealth{}, err
	}
	for _, pod := range sighting.Pods {
		switch hopeless, found := gate.Hopeless(pod.Pod, run.Spec.Target.Container, time.Now()), sighting.ImagesOf(pod)[gate.SidecarName]; {
		case hopeless != nil && working == 0:
			return ShardHealth{hopeless.Message, hopeless.Reason}, nil
		case found != "" && found != image:
			return ShardHealth{fmt.Sprintf("pod %s found %s under %s, and the run tests %s; name the image by digest",
				pod.Name, found, run.Spec.Target.Container.Image, image), v1alpha1.ReasonMixedImages}, nil
		case pod.Outdated:
			return ShardHealth{Problem: fmt.Sprintf("pod %s may hold an outdated ConfigMap, so the Job is made again", pod.Name)}, s.Stop(ctx, run)
		}
	}
	return ShardHealth{}, nil
}

func (s *Shards) job(ctx context.Context, run *v1alpha1.EvalRun) (*batchv1.Job, error) {
	var job batchv1.Job
	return &job, s.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: JobName(run)}, &job)
}

func (s *Shards) create(ctx context.Context, run *v1alpha1.EvalRun) (ShardHealth, error) {
	if problem, err := unusableCredential(ctx, s.Live, run.Namespace, &run.Spec); problem != "" || err != nil {
		return ShardHealth{Problem: problem}, err
	}
	if run.Spec.Target.Container != nil {
		if problem, err := answersInReach(ctx, s.Client, run); problem != "" || err != nil {
			return ShardHealth{Problem: problem}, err
		}
		// The pods of an earlier Job would be taken for the new one's.
		if sighting, _, err := s.Workloads.Sidecars(ctx, s.Client, run.Namespace, string(run.UID), &run.Spec.Target); err != nil ||
			slices.ContainsFunc(sighting.Pods, func(pod gate.Pod) bool { return pod.Outdated }) {
			return ShardHealth{}, err
		}
	}
	template := s.Template
	template.CA = s.Authority.Bundle()
	err := client.IgnoreAlreadyExists(s.Client.Create(ctx, template.Job(run)))
	if Refused(err) {
		return ShardHealth{Problem: "the Job was refused: " + err.Error()}, nil
	}
	return ShardHealth{}, err
}

// Diagnose names what holds up a pod of a Job, of which so many are known to work.
func (s *Shards) Diagnose(ctx context.Context, job *batchv1.Job, working int32) (string, error) {
	pods, err := listPods(ctx, s.Client, job.Namespace, client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	if err != nil {
		return "", err
	}
	var suspect client.Object
	var running int32
	// The newest come first, since the older ones may be failures that they replace.
	for _, pod := range slices.Backward(pods) {
		switch holdup := gate.Holdup(pod.Pod); {
		case running >= *job.Spec.Parallelism || pod.DeletionTimestamp != nil:
		case holdup != "":
			return fmt.Sprintf("pod %s: %s", pod.Name, holdup), nil
		case pod.Status.Phase == corev1.PodPending:
			suspect = pod.Pod
		case working == 0 && runsSince(pod.Pod, time.Now().Add(-silenceLimit)):
			return fmt.Sprintf("pod %s runs but has not reached the operator at %s; see its log, and check the network policies",
				pod.Name, s.Template.OperatorURL), nil
		default:
			running++
		}
	}
	if suspect == nil && running < *job.Spec.Parallelism {
		suspect = job // quota and Pod Security refuse the pod, so only the Job's events tell
	}
	return s.lastWarning(ctx, suspect)
}

func runsSince(pod *corev1.Pod, moment time.Time) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Running != nil && status.State.Running.StartedAt.Time.Before(moment)
	})
}

func (s *Shards) lastWarning(ctx context.Context, object client.Object) (string, error) {
	if object == nil {
		return "", nil
	}
	var events corev1.EventList
	err := s.Live.List(ctx, &events, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning})
	// The scheduler's warnings are over once the pod has a node, and until then its condition says the same.
	// An agent that is starting fails its probe many times.
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool {
		return event.Reason == "FailedScheduling" || event.Reason == "Unhealthy"
	})
	if err != nil || len(warnings) == 0 {
		return "", err
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return fmt.Sprintf("%s %s: %s: %s", last.InvolvedObject.Kind, object.GetName(), last.Reason, last.Message), nil
}

// Stop deletes the Job of an ended run unless it has finished by itself.
func (s *Shards) Stop(ctx context.Context, run *v1alpha1.EvalRun) error {
	job, err := s.job(ctx, run)
	if err == nil && JobEnd(job) == nil {
		err = s.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground))
	}
	return client.IgnoreNotFound(err)
}
