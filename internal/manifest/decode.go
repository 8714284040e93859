package manifest

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// DecodeEvalDataset reads an EvalDataset as the API server would, leaving its scenarios unread.
func DecodeEvalDataset(document []byte) (*v1alpha1.EvalDataset, strict.Problems) {
	var object v1alpha1.EvalDataset
	return decode(document, &object, func(r *refusals) { r.evalDataset(&object) })
}

// DecodeEvalRun reads an EvalRun as the API server would.
func DecodeEvalRun(document []byte) (*v1alpha1.EvalRun, strict.Problems) {
	object := v1alpha1.EvalRun{Spec: v1alpha1.DefaultEvalRunSpec()}
	return decode(withoutNulls(document), &object, func(r *refusals) { r.evalRun(&object) })
}

// DecodeReleaseGate reads a ReleaseGate as the API server would.
func DecodeReleaseGate(document []byte) (*v1alpha1.ReleaseGate, strict.Problems) {
	object := v1alpha1.ReleaseGate{Spec: v1alpha1.DefaultReleaseGateSpec()}
	return decode(withoutNulls(document), &object, func(r *refusals) { r.releaseGate(&object) })
}

// decode reads over the defaults that are already in object, so that a written zero stays one.
func decode[T any](document []byte, object *T, validate func(*refusals)) (*T, strict.Problems) {
	r := refusals{strict.Decode(document, object), document}
	if len(r.Problems) == 0 {
		validate(&r)
	}
	return object, r.Problems
}

// holdsEmptyText tells "" from an absent field, as the API server does and a decoded string cannot.
func holdsEmptyText(document []byte, place string) bool {
	if !bytes.Contains(document, []byte(`""`)) {
		return false
	}
	for dec := jsontext.NewDecoder(bytes.NewBuffer(document)); ; {
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() == '"' && token.String() == "" && strict.Path(dec.StackPointer()) == place {
			return true
		}
	}
}

// withoutNulls drops null fields, which the API server treats as absent and a decoder as zero.
func withoutNulls(document []byte) []byte {
	value, err := jsonvalue.Parse(document)
	if err != nil {
		return document
	}
	var prune func(value any)
	prune = func(value any) {
		object, _ := value.(map[string]any)
		for key, inner := range object {
			if inner == nil {
				delete(object, key)
			}
			prune(inner)
		}
	}
	prune(value)
	return jsonvalue.Append(nil, value)
}
