package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// promptfoo matches a tool's name in any letter case. Where a name in the wrong case would pass, the check is in CEL, which can too.

// toolPattern takes a name, or a mapping with a name or a pattern and no fields but the listed ones.
func toolPattern(step any, others ...string) (pattern string, readable bool) {
	pattern, _ = step.(string)
	if fields, isMapping := step.(map[string]any); isMapping && hasOnly(fields, append(others, "name", "pattern", "type")...) && (fields["type"] == nil || fields["type"] == "tool") {
		name, _ := fields["name"].(string)
		pattern, _ = fields["pattern"].(string)
		pattern = cmp.Or(pattern, name)
	}
	return pattern, !isOdd(call{tool: strings.ReplaceAll(pattern, "*", "x")})
}

func globToRegexp(pattern string) string {
	return strings.NewReplacer(`\*`, `[^>]*`, `\?`, `[^>]`).Replace(regexp.QuoteMeta(pattern))
}

func celNamed(pattern string) string { return celMatches("c.tool", "(?i)^"+globToRegexp(pattern)+"$") }

func (t *promptfooTest) condition(negated bool, expression string) {
	if negated {
		expression = "!(" + expression + ")"
	}
	t.Expect.CEL = append(t.Expect.CEL, expression)
}

func anyCall(pattern string) v1alpha1.Match {
	return v1alpha1.Match{Tool: pattern, Outcome: v1alpha1.CallAny}
}

func (t *promptfooTest) toolUsed(a assertion) bool {
	if fields, counts := a.value.(map[string]any); counts || a.kind == "trajectory:step-count" {
		return t.toolCount(a, fields)
	}
	var patterns []string
	for _, step := range asList(a.value) {
		pattern, readable := toolPattern(step)
		if patterns = append(patterns, pattern); !readable {
			return false
		}
	}
	for _, pattern := range patterns {
		plain := !strings.Contains(pattern, "?")
		if plain && !a.negated {
			t.Expect.Required = append(t.Expect.Required, v1alpha1.Required{Match: anyCall(pattern)})
			continue
		} else if plain { // unlike CEL, it knows when the tool cannot be seen
			t.Expect.Forbidden = append(t.Expect.Forbidden, v1alpha1.Match{Tool: pattern})
		}
		t.condition(a.negated, "calls.exists(c, "+celNamed(pattern)+")")
	}
	return len(patterns) > 0
}

func (t *promptfooTest) toolCount(a assertion, fields map[string]any) bool {
	least, leastReadable := numberOf(fields["min"])
	most, mostReadable := numberOf(fields["max"])
	pattern, named := toolPattern(fields, "min", "max")
	counted := "calls.filter(c, " + celNamed(pattern) + ")"
	switch {
	case a.kind == "trajectory:tool-used":
		least = cmp.Or(least, new(1.0))
	case fields["type"] != "tool": // the other kinds of step are spans
		return false
	case hasOnly(fields, "type", "min", "max"):
		counted, named = "calls", true
	}
	var bounds []string
	if least != nil && *least > 0 {
		bounds = append(bounds, fmt.Sprintf("size(%s) >= %v", counted, *least))
	}
	if most != nil {
		bounds = append(bounds, fmt.Sprintf("size(%s) <= %v", counted, *most))
	}
	if !leastReadable || !mostReadable || !named || len(bounds) == 0 || (least != nil && most != nil && *least > *most) {
		return false
	}
	t.condition(a.negated, strings.Join(bounds, " && "))
	return true
}

func (t *promptfooTest) toolArgs(a assertion) bool {
	fields, _ := a.value.(map[string]any)
	pattern, readable := toolPattern(fields, "args", "arguments", "mode")
	args := fields["args"]
	if args == nil {
		args = fields["arguments"]
	}
	if !readable || !isMapping(args) || strings.Contains(pattern, "?") {
		return false
	}
	match := anyCall(pattern)
	switch mode, _ := fields["mode"].(string); mode {
	case "exact":
		match.Where = "args == " + celLiteral(args)
	case "", "partial":
		match.Args = jsonvalue.Append(nil, args)
	default:
		return false
	}
	switch {
	case !t.accepts(v1alpha1.Expect{Forbidden: []v1alpha1.Match{match}}):
		return false
	case a.negated:
		t.Expect.Forbidden = append(t.Expect.Forbidden, match)
		t.todo("make sure that the forbidden tool %s is in the right letter case, which promptfoo ignored", pattern)
	default:
		t.Expect.Required = append(t.Expect.Required, v1alpha1.Required{Match: match})
	}
	return true
}

func (t *promptfooTest) toolSequence(a assertion) bool {
	steps, mode := a.value, "in_order"
	if fields, isMapping := a.value.(map[string]any); isMapping {
		if steps = fields["steps"]; !hasOnly(fields, "steps", "mode") {
			return false
		} else if fields["mode"] != nil {
			mode, _ = fields["mode"].(string)
		}
	}
	items, _ := steps.([]any)
	var marks []string
	for _, step := range items {
		pattern, readable := toolPattern(step)
		if marks = append(marks, "<"+globToRegexp(pattern)+">"); !readable {
			return false
		}
	}
	pattern, known := map[string]string{"in_order": strings.Join(marks, ".*"), "exact": "^" + strings.Join(marks, "") + "$"}[mode]
	if !known || len(marks) == 0 {
		return false
	}
	t.condition(a.negated, celMatches(callNames, "(?i)"+pattern))
	return true
}

// toolSet carries an F1 score of 1, which is those tools and no other.
func (t *promptfooTest) toolSet(a assertion) bool {
	names, readable := textsOf(a.value)
	if !readable || a.negated || (a.threshold != nil && *a.threshold != 1) || t.Expect.Allowed != nil {
		return false
	}
	var set v1alpha1.Expect
	for _, c := range callsNamed(names) {
		if isOdd(c) {
			return false
		}
		set.Required, set.Allowed = append(set.Required, v1alpha1.Required{Match: anyCall(c.tool)}), append(set.Allowed, v1alpha1.Match{Tool: c.tool})
	}
	t.Expect.Required, t.Expect.Allowed = append(t.Expect.Required, set.Required...), set.Allowed
	return true
}
