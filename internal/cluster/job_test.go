package cluster

import (
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestSeveralShardsEachUseTheCoresThatTheyRequest(t *testing.T) {
	for name, c := range map[string]struct {
		shards         int32
		request, limit v1alpha1.Quantity
		want           string
	}{
		"the default":      {shards: 4, want: "1"},
		"a larger request": {shards: 4, request: "2500m", want: "3"},
		"a request of 0":   {shards: 4, request: "0", want: "1"},
		"a limit":          {shards: 4, limit: "2"},
		"a single shard":   {shards: 1},
	} {
		run := &v1alpha1.EvalRun{Spec: v1alpha1.DefaultEvalRunSpec()}
		run.UID, run.Spec.Shards, run.Spec.Resources = "0b5e7a52", c.shards, &v1alpha1.Resources{}
		run.Spec.Resources.Requests.CPU, run.Spec.Resources.Limits.CPU = c.request, c.limit
		var got string
		for _, variable := range new(ShardTemplate).Job(run).Spec.Template.Spec.Containers[0].Env {
			if variable.Name == "GOMAXPROCS" {
				got = variable.Value
			}
		}
		if got != c.want {
			t.Errorf("%s: GOMAXPROCS is %q, want %q", name, got, c.want)
		}
	}
}
