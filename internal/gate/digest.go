// Package gate says what a candidate is, which pods are evidence for it, and what a ReleaseGate's
// verdict is. It does no I/O and reads no clock.
package gate

import (
	"encoding/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// The versions of the canonical forms. Changing a form would free every sticky failure, so add a version instead.
const (
	templateForm  = "evalatch.dev/template/v1\n"
	configMapForm = "evalatch.dev/configmap/v1\n"
	configForm    = "evalatch.dev/config/v1\n"
	candidateForm = "evalatch.dev/candidate/v1\n"
	modelForm     = "evalatch.dev/model/v1\n"
	revisionForm  = "evalatch.dev/revision/v1\n"
)

// digestOf leaves out nulls and empty objects, so that a library which starts or stops writing them changes no digest.
func digestOf[T any](form string, value T) v1alpha1.Digest {
	// The callers' types always make JSON.
	encoded, _ := json.Marshal(value)
	parsed, _ := jsonvalue.Parse(encoded)
	dropEmpty(parsed)
	return v1alpha1.DigestOf(form, jsonvalue.Append(nil, parsed))
}

func dropEmpty(value any) (empty bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if dropEmpty(member) {
				delete(value, key)
			}
		}
		return len(value) == 0
	case []any:
		for _, item := range value {
			dropEmpty(item)
		}
	}
	return value == nil
}
