//go:build e2e

// Package e2e tests the chart on a real cluster, with real pods and the real Argo Rollouts controller.
// hack/e2e.sh loads the images and runs it from the repository's root.
package e2e

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

type scenario func(*kube.Namespace)

// TestCluster starts without Argo Rollouts, so its stages run in order.
func TestCluster(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	early := newNamespace(t)
	early.Apply(sample(t, "dataset") + "---\n" + sample(t, "gate"))

	together(t, "without Argo", map[string]scenario{
		"the sample run passes":                   sampleRunPasses,
		"tau-bench gives the published figures":   tauBenchGivesPublishedFigures,
		"a shard that never reports is no pass":   shardThatNeverReports,
		"a shard that fits on no node is named":   unschedulableShard,
		"killed shards and a deleted Job resume":  killedShardsResume,
		"sidecars get their configuration":        sidecarsGetTheirConfiguration,
		"agents that cannot start end their runs": agentsThatCannotStart,
		"a gate on a container":                   containerGate,
	})
	t.Run("a backup", func(t *testing.T) { backupIsStreamed(newNamespace(t)) })
	early.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonWorkloadNotFound, "not installed")

	installArgo(t)
	installChart(t)
	early.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonWorkloadNotFound, "create Rollout support")
	together(t, "with Argo installed after the operator", map[string]scenario{
		"canary":                          releases(canary),
		"blue-green":                      releases(blueGreen),
		"a retry of a blue-green release": blueGreenRetry,
		"a failure sticks":                failureSticks,
		"a revision pushed during a run":  revisionPushedDuringRun,
		"an outdated ConfigMap":           outdatedConfigMap,
		"a copy of the canary":            copiedCanary,
		"an approval is waited for":       approvalIsWaitedFor,
		"rollbacks":                       rollbacks,
		"a full promotion is reported":    fullPromotionIsReported,
	})

	t.Run("with the operator scaled to zero", func(t *testing.T) { operatorAway(newNamespace(t)) })
}

func together(t *testing.T, stage string, scenarios map[string]scenario) {
	t.Run(stage, func(t *testing.T) {
		for name, run := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run(newNamespace(t))
			})
		}
	})
}
