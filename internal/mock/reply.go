package mock

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/formula"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/memo"
	"github.com/evalatch/evalatch/internal/strict"
)

// reply is a compiled v1alpha1.MockReply.
type reply struct {
	args  map[string]any
	where *formula.Formula
	times int32

	result     jsontext.Value
	resultFrom *formula.Formula
	failure    string
	delay      time.Duration

	effect     map[string]any
	effectFrom *formula.Formula
}

// kept is how many sources of each kind stay compiled. It must hold all those of the tools that scenarios share.
const kept = 2048

var (
	language = formula.Over("args", "state")

	objects = memo.New(kept, parseObject)
	results = memo.New(kept, func(source string) ([]byte, error) { return jsonvalue.Canonical([]byte(source)) })

	formulas   = memo.New(kept, language.Compile)
	conditions = memo.New(kept, giving(types.BoolKind, "true or false"))
	patches    = memo.New(kept, giving(types.MapKind, "an object, such as {'refunded': true}"))
)

// cached records a source that does not compile as a problem at place.
func cached[T any](cache *memo.Cache[T], problems *strict.Problems, place, source string) T {
	compiled, err := cache.Get(source)
	if err != nil {
		problems.Add(place, "%v", err)
	}
	return compiled
}

func giving(kind types.Kind, wanted string) func(string) (*formula.Formula, error) {
	return func(source string) (*formula.Formula, error) {
		compiled, err := language.Compile(source)
		if err == nil && compiled.Type.Kind() != kind && compiled.Type.Kind() != types.DynKind {
			return nil, fmt.Errorf("gives %s, and must give %s", compiled.Type, wanted)
		}
		return compiled, err
	}
}

func parseObject(source string) (map[string]any, error) {
	value, err := jsonvalue.Parse([]byte(source))
	if err != nil {
		return nil, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("must be an object, not %s", jsonvalue.Excerpt(value))
	}
	return object, nil
}

func compileReply(spec *v1alpha1.MockReply) (reply, strict.Problems) {
	var problems strict.Problems
	r := reply{times: spec.Times, failure: spec.Error}
	if spec.Args != nil {
		r.args = cached(objects, &problems, "args", string(spec.Args))
	}
	if spec.Where != "" {
		r.where = cached(conditions, &problems, "where", spec.Where)
	}
	if spec.Times < 0 {
		problems.Add("times", "must be 1 or more; leave it out for a reply that always answers")
	}

	answers := 0
	if spec.Result != nil {
		r.result = cached(results, &problems, "result", string(spec.Result))
		answers++
	}
	if spec.ResultFrom != "" {
		r.resultFrom = cached(formulas, &problems, "resultFrom", spec.ResultFrom)
		answers++
	}
	if spec.Error != "" {
		answers++
	}
	if answers != 1 {
		problems.Add("", "needs exactly one of result, resultFrom and error")
	}
	if spec.Delay != "" {
		if r.delay = spec.Delay.Value(); r.delay <= 0 {
			problems.Add("delay", "%.40q is not a length of time; write one such as 500ms or 30s", spec.Delay)
		}
	}

	switch {
	case spec.Effect != nil && spec.EffectFrom != "":
		problems.Add("", "has both effect and effectFrom; keep one")
	case spec.Effect != nil:
		r.effect = cached(objects, &problems, "effect", string(spec.Effect))
	case spec.EffectFrom != "":
		r.effectFrom = cached(patches, &problems, "effectFrom", spec.EffectFrom)
	}
	return r, problems
}

func answersAll(spec *v1alpha1.MockReply) bool {
	return spec.Args == nil && spec.Where == "" && spec.Times == 0
}

func variables(args, state map[string]any) map[string]any {
	return map[string]any{"args": args, "state": state}
}

func (r *reply) fits(args, state map[string]any) (bool, error) {
	if jsonvalue.Subset(r.args, args) != nil {
		return false, nil
	}
	if r.where == nil {
		return true, nil
	}
	return r.where.Holds(variables(args, state))
}

// evaluate gives the result and the effect, both from the state before the call.
func (r *reply) evaluate(args, state map[string]any) (result jsontext.Value, effect map[string]any, err error) {
	result, effect = r.result, r.effect
	if r.resultFrom != nil {
		value, err := r.resultFrom.Eval(variables(args, state))
		if err != nil {
			return nil, nil, err
		}
		result = jsonvalue.Append(nil, value)
	}
	if r.effectFrom != nil {
		value, err := r.effectFrom.Eval(variables(args, state))
		if err != nil {
			return nil, nil, err
		}
		var isObject bool
		if effect, isObject = value.(map[string]any); !isObject {
			return nil, nil, errors.New("effectFrom must give an object, and gave " + jsonvalue.Excerpt(value))
		}
	}
	return result, effect, nil
}

// patched applies a JSON merge patch. It copies what it changes, since trials share their initial state.
func patched(state, patch map[string]any) map[string]any {
	next := make(map[string]any, len(state)+len(patch))
	maps.Copy(next, state)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(next, key)
		case map[string]any:
			inner, _ := next[key].(map[string]any)
			next[key] = patched(inner, value)
		default:
			next[key] = value
		}
	}
	return next
}
