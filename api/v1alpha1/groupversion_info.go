// Package v1alpha1 holds the kinds of the evalatch.dev API group and the one scenario model.
//
// +kubebuilder:object:generate=true
// +groupName=evalatch.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "evalatch.dev", Version: "v1alpha1"}

// The kinds of this API.
const (
	KindEvalDataset     = "EvalDataset"
	KindEvalRun         = "EvalRun"
	KindReleaseGate     = "ReleaseGate"
	KindReleaseDecision = "ReleaseDecision"
)

// AddToScheme registers the kinds. It is written out, so that the CLI need not link controller-runtime.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&EvalDataset{}, &EvalDatasetList{},
		&EvalRun{}, &EvalRunList{},
		&ReleaseGate{}, &ReleaseGateList{},
		&ReleaseDecision{}, &ReleaseDecisionList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
