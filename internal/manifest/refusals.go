package manifest

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// refusals repeats the rules of the CRDs. A test against a real API server holds the two together.
type refusals struct {
	strict.Problems
	document []byte
}

// form is what a string must look like.
type form struct {
	pattern   string
	maxLength int
	advice    string
}

var (
	nameForm     = form{`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`, 253, "a name of lower-case letters, digits, - and ."}
	versionForm  = form{`^[A-Za-z0-9][-A-Za-z0-9_.+]*$`, 63, "a name of letters, digits, -, _, . and +, such as v3"}
	durationForm = form{`^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$`, 40, "a length of time such as 500ms, 90s or 1h30m"}
	quantityForm = form{`^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`, 40, "an amount such as 2, 500m or 256Mi"}
	urlForm      = form{`^https?://[^\s/?#@:][^\s/?#@]*([/?][^\s#]*)?$`, 2048, "a URL such as http://agent:8080/eval, with no user name or password"}
	pathForm     = form{`^/([-A-Za-z0-9._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*$`, 1024, "a URL's path such as /eval"}
	digestForm   = form{`^sha256:[0-9a-f]{64}$`, 71, "a digest that starts with sha256:"}
	labelForm    = form{``, 200, "at most 200 characters"}
)

// text does not repeat the value, which may be a URL with a password in it.
func text[T ~string](r *refusals, place string, value T, f form) bool {
	fits := utf8.RuneCountInString(string(value)) <= f.maxLength && regexp.MustCompile(f.pattern).MatchString(string(value))
	if !fits && value == "" {
		r.Add(place, "is required; write %s", f.advice)
	} else if !fits {
		r.Add(place, "must be %s", f.advice)
	}
	return fits
}

func optionalText[T ~string](r *refusals, place string, value T, f form) {
	if value != "" {
		text(r, place, value, f)
	} else if holdsEmptyText(r.document, place) {
		r.Add(place, "is empty; remove it, or write %s", f.advice)
	}
}

func between[T cmp.Ordered](r *refusals, place string, value, least, most T) {
	if value < least || value > most {
		r.Add(place, "must be from %v to %v, not %v", least, most, value)
	}
}

func list[T any](r *refusals, place string, items []T, most int, each func(place string, item T)) {
	if items != nil && (len(items) == 0 || len(items) > most) {
		r.Add(place, "must list from 1 to %d values, or be left out", most)
		return
	}
	for i, item := range items {
		each(fmt.Sprintf("%s[%d]", place, i), item)
	}
}

func (r *refusals) duration(place string, value v1alpha1.Duration) {
	if text(r, place, value, durationForm) && !strings.ContainsAny(string(value), "123456789") {
		r.Add(place, "must be longer than zero")
	}
}

func (r *refusals) metadata(meta *metav1.ObjectMeta) {
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = strings.TrimRight(meta.GenerateName, "-")
	}
	if text(r, "metadata.name", meta.Name, nameForm) && len(validation.IsDNS1123Subdomain(meta.Name)) > 0 {
		r.Add("metadata.name", "must be %s", nameForm.advice)
	}
}

func (r *refusals) evalDataset(object *v1alpha1.EvalDataset) {
	r.metadata(&object.ObjectMeta)
	optionalText(r, "spec.version", object.Spec.Version, versionForm)
	between(r, "the number of spec.scenarios", len(object.Spec.Scenarios), 0, 100_000)
	between(r, "the number of spec.sources", len(object.Spec.Sources), 0, 100)
	for i, source := range object.Spec.Sources {
		place := fmt.Sprintf("spec.sources[%d].configMap", i)
		text(r, place+".name", source.ConfigMap.Name, nameForm)
		between(r, "the length of "+place+".key", len(source.ConfigMap.Key), 0, 253)
	}
}

func (r *refusals) evalRun(object *v1alpha1.EvalRun) {
	r.metadata(&object.ObjectMeta)
	r.runSettings("spec.", &object.Spec.RunSettings)
	r.duration("spec.deadline", object.Spec.Deadline)

	target := &object.Spec.Target
	switch {
	case target.Candidate != nil && target.Workload != nil && target.URL == "":
		r.workload("spec.target.candidate.workload", *target.Workload)
		text(r, "spec.target.candidate.digest", target.Candidate.Digest, digestForm)
		r.podTarget("spec.target", v1alpha1.GateTarget{Port: target.Port, Path: target.Path, Protocol: target.Protocol})
		return
	case target.Candidate != nil || target.Port != 0 || target.Path != "":
		r.Add("spec.target", "port, path and candidate are for a ReleaseGate; set url to the agent's whole address")
	default:
		r.Include("spec.target.url", ValidateURL(target.URL))
	}
	strict.OneOf(&r.Problems, "spec.target.protocol", target.Protocol, v1alpha1.ProtocolNative)
}

