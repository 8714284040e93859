package server

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
)

func TestClustersAreSavedInOneNamespaceWithTheRightToLabel(t *testing.T) {
	o, ctx := withUserAPI(t), t.Context()
	for _, namespace := range []string{"shop", "bank"} {
		_, err := o.store.AddTraces(ctx, namespace, []*production.Trace{{Summary: production.Summary{ID: "p1", Time: time.Now()}}})
		must(t, err)
	}
	o.Token = func(_ context.Context, right Right) (string, error) {
		if right != CreateLabels {
			t.Errorf("it asked for %v", right)
		}
		return "token", nil
	}
	must(t, o.SetClusters(ctx, []store.Membership{{Trace: "p1", Cluster: "3fa9c210"}, {Trace: "gone", Cluster: "other"}}))
	if err := o.SetClusters(ctx, []store.Membership{{Trace: "p1"}, {Trace: "p1", Cluster: "a\noutcome=Pass"}}); err == nil || !strings.Contains(err.Error(), "lower-case") {
		t.Errorf("an id of two lines gave %v", err)
	}
	for namespace, want := range map[string]int{"shop": 1, "bank": 0} {
		page, err := o.store.Traces(ctx, namespace, store.TraceQuery{Filter: production.Filter{Facets: map[string]string{"cluster": "3fa9c210"}}})
		if err != nil || len(page.Items) != want {
			t.Errorf("%s has %d, %v", namespace, len(page.Items), err)
		}
	}
}
