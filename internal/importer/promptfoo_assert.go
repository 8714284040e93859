package importer

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// assertion is one of promptfoo's, with its value rendered.
type assertion struct {
	kind      string
	negated   bool
	value     any
	threshold *float64
}

func (t *promptfooTest) addAssertion(written any) {
	fields, _ := written.(map[string]any)
	kind, _ := fields["type"].(string)
	if weight, _ := numberOf(fields["weight"]); weight != nil && *weight == 0 {
		t.job.note("assertions with the weight 0 cannot fail a test, and were left out")
		return
	}
	threshold, readable := numberOf(fields["threshold"])
	if kind == "assert-set" && readable && hasOnly(fields, "type", "assert", "threshold", "weight", "metric") {
		for _, inner := range asList(fields["assert"]) {
			t.addAssertion(inner)
		}
		if threshold != nil {
			t.weighed(*threshold)
		}
		return
	}
	a := assertion{threshold: threshold}
	a.kind, a.negated = strings.CutPrefix(kind, "not-")
	var whole bool
	a.value, whole = t.renderValue(fields["value"])
	// A transform or a prompt for the grader changes what is checked.
	if whole && readable && hasOnly(fields, "type", "value", "threshold", "weight", "metric", "provider") && t.carry(a) {
		return
	}
	switch {
	case kind == "":
		t.lost("promptfoo's assertion", written)
	case hasOnly(fields, "type", "value", "metric"):
		t.lost("promptfoo's "+kind, fields["value"])
	default:
		fields = maps.Clone(fields)
		delete(fields, "type")
		t.lost("promptfoo's "+kind, fields)
	}
}

func hasOnly(fields map[string]any, names ...string) bool {
	for name := range fields {
		if !slices.Contains(names, name) {
			return false
		}
	}
	return true
}

// numberOf gives nil for an absent number.
func numberOf(value any) (number *float64, readable bool) {
	text, _ := asText(value)
	parsed, err := strconv.ParseFloat(text, 64)
	if err != nil || !(parsed >= 0 && parsed < 1e9) {
		return nil, value == nil
	}
	return &parsed, true
}

// carry adds the checks that mean the same as the assertion, if there are any.
func (t *promptfooTest) carry(a assertion) bool {
	switch a.kind {
	case "contains", "icontains", "contains-all", "icontains-all", "contains-any", "icontains-any":
		return t.contains(a)
	case "equals", "starts-with", "regex":
		return t.compares(a)
	case "is-json":
		return t.isJSON(a)
	case "llm-rubric", "model-graded-closedqa", "trajectory:goal-success", "factuality", "model-graded-factuality":
		return t.judged(a)
	case "latency", "cost":
		return t.limits(a)
	case "trajectory:tool-used", "trajectory:step-count":
		return t.toolUsed(a)
	case "trajectory:tool-args-match":
		return t.toolArgs(a)
	case "trajectory:tool-sequence":
		return t.toolSequence(a)
	case "tool-call-f1":
		return t.toolSet(a)
	default:
		return false
	}
}

func (t *promptfooTest) output() *v1alpha1.Output {
	if t.Expect.Output == nil {
		t.Expect.Output = &v1alpha1.Output{}
	}
	return t.Expect.Output
}

// textsOf takes a list of texts, or one with commas in it.
func textsOf(value any) (texts []string, readable bool) {
	if line, isText := value.(string); isText {
		for item := range strings.SplitSeq(line, ",") {
			if item = strings.TrimSpace(item); strings.HasPrefix(item, `"`) {
				return nil, false // it is quoted, by rules that are promptfoo's own
			} else if item != "" {
				texts = append(texts, item)
			}
		}
		return texts, len(texts) > 0
	}
	items, _ := value.([]any)
	for _, item := range items {
		text, _ := asText(item)
		texts = append(texts, text)
	}
	return texts, len(texts) > 0 && !slices.Contains(texts, "")
}

func (t *promptfooTest) contains(a assertion) bool {
	text, _ := asText(a.value)
	texts, readable := []string{text}, text != ""
	if strings.Contains(a.kind, "-") {
		texts, readable = textsOf(a.value)
	}
	if !readable {
		return false
	}
	anyCase, anyOne := a.kind[0] == 'i', strings.HasSuffix(a.kind, "-any")
	var patterns []string
	for _, text := range texts {
		patterns = append(patterns, regexp.QuoteMeta(text))
	}
	if anyOne {
		patterns = []string{strings.Join(patterns, "|")}
	}
	switch {
	case anyCase:
		for i := range patterns {
			patterns[i] = "(?i)" + patterns[i]
		}
	case !a.negated && (!anyOne || len(texts) == 1):
		t.output().Contains = append(t.output().Contains, texts...)
		return true
	case a.negated && (anyOne || len(texts) == 1):
		t.output().Excludes = append(t.output().Excludes, texts...)
		return true
	}
	t.matchesAll(a.negated, patterns...)
	return true
}

