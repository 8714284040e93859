package cluster

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestAWitnessIsConfirmedOnlyIfEveryReadStillHolds(t *testing.T) {
	type objects = []client.Object
	pod := func(name, app, version string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: "first", ResourceVersion: version, Labels: map[string]string{"app": app}}}
	}
	holding := func(held objects) client.WithWatch { return fake.NewClientBuilder().WithObjects(held...).Build() }
	failing := func(reader client.WithWatch) client.WithWatch {
		return interceptor.NewClient(reader, interceptor.Funcs{
			List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
				return errors.New("no answer")
			},
		})
	}
	got, a, b, remade := pod("got", "", "1"), pod("a", "a", "2"), pod("b", "b", "3"), pod("got", "", "1")
	remade.UID = "second"
	same := objects{got, a, b}

	for name, c := range map[string]struct {
		// The reads are made of the first cache, and then of the second.
		first, second, live client.Reader
		confirmed           bool
	}{
		"nothing has changed":            {holding(same), holding(same), holding(same), true},
		"what was not read has changed":  {holding(same), holding(same), holding(objects{got, a, b, pod("c", "c", "4")}), true},
		"an object has changed":          {holding(same), holding(same), holding(objects{pod("got", "", "4"), a, b}), false},
		"an object is gone":              {holding(same), holding(same), holding(objects{a, b}), false},
		"an object was made again":       {holding(same), holding(same), holding(objects{remade, a, b}), false},
		"an absent object has come":      {holding(same), holding(same), holding(objects{got, a, b, pod("absent", "", "4")}), false},
		"the first list has grown":       {holding(same), holding(same), holding(objects{got, a, b, pod("c", "a", "4")}), false},
		"the second list has shrunk":     {holding(same), holding(same), holding(objects{got, a}), false},
		"a listed object has changed":    {holding(same), holding(same), holding(objects{got, pod("a", "a", "4"), b}), false},
		"the cache caught up meanwhile":  {holding(objects{a, b}), holding(same), holding(same), false},
		"the cache failed":               {failing(holding(objects{got})), failing(holding(objects{got})), holding(objects{got}), false},
		"the API server does not answer": {holding(objects{got}), holding(objects{got}), failing(holding(objects{got})), false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWitness(nil, scheme.Scheme)
			for _, w.cached = range []client.Reader{c.first, c.second} {
				for _, name := range []string{"got", "absent"} {
					_ = w.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: name}, &corev1.Pod{})
				}
				for _, app := range []string{"a", "b"} {
					_ = w.List(t.Context(), &corev1.PodList{}, client.InNamespace("shop"), client.MatchingLabels{"app": app})
				}
			}
			if confirmed := w.confirmedBy(t.Context(), c.live); confirmed != c.confirmed {
				t.Errorf("confirmed is %t, want %t", confirmed, c.confirmed)
			}
		})
	}
}
