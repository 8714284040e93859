// Package cluster reads and builds the Kubernetes objects that the controllers work with:
// datasets, a workload's pods, a run's Job, and the credentials between shard and operator.
package cluster

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Blocked is an error that trying again does not help, and that belongs in a status. A watch tells when it may have passed.
type Blocked struct{ v1alpha1.State }

func (b *Blocked) Error() string { return b.Message }

func waitFor(reason v1alpha1.Reason, format string, args ...any) error {
	return &Blocked{v1alpha1.Reconciling(reason, fmt.Sprintf(format, args...))}
}

func stall(reason v1alpha1.Reason, cause error) error {
	return &Blocked{v1alpha1.Stalled(reason, cause.Error())}
}

// Refused says whether validation, a quota or an admission policy turned an object down.
func Refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}
