package checker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

const (
	maxBranches  = 64
	maxNameBytes = 100
	// The judge is shown the task with each branch.
	maxTaskBytes = 64 << 10
)

// request is a fan-out as a caller writes it.
type request struct {
	Task jsontext.Value `json:"task"`
	// Expected adds to the branches of the configuration, for a graph that decides on them as it runs.
	Expected []string `json:"expected"`
	Branches []output `json:"branches"`
}

type output struct {
	Name       string         `json:"name"`
	Result     jsontext.Value `json:"result"`
	Evidence   jsontext.Value `json:"evidence"`
	Confidence *float64       `json:"confidence"`
}

// fanOut is a request that can be checked. Its values are those of package jsonvalue.
type fanOut struct {
	task     any
	expected []string
	branches []branch
}

type branch struct {
	name             string
	result, evidence any
	// confidence only orders the branches that are to be run again.
	confidence *float64
}

func (c *Config) readRequest(body []byte) (fanOut, error) {
	var written request
	if problems := strict.Decode(body, &written); len(problems) > 0 {
		return fanOut{}, problems
	}
	f, problems := c.fanOutOf(&written)
	return f, problems.Err()
}

func (c *Config) fanOutOf(written *request) (f fanOut, problems strict.Problems) {
	if len(written.Branches) > maxBranches {
		problems.Add("branches", "has %d, and the limit is %d; check the fan-out in parts", len(written.Branches), maxBranches)
		return f, problems
	}
	if len(written.Task) > maxTaskBytes {
		problems.Add("task", "is %d bytes, and the limit is %d; send the question without its attachments", len(written.Task), maxTaskBytes)
	} else if f.task = parse(&problems, "task", written.Task); len(problems) == 0 && isEmpty(f.task) {
		problems.Add("task", "is required; send what the branches were asked")
	}
	if validateNames(&problems, "expected", written.Expected); len(problems) > 0 {
		return f, problems
	}
	f.expected = slices.Clone(c.branches)
	for _, name := range written.Expected {
		if !slices.Contains(c.branches, name) {
			f.expected = append(f.expected, name)
		}
	}
	if len(f.expected) == 0 {
		problems.Add("expected", "is required, since the configuration lists no branches; name those that were started")
	}
	for i, given := range written.Branches {
		f.branches = append(f.branches, given.read(&problems, fmt.Sprintf("branches[%d]", i)))
	}
	return f, problems
}

func (o *output) read(problems *strict.Problems, place string) branch {
	validateName(problems, place+".name", o.Name)
	return branch{o.Name, parse(problems, place+".result", o.Result), parse(problems, place+".evidence", o.Evidence), o.Confidence}
}

func parse(problems *strict.Problems, place string, raw jsontext.Value) any {
	if raw == nil {
		return nil
	}
	value, err := jsonvalue.Parse(raw)
	if err != nil {
		problems.Add(place, "%v", err)
	}
	return value
}

func validateNames(problems *strict.Problems, place string, names []string) {
	if len(names) > maxBranches {
		problems.Add(place, "has %d, and the limit is %d", len(names), maxBranches)
		return
	}
	for i, name := range names {
		at := fmt.Sprintf("%s[%d]", place, i)
		if validateName(problems, at, name); slices.Index(names, name) < i {
			problems.Add(at, "%.100q is listed twice; give each branch a name of its own", name)
		}
	}
}

func validateName(problems *strict.Problems, place, name string) {
	if isBlank(name) || len(name) > maxNameBytes || name != strings.Join(strings.Fields(v1alpha1.Printable(name)), " ") {
		problems.Add(place, "must name a branch in one line of 1 to %d bytes, with single spaces and none around it", maxNameBytes)
	}
}

func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.In(r, unicode.Cc, unicode.Cf) })
}

// anyLeaf says whether a text, number or boolean somewhere in the value fits.
func anyLeaf(value any, fits func(leaf any) bool) bool {
	switch value := value.(type) {
	case nil:
		return false
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return anyLeaf(item, fits) })
	case map[string]any:
		for _, field := range value {
			if anyLeaf(field, fits) {
				return true
			}
		}
		return false
	default:
		return fits(value)
	}
}

// isEmpty takes 0 and false for answers.
func isEmpty(value any) bool {
	return !anyLeaf(value, func(leaf any) bool {
		text, isText := leaf.(string)
		return !isText || !isBlank(text)
	})
}

// isConfidence says whether a branch rates itself in a field of this name.
func (c *Config) isConfidence(name string) bool {
	return strings.Contains(strings.ToLower(name), "confidence") ||
		slices.ContainsFunc(c.confidenceFields, func(listed string) bool { return strings.EqualFold(listed, name) })
}

func (c *Config) withoutConfidence(value any) any {
	stripped, _ := strip(value, func(name string, _ any) bool { return c.isConfidence(name) })
	return stripped
}

// strip drops fields at any depth. It copies only what it changes, since a parsed result can take forty times the memory of its JSON.
func strip(value any, drops func(name string, field any) bool) (_ any, changed bool) {
	switch original := value.(type) {
	case []any:
		for i, item := range original {
			if item, differs := strip(item, drops); differs {
				if !changed {
					value, changed = slices.Clone(original), true
				}
				value.([]any)[i] = item
			}
		}
	case map[string]any:
		for name, field := range original {
			hidden := drops(name, field)
			if field, differs := strip(field, drops); differs || hidden {
				if !changed {
					value, changed = maps.Clone(original), true
				}
				if value.(map[string]any)[name] = field; hidden {
					delete(value.(map[string]any), name)
				}
			}
		}
	}
	return value, changed
}
