package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

func isPromptfooColumn(column string) bool {
	column = strings.ToLower(column)
	return slices.ContainsFunc([]string{"__expected", "__description", "__metadata:"}, func(prefix string) bool { return strings.HasPrefix(column, prefix) })
}

// promptfooTests gives the rows of a table the shape of tests in YAML.
func promptfooTests(j *job, file *source) []record {
	if file.columns == nil {
		return file.cases
	}
	tests := slices.Clone(file.cases)
	for i, row := range tests {
		tests[i].value = testOfRow(j, file.columns, row.value.(map[string]any))
	}
	return tests
}

func testOfRow(j *job, columns []string, cells map[string]any) map[string]any {
	vars, options, metadata := map[string]any{}, map[string]any{}, map[string]any{}
	test := map[string]any{"vars": vars, "options": options, "metadata": metadata}
	var assertions []any
	for _, column := range columns {
		cell, _ := cells[column].(string)
		name := strings.ToLower(column)
		switch {
		case column == "":
		case j.ignores(column):
			j.leftOut = appendNew(j.leftOut, column)
		case !strings.HasPrefix(name, "_"):
			vars[column] = cell
		case cell == "", name == "__metric":
		case strings.HasPrefix(name, "__expected"):
			assertions = append(assertions, assertionOfCell(cell))
		case name == "__prefix", name == "__suffix":
			// The space that parted it from the prompt went when the cell was trimmed.
			options[name[2:]] = map[string]string{"__prefix": cell + " ", "__suffix": " " + cell}[name]
		case name == "__description", name == "__threshold", name == "__provideroutput":
			test[name[2:]] = cell
		case strings.HasPrefix(name, "__metadata:") && strings.HasSuffix(name, "[]"):
			var items []any
			for item := range strings.SplitSeq(strings.ReplaceAll(cell, `\,`, "\x00"), ",") {
				items = append(items, strings.ReplaceAll(item, "\x00", ","))
			}
			metadata[strings.TrimSuffix(name[len("__metadata:"):], "[]")] = items
		case strings.HasPrefix(name, "__metadata:"):
			metadata[name[len("__metadata:"):]] = cell
		case strings.HasPrefix(name, "__config:") && strings.HasSuffix(name, ":threshold"):
		default:
			test["the column "+column] = cell
		}
	}
	// A threshold's column counts the row's assertions, and may stand before them.
	for _, column := range columns {
		if of, is := strings.CutPrefix(strings.ToLower(column), "__config:"); is && strings.HasSuffix(of, ":threshold") && cells[column] != nil {
			number, _ := strconv.Atoi(cmp.Or(strings.TrimPrefix(strings.TrimSuffix(of, ":threshold"), "__expected"), "1"))
			if number >= 1 && number <= len(assertions) {
				assertions[number-1].(map[string]any)["threshold"] = cells[column]
			} else {
				test["the column "+column] = cells[column]
			}
		}
	}
	test["assert"] = assertions
	return test
}

// assertionTypes are those of promptfoo 0.123. A cell that starts with anything else is a text to equal.
const assertionTypes = `agent-rubric|answer-relevance|bleu|classifier|i?contains(?:-all|-any)?|contains-(?:html|json|sql|xml)|` +
	`context-(?:faithfulness|recall|relevance)|conversation-relevance|cost|equals|factuality|finish-reason|g-eval|gleu|guardrails|` +
	`is-(?:html|json|refusal|sql|xml|valid-function-call|valid-openai-function-call|valid-openai-tools-call)|javascript|latency|levenshtein|` +
	`llm-rubric|pi|meteor|model-graded-(?:closedqa|factuality)|moderation|perplexity(?:-score)?|python|regex|rouge-n|ruby|` +
	`similar(?::(?:cosine|dot|euclidean))?|starts-with|tool-call-f1|skill-used|` +
	`trajectory:(?:goal-success|tool-args-match|step-count|tool-sequence|tool-used)|trace-(?:error-spans|span-count|span-duration)|` +
	`search-rubric|webhook|word-count`

var assertionCell = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^((?:not-)?(?:` + assertionTypes + `))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?$`)
})

func assertionOfCell(cell string) map[string]any {
	prefix, rest, found := strings.Cut(cell, ":")
	if kind := map[string]string{"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}[prefix]; found && kind != "" {
		return map[string]any{"type": kind, "value": strings.TrimSpace(rest)}
	}
	parts := assertionCell().FindStringSubmatch(cell)
	if parts == nil {
		return map[string]any{"type": "equals", "value": cell}
	}
	assertion := map[string]any{"type": parts[1]}
	if parts[2] != "" {
		assertion["threshold"] = parts[2]
	}
	if value := strings.TrimSpace(parts[3]); value != "" {
		assertion["value"] = value
	}
	return assertion
}
