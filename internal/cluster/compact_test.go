package cluster

import (
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestACompactedRunIsEqualAndHasNoSpareRoom(t *testing.T) {
	run := &v1alpha1.EvalRun{}
	must(t, yaml.Unmarshal([]byte(`{metadata: {name: a, labels: {b: c}, creationTimestamp: "2027-01-04T09:30:12Z"},
  status: {verdict: Failed, findings: [], byRisk: {high: {k: 3}}, failures: [{scenario: a}, {scenario: b}, {scenario: c}]}}`), run))
	want := run.DeepCopy()
	if compact(reflect.ValueOf(run)); !reflect.DeepEqual(want, run) || cap(run.Status.Failures) != 3 {
		t.Errorf("got %+v with room for %d failures, want %+v", run, cap(run.Status.Failures), want)
	}
}
