//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// BenchmarkRun times a run on real pods, from its creation to its verdict.
func BenchmarkRun(b *testing.B) {
	connect(b)
	installChart(b)
	n := newNamespace(b)
	serveAgent(n, demoImage, "")
	runs := 0
	for _, size := range []struct{ scenarios, trials, shards int }{{50, 4, 4}, {1000, 10, 4}, {1000, 100, 8}} {
		var scenarios strings.Builder
		for i := range size.scenarios {
			fmt.Fprintf(&scenarios, `{id: s%d, input: Please refund order 1042., context: {user: u7}, expect: {required: [{tool: refund}],
				order: [{first: {tool: check_permission}, then: {tool: refund}}], output: {contains: [refund]}}}, `, i)
		}
		n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: cases}, spec: {scenarios: [%s]}}`, &scenarios)
		b.Run(fmt.Sprintf("%d trials on %d shards", size.scenarios*size.trials, size.shards), func(b *testing.B) {
			n := *n
			for n.T = b; b.Loop(); runs++ {
				name := fmt.Sprint("run-", runs)
				applyRun(&n, name, fmt.Sprintf("dataset: {name: cases}, concurrency: 64, trials: %d, shards: %d", size.trials, size.shards))
				n.RunEnds(name, v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
			}
		})
	}
}
