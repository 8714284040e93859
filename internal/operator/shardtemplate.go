package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/internal/cluster"
)

const operatorContainer = "operator"

// shardTemplate gives shards the operator's own image and the means to pull it. However the image
// was set, by Helm, kustomize or a mirror's webhook, the two then match.
func shardTemplate(ctx context.Context, live client.Reader, options *Options) (cluster.ShardTemplate, error) {
	template := cluster.ShardTemplate{Image: options.ShardImage, OperatorURL: options.ShardURL}
	if template.Image != "" {
		return template, nil
	}
	if options.Pod == "" {
		return template, errors.New("outside a pod, name the shards' image with --shard-image")
	}
	var pod corev1.Pod
	if err := live.Get(ctx, client.ObjectKey{Namespace: options.Namespace, Name: options.Pod}, &pod); err != nil {
		return template, fmt.Errorf("read the operator's own pod: %w", err)
	}
	i := slices.IndexFunc(pod.Spec.Containers, func(container corev1.Container) bool { return container.Name == operatorContainer })
	if i < 0 {
		return template, fmt.Errorf("pod %s has no container named %s; name the shards' image with --shard-image", pod.Name, operatorContainer)
	}
	own := pod.Spec.Containers[i]
	template.Image, template.PullPolicy, template.PullSecrets = own.Image, own.ImagePullPolicy, pod.Spec.ImagePullSecrets
	return template, nil
}