// ValidateURL refuses what cannot be a target's url.
func ValidateURL(address string) strict.Problems {
	var r refusals
	if _, err := url.ParseRequestURI(address); text(&r, "", address, urlForm) && err != nil {
		r.Add("", "must be %s", urlForm.advice)
	}
	return r.Problems
}

func (r *refusals) releaseGate(object *v1alpha1.ReleaseGate) {
	r.metadata(&object.ObjectMeta)
	if object.Spec.Workload != nil {
		r.workload("spec.workload", *object.Spec.Workload)
	}
	r.duration("spec.startDeadline", object.Spec.StartDeadline)
	r.runSettings("spec.run.", &object.Spec.Run.RunSettings)
	r.duration("spec.run.deadline", object.Spec.Run.Deadline)
	r.podTarget("spec.run.target", object.Spec.Run.Target)
}

func (r *refusals) workload(place string, workload v1alpha1.WorkloadReference) {
	strict.OneOf(&r.Problems, place+".kind", workload.Kind, v1alpha1.WorkloadRollout)
	text(r, place+".name", workload.Name, nameForm)
}

func (r *refusals) podTarget(place string, target v1alpha1.GateTarget) {
	between(r, place+".port", target.Port, 1, math.MaxUint16)
	optionalText(r, place+".path", target.Path, pathForm)
	strict.OneOf(&r.Problems, place+".protocol", target.Protocol, v1alpha1.ProtocolNative)
}

func (r *refusals) runSettings(in string, run *v1alpha1.RunSettings) {
	text(r, in+"dataset.name", run.Dataset.Name, nameForm)
	optionalText(r, in+"dataset.version", run.Dataset.Version, versionForm)
	between(r, in+"trials", run.Trials, 1, 100)
	between(r, in+"shards", run.Shards, 1, 100)
	between(r, in+"concurrency", run.Concurrency, 1, 10_000)
	r.duration(in+"trialTimeout", run.TrialTimeout)
	strict.OneOf(&r.Problems, in+"reducer", run.Reducer, v1alpha1.ReducerMean, v1alpha1.ReducerPassAtK, v1alpha1.ReducerPassHatK)
	between(r, in+"policy.minPassRate", *run.Policy.MinPassRate, 0, 1)
	between(r, in+"policy.maxErrorRate", *run.Policy.MaxErrorRate, 0, 1)
	strict.OneOf(&r.Problems, in+"policy.negative", run.Policy.Negative, v1alpha1.NegativeWarn, v1alpha1.NegativeBlock)
	if run.Select != nil {
		r.selection(in+"select.", run.Select)
	}
	if subject := run.Subject; subject != nil {
		text(r, in+"subject.agent", subject.Agent, labelForm)
		text(r, in+"subject.model", subject.Model, labelForm)
		text(r, in+"subject.prompt", subject.Prompt, labelForm)
		text(r, in+"subject.toolSchema", subject.ToolSchema, labelForm)
	}
	if limit := run.RateLimit; limit != nil {
		between(r, in+"rateLimit.requests", limit.Requests, 1, 1_000_000)
		r.duration(in+"rateLimit.per", limit.Per)
	}
	if run.Resources != nil {
		r.amounts(in+"resources.requests.", run.Resources.Requests)
		r.amounts(in+"resources.limits.", run.Resources.Limits)
	}
}

func (r *refusals) amounts(in string, amounts v1alpha1.ResourceAmounts) {
	optionalText(r, in+"cpu", amounts.CPU, quantityForm)
	optionalText(r, in+"memory", amounts.Memory, quantityForm)
}

func (r *refusals) selection(in string, selection *v1alpha1.Selection) {
	label := func(place, value string) { text(r, place, value, labelForm) }
	list(r, in+"risks", selection.Risks, 3, func(place string, risk v1alpha1.Risk) { strict.OneOf(&r.Problems, place, risk, v1alpha1.Risks...) })
	list(r, in+"tiers", selection.Tiers, 3, func(place string, tier v1alpha1.Tier) { strict.OneOf(&r.Problems, place, tier, v1alpha1.Tiers...) })
	list(r, in+"tags", selection.Tags, 100, label)
	list(r, in+"ids", selection.IDs, 1000, label)
	if sample := selection.Sample; sample != nil {
		between(r, in+"sample.size", sample.Size, 1, 1_000_000)
		between(r, in+"sample.seed", sample.Seed, 0, math.MaxInt32)
	}
}
