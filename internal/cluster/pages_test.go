package cluster

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestAnInformerStartsFromTheLatestStateInTrimmedPages(t *testing.T) {
	for asked, want := range map[string]string{"0": "", "": "", "42": "42"} {
		source := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.ResourceVersion != want || options.Limit != 500 {
				t.Errorf("a list at version %q was sent as %+v", asked, options)
			}
			return &corev1.PodList{Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{ManagedFields: make([]metav1.ManagedFieldsEntry, 1)}}}}, nil
		}}
		page, err := inPages(source).ListWithContext(t.Context(), metav1.ListOptions{ResourceVersion: asked, Limit: 500})
		if must(t, err); page.(*corev1.PodList).Items[0].ManagedFields != nil {
			t.Error("the page is not trimmed")
		}
	}
}