func (t *promptfooTest) matchesAll(negated bool, patterns ...string) {
	if !negated {
		t.output().Matches = append(t.output().Matches, patterns...)
		return
	}
	var misses []string
	for _, pattern := range patterns {
		misses = append(misses, "!"+celMatches("output", pattern))
	}
	t.Expect.CEL = append(t.Expect.CEL, strings.Join(misses, " || "))
}

func (t *promptfooTest) compares(a assertion) bool {
	text, isText := asText(a.value)
	pattern := "^" + regexp.QuoteMeta(text)
	switch {
	case !isText:
		return a.kind == "equals" && a.value != nil && !a.negated && t.fitsSchema(map[string]any{"const": a.value})
	case a.kind == "equals" && !a.negated && t.output().Equals == nil:
		t.output().Equals = &text
		return true
	case a.kind == "equals":
		pattern += "$"
	case text == "":
		return false
	case a.kind == "regex":
		var same bool
		if pattern, same = fromJavaScript(text); !same {
			return false
		}
	}
	t.matchesAll(a.negated, pattern)
	return true
}

// fromJavaScript gives the RE2 pattern that matches the same texts.
func fromJavaScript(pattern string) (translated string, same bool) {
	const spaces = `\s\v\pZ\x{FEFF}`
	// These are syntax to RE2, and something else to JavaScript.
	if slices.ContainsFunc([]string{"[:", "[]", "[^]", "(?i", "(?s", "(?m", "(?U", "(?P", `\x{`}, func(part string) bool { return strings.Contains(pattern, part) }) {
		return "", false
	}
	var out strings.Builder
	pattern = strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, `[\s\S]`, `[\d\D]`, `[\S\s]`, `[\d\D]`).Replace(pattern)
	for i, inClass := 0, false; i < len(pattern); i++ {
		piece := pattern[i : i+1]
		if piece == `\` && i+1 < len(pattern) {
			piece, i = pattern[i:i+2], i+1
		}
		switch {
		case len(piece) == 2 && (strings.ContainsAny(piece, "AzpPQECa") || (inClass && piece == `\S`)):
			return "", false
		case piece == `\s` && inClass:
			piece = spaces
		case piece == `\s`:
			piece = "[" + spaces + "]"
		case piece == `\S`:
			piece = "[^" + spaces + "]"
		case piece == "[", piece == "]":
			inClass = piece == "["
		}
		out.WriteString(piece)
	}
	_, err := regexp.Compile(out.String())
	return out.String(), err == nil
}

// anyJSON leaves out string, with which a schema takes prose as it is.
var anyJSON = []any{"object", "array", "number", "boolean", "null"}

func (t *promptfooTest) isJSON(a assertion) bool {
	schema, _ := parsedIfJSON(a.value).(map[string]any)
	if a.value == nil {
		schema = map[string]any{"type": anyJSON}
	} else if kind, _ := schema["type"].(string); kind != "object" && kind != "array" {
		return false
	}
	return !a.negated && t.fitsSchema(schema)
}

func (t *promptfooTest) fitsSchema(schema map[string]any) bool {
	if t.Expect.Output != nil && t.Expect.Output.Schema != nil {
		earlier, _ := jsonvalue.Parse(t.Expect.Output.Schema) // written below
		schema = map[string]any{"allOf": []any{earlier, schema}}
	}
	encoded := jsonvalue.Append(nil, schema)
	if !t.accepts(v1alpha1.Expect{Output: &v1alpha1.Output{Schema: encoded}}) {
		return false
	}
	t.output().Schema = encoded
	return true
}

func (t *promptfooTest) judged(a assertion) bool {
	if fields, _ := a.value.(map[string]any); a.kind == "trajectory:goal-success" && fields != nil && hasOnly(fields, "goal", "timeoutMs") {
		a.value = fields["goal"]
	}
	text, _ := a.value.(string)
	switch isAnswer := strings.HasSuffix(a.kind, "factuality"); {
	case isBlank(text), a.threshold != nil, a.negated && isAnswer:
		return false
	case isAnswer:
		t.answer(text)
		return true
	case a.kind == "trajectory:goal-success":
		text = "The agent reaches this goal: " + text
	}
	if a.negated {
		text = "The following is not true. " + text
	}
	t.assert(text)
	return true
}

func (t *promptfooTest) limits(a assertion) bool {
	if a.negated || a.threshold == nil || *a.threshold == 0 || (a.kind == "latency" && *a.threshold < 1) {
		return false
	}
	if t.Expect.Limits == nil {
		t.Expect.Limits = &v1alpha1.Limits{}
	}
	limits, duration := t.Expect.Limits, time.Duration(*a.threshold)*time.Millisecond
	if a.kind == "cost" && (limits.CostUSD == nil || *a.threshold < *limits.CostUSD) {
		limits.CostUSD = a.threshold
	} else if a.kind == "latency" && (limits.Duration == "" || duration < limits.Duration.Value()) {
		limits.Duration = v1alpha1.Duration(duration.String())
	}
	return true
}
