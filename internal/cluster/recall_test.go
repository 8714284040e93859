package cluster

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// onePerPage has three started runs. An API server may return fewer than the limit.
type onePerPage struct{ client.Reader }

func (onePerPage) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	if runs, ok := list.(*v1alpha1.EvalRunList); ok {
		page, _ := strconv.Atoi(new(client.ListOptions).ApplyOptions(options).Continue)
		runs.Items = []v1alpha1.EvalRun{{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(page))}, Status: v1alpha1.EvalRunStatus{StartTime: new(metav1.Now())}}}
		if page < 2 {
			runs.Continue = fmt.Sprint(page + 1)
		}
	}
	return nil
}

func TestRecallFindsLossesOnEveryPage(t *testing.T) {
	bereft, err := Recall(t.Context(), onePerPage{}, "", openStore(t))
	must(t, err)
	var uids types.UID
	for _, object := range bereft {
		uids += object.GetUID()
	}
	if uids != "012" {
		t.Errorf("the runs that lost their trials are %q, want those of all three pages", uids)
	}
}
