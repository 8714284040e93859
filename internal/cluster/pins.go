package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

// A gate must know its candidate's image before it knows the revision, and the operator calls no
// registry. So a pod pulls the image, with the node's own credentials and mirrors, and runs nothing of it.

func pinJobName(object *v1alpha1.ReleaseGate, container *gate.Sighting) string {
	sum := sha256.Sum256([]byte(string(object.UID) + container.Hash))
	return fmt.Sprintf("%s-pin%x", strings.ReplaceAll(gate.NamePrefix(object.Name), ".", "-"), sum[:5])
}

func pinPods(ctx context.Context, from client.Reader, object *v1alpha1.ReleaseGate, container *gate.Sighting) ([]gate.Pod, error) {
	return listPods(ctx, from, object.Namespace, client.MatchingLabels{batchv1.JobNameLabel: pinJobName(object, container)})
}

func pinJob(object *v1alpha1.ReleaseGate, container *gate.Sighting) *batchv1.Job {
	template := &container.Template.Spec
	pod := corev1.PodSpec{ImagePullSecrets: template.ImagePullSecrets, Containers: []corev1.Container{{
		Name: gate.SidecarName, Image: template.Containers[0].Image, ImagePullPolicy: template.Containers[0].ImagePullPolicy,
		Command:         []string{"/evalatch-only-pulls-this-image"},
		Resources:       requirements(object.Spec.Run.Resources),
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(65532))},
	}}}
	if template.ServiceAccountName != "" {
		// For the account's pull secrets.
		pod.ServiceAccountName, pod.AutomountServiceAccountToken = template.ServiceAccountName, new(false)
	}
	restrict(&pod)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: object.Namespace, Name: pinJobName(object, container), Labels: map[string]string{RunUIDLabel: string(object.UID)},
			OwnerReferences: ControlledBy(object, v1alpha1.KindReleaseGate),
		},
		// A pod that ended without showing the image is tried again when its Job has expired.
		Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), TTLSecondsAfterFinished: new(int32(30)), Template: corev1.PodTemplateSpec{Spec: pod}},
	}
}

// Pin keeps the Job that pulls a gate's unpinned image, if it has one, and no other. It names what holds that Job up.
func (s *Shards) Pin(ctx context.Context, object *v1alpha1.ReleaseGate, unpinned *gate.Sighting) (problem string, err error) {
	var jobs batchv1.JobList
	if err := s.Client.List(ctx, &jobs, client.InNamespace(object.Namespace), client.MatchingLabels{RunUIDLabel: string(object.UID)}); err != nil {
		return "", err
	}
	var wanted *batchv1.Job
	for i := range jobs.Items {
		if job := &jobs.Items[i]; unpinned != nil && job.Name == pinJobName(object, unpinned) {
			wanted = job
		} else if err := s.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	switch {
	case unpinned == nil:
		return "", nil
	case wanted != nil:
		return s.Diagnose(ctx, wanted, 1)
	}
	// An image can have a program of any name, so this pod may get no more than a shard's.
	if problem, err := refusal(ctx, s.Live, object.Namespace, pullUses(object.Spec.Run.Target.Container)); problem != "" || err != nil {
		return problem, err
	}
	if err = client.IgnoreAlreadyExists(s.Client.Create(ctx, pinJob(object, unpinned))); Refused(err) {
		return "the Job was refused: " + err.Error(), nil
	}
	return "", err
}
