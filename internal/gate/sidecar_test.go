package gate_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

func TestWaitingLongerForAContainerMakesNoOtherCandidate(t *testing.T) {
	digest := func(fields string, copiedFrom v1alpha1.Digest) v1alpha1.Digest {
		return gate.SightContainer(decode[v1alpha1.Container](t, `{image: "agent@sha256:aa", `+fields+"}"), copiedFrom).Candidate(nil, nil).Digest
	}
	plain := digest("", "")
	if plain == "" || digest("readyTimeout: 9m, readinessProbe: {httpGet: {path: /}}", "") != plain {
		t.Error("a digest should need no pod, and the probe should be no part of the candidate")
	}
	for _, other := range []v1alpha1.Digest{digest("args: [-v]", ""), digest("serviceAccountName: a", ""), digest("", "sha256:workload")} {
		if other == plain {
			t.Error("the arguments, the account and the workload should each be part of the candidate")
		}
	}
}

func TestWhenAnAgentIsPastWaitingFor(t *testing.T) {
	const crashed = "lastState: {terminated: {exitCode: 1}}, state: {waiting: {reason: CrashLoopBackOff}}"
	const running = `state: {running: {startedAt: "2027-01-01T00:01:00Z"}}`
	for name, test := range map[string]struct {
		agent, shard string
		second       int
		want         v1alpha1.Reason
	}{
		"a long pull":                {agent: "state: {waiting: {reason: PodInitializing}}", second: 900},
		"a first failed pull":        {agent: "state: {waiting: {reason: ErrImagePull}}", second: 5},
		"the third":                  {agent: "state: {waiting: {reason: ImagePullBackOff}}", second: 40, want: v1alpha1.ReasonImageNotPulled},
		"a name that is none":        {agent: "state: {waiting: {reason: InvalidImageName}}", want: v1alpha1.ReasonImageNotPulled},
		"a root user":                {agent: "state: {waiting: {reason: CreateContainerConfigError, message: has runAsNonRoot}}", want: v1alpha1.ReasonAgentNotReady},
		"one crash":                  {agent: crashed},
		"three":                      {agent: "restartCount: 2, " + crashed, want: v1alpha1.ReasonAgentNotReady},
		"three, with no last state":  {agent: "restartCount: 2, state: {terminated: {exitCode: 2}}", want: v1alpha1.ReasonAgentNotReady},
		"three, after it had worked": {agent: "restartCount: 2, " + crashed, shard: running},
		"starting after a slow pull": {agent: running, second: 170},
		"never ready":                {agent: running, second: 181, want: v1alpha1.ReasonAgentNotReady},
		"ready":                      {agent: "started: true, " + running, second: 181},
	} {
		if test.shard == "" {
			test.shard = "state: {waiting: {reason: PodInitializing}}"
		}
		pod := decode[corev1.Pod](t, "status: {initContainerStatuses: [{name: agent, "+test.agent+"}], containerStatuses: [{name: shard, "+test.shard+"}]}")
		pod.CreationTimestamp = metav1.NewTime(epoch)
		var got v1alpha1.Reason
		if state := gate.Hopeless(pod, &v1alpha1.Container{}, at(test.second)); state != nil {
			got = state.Reason
		}
		if got != test.want {
			t.Errorf("%s: the reason is %q", name, got)
		}
	}
}
