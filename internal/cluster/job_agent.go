package cluster

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trial"
)

// The ports on which a shard serves its agent. They lie below the ephemeral range, where no agent is likely to listen.
const (
	mockPort = 24319
	otlpPort = 24318
)

// connect gives the shard its secrets, and tells it and the agent how to reach each other.
func connect(pod *corev1.PodSpec, spec *v1alpha1.EvalRunSpec) {
	shard := &pod.Containers[0]
	for _, secret := range spec.Secrets() {
		shard.Env = append(shard.Env, corev1.EnvVar{Name: target.SecretVariable(secret), ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: string(secret.Name)}, Key: secret.Key},
		}})
	}
	if spec.Target.Container == nil {
		shard.Env = append(shard.Env, corev1.EnvVar{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}})
		// The brackets do for either kind of address.
		shard.Args = append(shard.Args, fmt.Sprintf("--mock-address=[$(POD_IP)]:%d", mockPort))
		return
	}

	agent := gate.SightContainer(spec.Target.Container, "").Template.Spec
	sidecar := &agent.Containers[0]
	sidecar.RestartPolicy, sidecar.StartupProbe = new(corev1.ContainerRestartPolicyAlways), gate.StartupProbe(&spec.Target)
	mocks, spans := fmt.Sprint("127.0.0.1:", mockPort), fmt.Sprint("127.0.0.1:", otlpPort)
	variables := trial.MockVariables("http://" + mocks)
	shard.Args = append(shard.Args, "--sidecar", "--mock-address="+mocks)
	if spec.Target.Trajectory != nil {
		variables, shard.Args = append(variables, trial.SpanVariables("http://"+spans)...), append(shard.Args, "--otlp-address="+spans)
		sidecar.Env = slices.DeleteFunc(sidecar.Env, func(own corev1.EnvVar) bool { return own.Name == trial.DivertingVariable })
	}
	// Ours come first, so that the agent's own can refer to them, and replace those of the same name.
	for _, variable := range slices.Backward(variables) {
		sidecar.Env = slices.DeleteFunc(sidecar.Env, func(own corev1.EnvVar) bool { return own.Name == variable.Name })
		sidecar.Env = slices.Insert(sidecar.Env, 0, corev1.EnvVar{Name: variable.Name, Value: variable.Value})
	}
	shareSecrets(sidecar, shard)
	pod.InitContainers, pod.ServiceAccountName = agent.Containers, agent.ServiceAccountName
	pod.Volumes, pod.ImagePullSecrets = append(pod.Volumes, agent.Volumes...), slices.Concat(pod.ImagePullSecrets, agent.ImagePullSecrets)
}

// shareSecrets lets the shard keep the agent's secret variables out of what is stored. Files are left out, as they need not fit in a variable.
func shareSecrets(sidecar, shard *corev1.Container) {
	for i, variable := range sidecar.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			shard.Env = append(shard.Env, corev1.EnvVar{Name: fmt.Sprint(trial.AgentSecretPrefix, i), ValueFrom: from})
		}
	}
	for i, source := range sidecar.EnvFrom {
		if source.SecretRef != nil {
			shard.EnvFrom = append(shard.EnvFrom, corev1.EnvFromSource{Prefix: fmt.Sprint(trial.AgentSecretPrefix, i, "_"), SecretRef: source.SecretRef})
		}
	}
}
