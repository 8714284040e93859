package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/evalatch/evalatch/internal/server"
)

const (
	shippedName    = "evalatch"
	shippedSuccess = `result.verdict == "Passed" && result.hash == "{{args.hash}}"`
	shippedFailure = `result.hash != "{{args.hash}}" || !(result.verdict in ["Passed", "Pending"])`
	fromChart      = "use the chart's ClusterAnalysisTemplate evalatch as it is"
)

// What stands for an argument whose value is not in the manifest.
const (
	latestHash   = "<the Latest hash>"
	ownNamespace = "<the Rollout's namespace>"
	unknownValue = "<not known>"
)

func isKnown(value string) bool {
	return value != "" && !strings.Contains(value, "{{") && !strings.Contains(value, unknownValue)
}

type templateRef struct {
	TemplateName string
	ClusterScope bool
}

func (r templateRef) kind() string {
	if r.ClusterScope {
		return "ClusterAnalysisTemplate"
	}
	return "AnalysisTemplate"
}

type argument struct {
	Name      string
	Value     *string
	ValueFrom *struct {
		PodTemplateHashValue string
		FieldRef             struct{ FieldPath string }
	}
}

// analysis is what a Rollout's analysis and a template have in common.
type analysis struct {
	Templates []templateRef
	Args      []argument
	DryRun    []struct{ MetricName string }
}

type metric struct {
	Name, Interval, SuccessCondition, FailureCondition              string
	Count, FailureLimit, InconclusiveLimit, ConsecutiveSuccessLimit *intstr.IntOrString
	Provider                                                        struct {
		Web webProvider
		Job json.RawMessage
	}
}

type webProvider struct {
	Method, URL, JSONPath, Body string
	JSONBody                    json.RawMessage
}

type analysisTemplate struct {
	Meta
	Spec struct {
		analysis
		Metrics []metric
	}
}

// shipped stands in for the chart's template where only files are read. A test holds the two together.
func shipped() *analysisTemplate {
	t, day := &analysisTemplate{}, new(intstr.FromInt32(17280))
	t.Kind, t.Metadata.Name = "ClusterAnalysisTemplate", shippedName
	t.Spec.Args = []argument{{Name: "gate"}, {Name: "namespace"}, {Name: "hash"}}
	t.Spec.Metrics = []metric{{
		Name: shippedName, Interval: "5s", SuccessCondition: shippedSuccess, FailureCondition: shippedFailure,
		Count: day, InconclusiveLimit: day, FailureLimit: new(intstr.FromInt32(0)), ConsecutiveSuccessLimit: new(intstr.FromInt32(1)),
	}}
	t.Spec.Metrics[0].Provider.Web = webProvider{
		Method: "POST", URL: "http://evalatch.evalatch-system.svc:8080" + server.ArgoPath,
		JSONBody: []byte(`{"gate":"{{args.gate}}","hash":"{{args.hash}}","namespace":"{{args.namespace}}"}`),
	}
	return t
}

// question is a metric that asks the operator, with what an analysis gives it.
type question struct {
	template *analysisTemplate
	index    int
	args     map[string]string
	// analysis is the Rollout's, and merged all the templates that Argo makes one run of.
	analysis *analysis
	merged   []*analysisTemplate
	assumed  bool
}

func (q question) metric() *metric { return &q.template.Spec.Metrics[q.index] }

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`{{\s*args\.([^\s}]+)\s*}}`) })

func (q question) fill(text string) string {
	return placeholder().ReplaceAllStringFunc(text, func(found string) string {
		if value, given := q.args[placeholder().FindStringSubmatch(found)[1]]; given {
			return value
		}
		return found
	})
}

// body is a member of what the operator is sent.
func (q question) body(member string) string {
	web := q.metric().Provider.Web
	var members map[string]string
	_ = json.Unmarshal([]byte(cmp.Or(string(web.JSONBody), web.Body)), &members) // the operator would not find the member either
	return q.fill(members[member])
}

// questionsIn also lists the templates that it could not look into.
func (o *Objects) questionsIn(rollout *workload, a *analysis) (questions []question, absent []templateRef) {
	var merged []*analysisTemplate
	var assumed *analysisTemplate
	for refs := slices.Clone(a.Templates); len(refs) > 0; refs = refs[1:] {
		template := named(ofKind(o.templates, refs[0].kind()), rollout.Metadata.Namespace, refs[0].TemplateName)
		if template == nil && refs[0] == (templateRef{shippedName, true}) && (!o.OnCluster() || o.Unread[refs[0].kind()] != nil) {
			assumed = cmp.Or(assumed, shipped())
			template = assumed
		}
		if template == nil {
			absent = append(absent, refs[0])
		} else if !slices.Contains(merged, template) {
			merged, refs = append(merged, template), append(refs, template.Spec.Templates...)
		}
	}
	args := map[string]string{}
	for _, template := range merged {
		setArguments(args, template.Spec.Args, rollout)
	}
	setArguments(args, a.Args, rollout)
	for _, template := range merged {
		for i, m := range template.Spec.Metrics {
			q := question{template, i, args, a, merged, template == assumed}
			if strings.Contains(q.fill(m.Provider.Web.URL), server.ArgoPath) || strings.Contains(string(m.Provider.Job), "evalatch") {
				questions = append(questions, q)
			}
		}
	}
	return questions, absent
}

