package cluster

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/server"
)

// RunUIDLabel is on a run's Job and its pods. On a Job that pins an image it holds the gate's UID.
const RunUIDLabel = "evalatch.dev/run-uid"

const (
	// TokenAudience makes a shard's token worthless to the API server, and any other token worthless to the operator.
	TokenAudience = "evalatch.dev"
	tokenFolder   = "/var/run/evalatch"
	// The operator ends a run at its deadline. The Job's own is for when the operator is gone.
	jobDeadlineMargin = 5 * time.Minute
	// Finished pods stay this long for their logs.
	jobTTLSeconds = 600
)

// ShardTemplate is what all shard pods have in common.
type ShardTemplate struct {
	Image       string
	PullPolicy  corev1.PullPolicy
	PullSecrets []corev1.LocalObjectReference
	// OperatorURL is where shards call, and CA the certificate that they trust there.
	OperatorURL string
	CA          []byte
}

// JobName leaves room for the index in a pod's host name, and differs for a run that is created again.
func JobName(run metav1.Object) string {
	name := strings.ReplaceAll(run.GetName(), ".", "-")
	return strings.TrimRight(name[:min(len(name), 44)], "-") + "-" + string(run.GetUID())[:8]
}

// ControlledBy does not block the owner's deletion, which would take the right to update its finalizers.
func ControlledBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true),
	}}
}

// Job is the Indexed Job of a run's shards.
func (t *ShardTemplate) Job(run *v1alpha1.EvalRun) *batchv1.Job {
	labels := map[string]string{
		RunUIDLabel: string(run.UID), "app.kubernetes.io/name": "evalatch", "app.kubernetes.io/component": "shard",
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: run.Namespace, Name: JobName(run), Labels: labels, OwnerReferences: ControlledBy(run, v1alpha1.KindEvalRun),
		},
		Spec: batchv1.JobSpec{
			CompletionMode: new(batchv1.IndexedCompletion), Completions: new(run.Spec.Shards), Parallelism: new(run.Spec.Shards),
			// A limit per index would keep each failed pod until it is replaced. A namespace that is being deleted
			// admits no new pod and deletes its Jobs only after its pods, so it would hang.
			BackoffLimit: new(run.Spec.Shards + 2),
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action:          batchv1.PodFailurePolicyActionIgnore,
				OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
			}}},
			ActiveDeadlineSeconds:   new(int64((run.Spec.Deadline.Value() + jobDeadlineMargin).Seconds())),
			TTLSecondsAfterFinished: new(int32(jobTTLSeconds)),
			Template:                corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(labels)}, Spec: t.pod(run)},
		},
	}
}

func (t *ShardTemplate) pod(run *v1alpha1.EvalRun) corev1.PodSpec {
	pod := corev1.PodSpec{
		ImagePullSecrets: t.PullSecrets,
		Containers: []corev1.Container{{
			Name: "shard", Image: t.Image, ImagePullPolicy: t.PullPolicy,
			Command:                  []string{"/evalatch", "shard"},
			Args:                     []string{"--operator=" + t.OperatorURL, "--run-uid=" + string(run.UID), "--token-file=" + tokenFolder + "/token"},
			Env:                      []corev1.EnvVar{{Name: server.CAVariable, Value: string(t.CA)}},
			Resources:                requirements(run.Spec.Resources),
			VolumeMounts:             []corev1.VolumeMount{{Name: "token", MountPath: tokenFolder, ReadOnly: true}},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			SecurityContext:          &corev1.SecurityContext{ReadOnlyRootFilesystem: new(true)},
		}},
		Volumes: []corev1.Volume{{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
			Sources: []corev1.VolumeProjection{{
				ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: TokenAudience, Path: "token"},
			}},
		}}}},
	}
	// Shards that each spread over all cores of a node spend a third of their time waking threads. Under a limit, Go follows that.
	if shard := &pod.Containers[0]; run.Spec.Shards > 1 && shard.Resources.Limits.Cpu().IsZero() {
		shard.Env = append(shard.Env, corev1.EnvVar{Name: "GOMAXPROCS", Value: strconv.FormatInt(max(shard.Resources.Requests.Cpu().Value(), 1), 10)})
	}
	connect(&pod, &run.Spec)
	restrict(&pod)
	return pod
}

// restrict makes a pod meet the restricted Pod Security Standard. It gets a credential for the API server only if it names an account.
func restrict(pod *corev1.PodSpec) {
	pod.RestartPolicy, pod.EnableServiceLinks = corev1.RestartPolicyNever, new(false)
	if pod.ServiceAccountName == "" {
		pod.AutomountServiceAccountToken = new(false)
	}
	pod.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			context := cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{})
			context.AllowPrivilegeEscalation, context.Capabilities = new(false), &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
			containers[i].SecurityContext = context
		}
	}
}

// ShardResources fills in the defaults, each of which gives way to an amount that it would contradict.
func ShardResources(given *v1alpha1.Resources) *v1alpha1.Resources {
	resources := *cmp.Or(given, &v1alpha1.Resources{})
	requests, limits := &resources.Requests, &resources.Limits
	requests.CPU = cmp.Or(requests.CPU, notAbove("100m", limits.CPU))
	requests.Memory = cmp.Or(requests.Memory, notAbove("64Mi", limits.Memory))
	if limits.Memory == "" {
		if limits.Memory = "512Mi"; exceeds(requests.Memory, limits.Memory) {
			limits.Memory = requests.Memory
		}
	}
	return &resources
}

func notAbove(amount, limit v1alpha1.Quantity) v1alpha1.Quantity {
	if limit != "" && exceeds(amount, limit) {
		return limit
	}
	return amount
}

func exceeds(a, b v1alpha1.Quantity) bool { return new(quantity(a)).Cmp(quantity(b)) > 0 }

func quantity(amount v1alpha1.Quantity) resource.Quantity {
	parsed, _ := resource.ParseQuantity(string(amount)) // the schema admits nothing else
	return parsed
}

func requirements(given *v1alpha1.Resources) corev1.ResourceRequirements {
	resources := ShardResources(given)
	return corev1.ResourceRequirements{Requests: resourceList(resources.Requests), Limits: resourceList(resources.Limits)}
}

func resourceList(amounts v1alpha1.ResourceAmounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]v1alpha1.Quantity{corev1.ResourceCPU: amounts.CPU, corev1.ResourceMemory: amounts.Memory} {
		if amount != "" {
			list[name] = quantity(amount)
		}
	}
	return list
}

// JobEnd is the condition with which a Job has finished, or nil.
func JobEnd(job *batchv1.Job) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) && condition.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}
