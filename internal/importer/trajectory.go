package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// Trajectory says how the calls that were made must match a list of expected ones.
type Trajectory string

// The trajectories. InOrder and AnyOrder allow other calls too.
const (
	Exact    Trajectory = "exact"
	InOrder  Trajectory = "in-order"
	AnyOrder Trajectory = "any-order"
)

// call is an expected one. Its arguments must be equal to args, unless that is nil.
type call struct {
	tool string
	args any
}

func callsNamed(names []string) (calls []call) {
	for _, name := range names {
		calls = append(calls, call{tool: strings.TrimSpace(name)})
	}
	return calls
}

// trajectory is for formats that keep the way of matching outside the file.
func (j *job) trajectory(byDefault Trajectory) Trajectory {
	if j.used["trajectory"] = true; j.Trajectory != "" {
		return j.Trajectory
	}
	j.note("the file does not say how expected calls are matched, so it is %s; --trajectory takes exact, in-order or any-order", byDefault)
	return byDefault
}

// expectCalls counts calls that returned an error, as the other tools do.
func (d *draft) expectCalls(into *v1alpha1.Expect, calls []call, mode Trajectory) {
	var added v1alpha1.Expect
	exact := slices.ContainsFunc(calls, func(c call) bool { return c.args != nil })
	mixed := exact && slices.ContainsFunc(calls, func(c call) bool { return c.args == nil })
	switch {
	case len(calls) == 0 && mode == Exact:
		into.Allowed = []v1alpha1.Match{}
		return
	case len(calls) == 0:
		return
	case mode == Exact && exact && !repeats(calls) && !slices.ContainsFunc(calls, isTransfer):
		// A name then says which call is meant, and the expression is one that many scenarios share.
		added.CEL, added.Required = v1alpha1.Strings{exactly(callsNamed(namesOf(calls)), false)}, required(calls)
	case mode == Exact:
		added.CEL = v1alpha1.Strings{exactly(calls, exact && !mixed)}
	case mode == InOrder && len(calls) > 1:
		added.CEL, added.Required = v1alpha1.Strings{inOrder(calls)}, required(calls)
	default:
		added.Required = required(calls)
	}
	if (mode == InOrder && overlap(calls)) || slices.ContainsFunc(calls, isOdd) || (exact && !d.accepts(added)) {
		var written []any
		for _, c := range calls {
			written = append(written, []any{c.tool, c.args})
		}
		d.lost(fmt.Sprintf("the %s calls", mode), written)
		return
	}
	into.Required, into.CEL = append(into.Required, added.Required...), append(into.CEL, added.CEL...)
}

// isOdd is true of a name that a match would take for a pattern, or that would blur the marks in sequence.
func isOdd(c call) bool {
	return c.tool == "" || c.tool != strings.TrimSpace(c.tool) || strings.ContainsAny(c.tool, "*<>\n")
}

func namesOf(calls []call) (names []string) {
	for _, c := range calls {
		names = append(names, c.tool)
	}
	return names
}

func repeats(calls []call) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(namesOf(calls))))) < len(calls)
}

// overlap says that one call could fit two expected ones that differ.
func overlap(calls []call) bool {
	withArgs := map[string]bool{}
	for _, c := range calls {
		if before, seen := withArgs[c.tool]; seen && before != (c.args != nil) {
			return true
		}
		withArgs[c.tool] = c.args != nil
	}
	return false
}

func exactly(calls []call, allHaveArgs bool) string {
	var items, more []string
	for i, c := range calls {
		if allHaveArgs {
			items = append(items, celLiteral([]any{c.tool, c.args}))
		} else if items = append(items, celLiteral(c.tool)); c.args != nil {
			more = append(more, fmt.Sprintf(" && calls[%d].args == %s", i, celLiteral(c.args)))
		}
	}
	seen := "c.tool"
	if allHaveArgs {
		seen = "[c.tool, c.args]"
	}
	return fmt.Sprintf("calls.map(c, %s) == [%s]%s", seen, strings.Join(items, ", "), strings.Join(more, ""))
}

// callNames is the calls as one text, in which a pattern finds a sequence in linear time.
const callNames = `calls.map(c, "<" + c.tool + ">").join()`

func inOrder(calls []call) string {
	var marks, tests []string
	for _, c := range calls {
		marks = append(marks, "<"+regexp.QuoteMeta(c.tool)+">")
	}
	if !slices.ContainsFunc(calls, func(c call) bool { return c.args != nil }) {
		return celMatches(callNames, strings.Join(marks, ".*"))
	}
	var choice strings.Builder
	for i, c := range calls {
		test := "c.tool == " + celLiteral(c.tool)
		if c.args != nil {
			test += " && c.args == " + celLiteral(c.args)
		}
		if !slices.Contains(tests, test) {
			tests = append(tests, test)
			fmt.Fprintf(&choice, `%s ? "<%d>" : `, test, len(tests))
		}
		marks[i] = fmt.Sprintf("<%d>", slices.Index(tests, test)+1)
	}
	return celMatches(`calls.map(c, `+choice.String()+`"").join()`, strings.Join(marks, ".*"))
}

// required gives each expected call one of its own, so one that takes any arguments counts all of its tool.
func required(calls []call) (all []v1alpha1.Required) {
	type key struct{ tool, args, where string }
	var order []key
	counts := map[key]int32{}
	for _, c := range calls {
		k := key{tool: c.tool}
		if c.args != nil {
			counts[k]++
			k.args, k.where = equalArgs(c.args)
		}
		if counts[k]++; !slices.Contains(order, k) {
			order = append(order, k)
		}
	}
	for _, k := range order {
		r := v1alpha1.Required{Match: v1alpha1.Match{Tool: k.tool, Where: k.where, Outcome: v1alpha1.CallAny}}
		if k.args != "" {
			r.Args = []byte(k.args)
		}
		if counts[k] > 1 {
			r.Min = new(counts[k])
		}
		all = append(all, r)
	}
	return all
}

// equalArgs gives the args and where of a match. A subset whose mappings have the same sizes is equal.
// It says better what differs, and its expression is one that many scenarios share.
func equalArgs(args any) (subset, where string) {
	fields, isMapping := args.(map[string]any)
	sizes, ok := sizesIn("args", args)
	if !isMapping || !ok {
		return "", "args == " + celLiteral(args)
	}
	if len(fields) > 0 {
		subset = jsonvalue.String(args)
	}
	return subset, strings.Join(sizes, " && ")
}

// sizesIn gives a condition on the size of each mapping in a value. It fails on a key that a scenario does not take.
func sizesIn(path string, value any) (sizes []string, ok bool) {
	within := map[string]any{}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			within[strconv.Itoa(i)] = item
		}
	case map[string]any:
		sizes = append(sizes, fmt.Sprintf("size(%s) == %d", path, len(value)))
		for name, field := range value {
			if name == "true" || name == "false" {
				return nil, false
			}
			within[celLiteral(name)] = field
		}
	}
	for _, index := range slices.Sorted(maps.Keys(within)) {
		more, ok := sizesIn(path+"["+index+"]", within[index])
		if !ok {
			return nil, false
		}
		sizes = append(sizes, more...)
	}
	return sizes, true
}

func celMatches(text, pattern string) string { return text + ".matches(" + celLiteral(pattern) + ")" }

func celLiteral(value any) string {
	var items []string
	switch value := value.(type) {
	case string:
		return strconv.Quote(value)
	case []any:
		for _, item := range value {
			items = append(items, celLiteral(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, celLiteral(name)+": "+celLiteral(value[name]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return jsonvalue.String(value)
	}
}