func setArguments(args map[string]string, given []argument, rollout *workload) {
	fields := metadataFields(rollout.Metadata.Labels, rollout.Metadata.Annotations)
	fields["metadata.name"], fields["metadata.namespace"] = rollout.name(), ownNamespace
	for _, arg := range given {
		switch from := arg.ValueFrom; {
		case arg.Value != nil:
			args[arg.Name] = *arg.Value
		case from == nil:
		case from.PodTemplateHashValue != "":
			args[arg.Name] = "<the " + from.PodTemplateHashValue + " hash>"
		default:
			args[arg.Name] = cmp.Or(fields[from.FieldRef.FieldPath], unknownValue)
		}
	}
}

// metadataFields gives the values that a fieldRef can name.
func metadataFields(labels, annotations map[string]string) map[string]string {
	fields := map[string]string{}
	for kind, values := range map[string]map[string]string{"labels": labels, "annotations": annotations} {
		for key, value := range values {
			fields["metadata."+kind+"['"+key+"']"] = value
		}
	}
	return fields
}

func (e exam) question(gate *releaseGate, rollout *workload, at Site, q question) {
	e.dryRun(at, q.analysis, q)
	for _, template := range q.merged {
		e.dryRun(e.at(&template.Meta, "spec"), &template.Spec.analysis, q)
	}
	if q.metric().Provider.Job != nil {
		e.at(&q.template.Meta, "spec.metrics[%d].provider.job", q.index).Say(Unchecked, "JobAnalysis",
			"what this Job asks is not known, and up to Argo Rollouts 1.9 one that is terminated counts as a success", fromChart)
		return
	}
	e.arguments(gate, rollout, at.under(".args"), q)
	switch {
	case !q.assumed:
		e.metric(q, gate.patience())
	case e.OnCluster():
		e.missing(at.under(".templates"), q.template.Kind, shippedName, "")
	default:
		at.under(".templates").Say(Skipped, "TemplateAssumed", "the template evalatch is taken to be the chart's", "evalatch doctor, without files, checks the installed one")
	}
}

func (e exam) dryRun(at Site, a *analysis, q question) {
	for i, rule := range a.DryRun {
		if matched, _ := regexp.MatchString(rule.MetricName, q.metric().Name); matched { // as Argo does
			at.under(".dryRun[%d]", i).Say(Error, "DryRun", fmt.Sprintf("%q makes metric %s a dry run, which never fails the analysis", rule.MetricName, q.metric().Name), "remove it, or make it match only other metrics")
		}
	}
}

func (e exam) arguments(gate *releaseGate, rollout *workload, at Site, q question) {
	for _, member := range []struct {
		name, fix string
		right     func(string) bool
	}{
		{"gate", "{name: gate, value: " + gate.name() + "}", func(name string) bool {
			e.asksGate(at, name, &rollout.Meta, "Rollout", rollout.name())
			return true
		}},
		{"namespace", "{name: namespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}", func(namespace string) bool {
			own := cmp.Or(rollout.Metadata.Namespace, gate.Metadata.Namespace)
			if own == "" && namespace != ownNamespace {
				at.Say(Unchecked, "WrongArgument", "whether the files are applied to namespace "+namespace+" is not known", "take it from the fieldRef metadata.namespace")
			}
			return namespace == ownNamespace || namespace == own || own == ""
		}},
		{"hash", "{name: hash, valueFrom: {podTemplateHashValue: Latest}}", func(hash string) bool { return hash == latestHash }},
	} {
		switch value := q.body(member.name); {
		case strings.Contains(value, unknownValue):
			at.Say(Unchecked, "WrongArgument", "the value of "+member.name+" is not in the manifest", "write "+member.fix)
		case !isKnown(value):
			at.Say(Error, "WrongArgument", "the operator is sent no "+member.name+", so every analysis ends with an error", "add "+member.fix)
		case !member.right(value):
			at.Say(Error, "WrongArgument", fmt.Sprintf("%s is %s, so the verdict is not about this Rollout's candidate", member.name, value), "write "+member.fix)
		}
	}
}

