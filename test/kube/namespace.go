// Package kube gives each test of the operator a namespace of its own, and ways to apply and await objects in it.
package kube

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// Namespace is a test with a client that is bound to its namespace.
type Namespace struct {
	T      testing.TB
	Name   string
	Client client.Client
}

// NewNamespace creates one that enforces the restricted Pod Security Standard.
func NewNamespace(t testing.TB, cluster client.Client) *Namespace {
	t.Helper()
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	n := &Namespace{T: t}
	n.Must(cluster.Create(t.Context(), object))
	n.Name, n.Client = object.Name, client.NewNamespacedClient(cluster, object.Name)
	return n
}

// Must ends the test on an error.
func (n *Namespace) Must(err error) {
	n.T.Helper()
	if err != nil {
		n.T.Fatal(err)
	}
}

// Apply applies YAML documents on the server, after filling in the arguments as fmt does.
func (n *Namespace) Apply(manifests string, args ...any) {
	n.T.Helper()
	if len(args) > 0 {
		manifests = fmt.Sprintf(manifests, args...)
	}
	n.Must(n.TryApply(manifests))
}

// TryApply returns the first refusal.
func (n *Namespace) TryApply(manifests string) error {
	documents, err := strict.Documents("manifests.yaml", []byte(strings.ReplaceAll(manifests, "\t", " ")))
	for i := 0; err == nil && i < len(documents); i++ {
		object := &unstructured.Unstructured{}
		if err = object.UnmarshalJSON(documents[i].JSON); err == nil {
			object.SetNamespace(n.Name)
			err = n.Client.Apply(n.T.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership)
		}
	}
	return err
}

// Patch applies a JSON merge patch.
func (n *Namespace) Patch(object client.Object, patch string) {
	n.T.Helper()
	n.Must(n.Client.Patch(n.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// PatchStatus applies a JSON merge patch to the status, as the object's controller would.
func (n *Namespace) PatchStatus(object client.Object, patch string) {
	n.T.Helper()
	n.Must(n.Client.Status().Patch(n.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+patch+`}`))))
}

// Delete deletes an object and lets the garbage collector see to what it owns.
func (n *Namespace) Delete(object client.Object) {
	n.T.Helper()
	n.Must(n.Client.Delete(n.T.Context(), object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// Runs lists the EvalRuns.
func (n *Namespace) Runs() []v1alpha1.EvalRun {
	n.T.Helper()
	var runs v1alpha1.EvalRunList
	n.Must(n.Client.List(n.T.Context(), &runs))
	return runs.Items
}
