package importer

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/sheet"
)

// textFile reads a file:// reference to plain text. Any other file is a program, or needs a parser.
func (j *job) textFile(reference string) (text string, read bool) {
	name, isFile := strings.CutPrefix(reference, filePrefix)
	if !isFile || !slices.Contains([]string{".txt", ".md", ".j2"}, path.Ext(name)) {
		return "", false
	}
	data, err := j.readFile(path.Clean(name))
	if err == nil {
		text, err = sheet.Text(bytes.NewReader(data), j.Encoding)
	}
	return strings.TrimSpace(text), err == nil
}

// isReference is true of what promptfoo fetches or runs to get a text.
func isReference(text string) bool {
	return slices.ContainsFunc([]string{filePrefix, "package:", "exec:", "langfuse://", "portkey://", "helicone://"}, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// render fills in {{name}} and {{name.field}}. It leaves the rest of Nunjucks as it is, and then says so.
func (t *promptfooTest) render(template string, depth int) (text string, whole bool) {
	const maxDepth, maxFilled = 3, 10_000 // vars may use each other
	if content, read := t.job.textFile(template); read {
		template = content
	}
	if depth > maxDepth || isReference(template) || strings.Contains(template, "{%") || strings.Contains(template, "{#") {
		return template, false
	}
	var out strings.Builder
	for rest := template; ; {
		before, after, found := strings.Cut(rest, "{{")
		if out.WriteString(before); !found {
			return out.String(), true
		}
		name, after, closed := strings.Cut(after, "}}")
		if t.filled++; !closed || t.filled > maxFilled || out.Len() > dataset.MaxScenarioBytes/8 {
			return template, false
		}
		value, known := asText(t.lookUp(strings.TrimSpace(name)))
		if known {
			value, known = t.render(value, depth+1)
		}
		if !known {
			return template, false
		}
		out.WriteString(value)
		rest = after
	}
}

func (t *promptfooTest) lookUp(name string) any {
	if value, known := t.vars[name]; known {
		t.used[name] = true
		return value
	}
	steps, value := strings.Split(name, "."), any(t.vars)
	for _, step := range steps {
		fields, _ := value.(map[string]any)
		value = fields[step]
	}
	t.used[steps[0]] = true
	return value
}

// renderValue renders every text in a value.
func (t *promptfooTest) renderValue(value any) (rendered any, whole bool) {
	switch value := value.(type) {
	case string:
		return t.render(value, 0)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], whole = t.renderValue(item); !whole {
				return nil, false
			}
		}
		return items, true
	case map[string]any:
		fields := maps.Clone(value)
		for name, item := range value {
			if fields[name], whole = t.renderValue(item); !whole {
				return nil, false
			}
		}
		return fields, true
	default:
		return value, true
	}
}