// metric checks Argo's arithmetic, by which using up the count with no limit exceeded is a success.
func (e exam) metric(q question, patience time.Duration) {
	m, at := q.metric(), e.at(&q.template.Meta, "spec.metrics[%d]", q.index)
	web := m.Provider.Web
	e.operatorURL(at.under(".provider.web.url"), q.fill(web.URL), server.ArgoPath)
	if web.Method != "POST" || (web.JSONPath != "" && web.JSONPath != "{$}") { //nolint:usestdlibvars // this package does not import net/http
		at.under(".provider.web").Say(Error, "WrongRequest", "the operator takes a POST, and the conditions need its whole answer", "set method: POST, and no jsonPath")
	}
	conditions(at, m)

	readable := true
	number := func(value *intstr.IntOrString) int {
		if value == nil {
			return 0
		}
		n, err := strconv.Atoi(q.fill(value.String()))
		readable = readable && err == nil
		return n
	}
	count, failures, pending, successes := number(m.Count), number(m.FailureLimit), number(m.InconclusiveLimit), number(m.ConsecutiveSuccessLimit)
	interval, _ := time.ParseDuration(q.fill(m.Interval)) // without one there is a single measurement
	waits := time.Duration(min(max(count, 1), pending+1)-1) * interval
	switch {
	case !readable:
		at.Say(Unchecked, "UnknownLimit", "count or a limit is not a number that the manifests give", "write the numbers in the template")
	case count == 0 && interval > 0:
		at.under(".count").Say(Error, "NoCount", "a Rollout refuses a metric that repeats without end", fromChart)
	case successes == 0 && (failures < 0 || failures >= max(count, 1)):
		at.under(".failureLimit").Say(Error, "FailureLimit", "it cannot be exceeded, so a Failed gate ends as a successful analysis", "set failureLimit: 0 and consecutiveSuccessLimit: 1")
	case successes == 0 && failures+pending >= max(count, 1):
		at.under(".consecutiveSuccessLimit").Say(Error, "NoSuccessLimit", "without it, using up the count is a success even if the gate never passed",
			"set it to 1; Argo Rollouts before 1.8 drops the field, so upgrade that")
	case failures != 0:
		at.under(".failureLimit").Say(Warning, "FailureLimit", "a Failed gate does not abort the Rollout at once, and its pods stay up", "set it to 0")
	case waits < patience:
		at.under(".count").Say(Warning, "ShortTimeout", fmt.Sprintf("Argo stops asking after %s, and the gate may take %s", waits, patience), "raise count and inconclusiveLimit together")
	}
}

func conditions(at Site, m *metric) {
	plain := func(condition string) string {
		return strings.NewReplacer(" ", "", "\n", "", "'", `"`).Replace(condition)
	}
	success, failure := plain(m.SuccessCondition), plain(m.FailureCondition)
	const passed = `result.verdict=="Passed"`
	switch at := at.under(".successCondition"); {
	case success == plain(shippedSuccess), success == passed:
	case success == "" && failure != `result.verdict!="Passed"`, success != "" && (!strings.Contains(success, `"Passed"`) || strings.Contains(success, `"Pending"`)):
		at.Say(Error, "WeakCondition", "an answer other than Passed can count as a success", "write "+shippedSuccess)
		return
	case success != "":
		at.Say(Unchecked, "UnknownCondition", "whether this is true only of Passed is not known", "write "+shippedSuccess)
	}
	if failure != plain(shippedFailure) {
		at.under(".failureCondition").Say(Warning, "UnknownCondition", "unless it is false of Pending and true of any other refusal, a release aborts early or not at all", "write "+shippedFailure)
	}
}

// operatorURL checks that nothing else answers in the operator's place, since both tools take a plain 200 for a yes.
func (e exam) operatorURL(at Site, address, path string) {
	namespace := cmp.Or(e.OperatorNamespace, "evalatch-system")
	fix := fmt.Sprintf("write http://evalatch.%s.svc:8080%s", namespace, path)
	parsed, err := url.Parse(address)
	if err != nil {
		at.Say(Error, "WrongURL", "it is no URL", fix)
		return
	}
	labels := strings.Split(parsed.Hostname(), ".")
	switch {
	case labels[0] != "evalatch" || (len(labels) > 2 && labels[2] != "svc"):
		at.Say(Unchecked, "UnknownHost", parsed.Host+" is not the operator's Service, and anything that answers 200 in its place opens the gate", fix)
	case parsed.Scheme != "http" || parsed.Port() != "8080" || parsed.Path != path || (e.OnCluster() && len(labels) > 1 && labels[1] != namespace):
		at.Say(Error, "WrongURL", "the operator does not answer at "+address, fix)
	}
}
