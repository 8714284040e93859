package manifest

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// DecodeEvalDataset reads an EvalDataset as the API server would, leaving its scenarios unread.
func DecodeEvalDataset(document []byte) (*v1alpha1.EvalDataset, strict.Problems) {
	var object v1alpha1.EvalDataset
	return &object, decode(document, datasetSchema(), &object, &object.ObjectMeta, &object.Spec)
}

// DecodeEvalRun reads an EvalRun as the API server would.
func DecodeEvalRun(document []byte) (*v1alpha1.EvalRun, strict.Problems) {
	var object v1alpha1.EvalRun
	return &object, decode(document, runSchema(), &object, &object.ObjectMeta, &object.Spec)
}

// DecodeReleaseGate reads a ReleaseGate as the API server would, and its schedule as the operator would.
func DecodeReleaseGate(document []byte) (*v1alpha1.ReleaseGate, strict.Problems) {
	var object v1alpha1.ReleaseGate
	problems := decode(document, gateSchema(), &object, &object.ObjectMeta, &object.Spec)
	if schedule := object.Spec.Schedule; schedule != nil && schedule.Cron != "" {
		if _, err := strict.Cron(schedule.Cron, time.Now()); err != nil {
			problems.Add("spec.schedule.cron", `%v; write five fields such as "0 3 * * 1", or a name such as @weekly`, err)
		}
	}
	return &object, problems
}

// DecodeReleaseDecision reads a ReleaseDecision as the API server would.
func DecodeReleaseDecision(document []byte) (*v1alpha1.ReleaseDecision, strict.Problems) {
	var object v1alpha1.ReleaseDecision
	return &object, decode(document, decisionSchema(), &object, &object.ObjectMeta, &object.Spec)
}

// ValidateURL refuses what cannot be a target's url.
func ValidateURL(address string) strict.Problems {
	var r refusals
	r.value("", runSchema().Properties["target"].Properties["url"], address, true)
	return r.Problems
}

// decode fills object, of which meta and spec are parts. The Go type refuses unknown fields and wrong types, and the schema the rest.
func decode[T, Spec any](document []byte, s *schema, object *T, meta *metav1.ObjectMeta, spec *Spec) strict.Problems {
	r := refusals{strict.Decode(document, object)}
	if len(r.Problems) > 0 {
		return r.Problems
	}
	read := struct {
		Spec reading `json:"spec"`
	}{reading{schema: s, skipsOpaque: s.Properties["scenarios"] != nil}}
	if err := json.Unmarshal(document, &read); err != nil {
		r.Add("spec", "%v", err)
		return r.Problems
	}
	r.name(meta)
	r.value("spec", s, read.Spec.value, true)
	if len(r.Problems) == 0 && read.Spec.defaulted {
		r.Include("spec", strict.Decode(jsonvalue.Append(nil, read.Spec.value), spec))
	}
	return r.Problems
}

func (r *refusals) name(meta *metav1.ObjectMeta) {
	if meta.Name == "" {
		meta.Name = strings.TrimRight(meta.GenerateName, "-")
	}
	if meta.Name == "" {
		r.Add("metadata.name", "is required; write %s", nameAdvice)
	} else if len(validation.IsDNS1123Subdomain(meta.Name)) > 0 {
		r.Add("metadata.name", "must be %s", nameAdvice)
	}
}
