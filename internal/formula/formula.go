// Package formula evaluates the CEL with which users map JSON to JSON. Values are those of jsonvalue, so no number loses a digit.
package formula

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
)

// Language is CEL over some variables. It is built on first use, so a run without CEL pays nothing.
type Language struct {
	variables string
	env       func() (grammar, error)
}

// Over declares variables that may hold any JSON.
func Over(names ...string) Language {
	return Declare(strings.Join(names, ", "), func() (variables []cel.EnvOption) {
		for _, name := range names {
			variables = append(variables, cel.Variable(name, cel.DynType))
		}
		return variables
	})
}

// Declare takes typed variables, and their names for messages.
func Declare(names string, variables func() []cel.EnvOption) Language {
	return Language{names, sync.OnceValues(func() (grammar, error) {
		env, err := cel.NewEnv(append(variables(),
			ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.TwoVarComprehensions(), cel.OptionalTypes(),
			cel.CrossTypeNumericComparisons(true), cel.ASTValidators(cel.ValidateRegexLiterals()),
		)...)
		if err == nil {
			env, err = withBoundedWriters(env)
		}
		if err != nil {
			return grammar{}, err
		}
		return grammarOf(env)
	})}
}

// Formula is a compiled expression. It is safe for concurrent use.
type Formula struct {
	// Source is the expression on one line.
	Source string
	Type   *cel.Type
	AST    *ast.AST

	program cel.Program
}

// Mistake is what is wrong with an expression as it was written.
type Mistake struct {
	Column int
	Cause  string
	// Variables names those that the expression may use.
	Variables string
}

func (m *Mistake) Error() string {
	message := fmt.Sprintf("bad CEL at column %d: %s", m.Column, m.Cause)
	if strings.Contains(m.Cause, "undeclared reference") {
		message += "; the variables here are " + m.Variables
	}
	return message
}

// Compile gives an error that names the column and the cause.
func (l Language) Compile(source string) (*Formula, error) {
	env, err := l.env()
	if err != nil {
		return nil, err
	}
	checked, issues := env.parse(source)
	if issues.Err() == nil {
		loosenKeys(checked.NativeRep())
		checked, issues = env.Check(checked)
	}
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, &Mistake{first.Location.Column() + 1, strings.TrimSuffix(first.Message, " (in container '')"), l.variables}
	}
	program, err := env.Program(checked, append(limits(), cel.EvalOptions(cel.OptOptimize))...)
	if err != nil {
		return nil, fmt.Errorf("bad CEL: %w", err)
	}
	return &Formula{strings.Join(strings.Fields(source), " "), checked.OutputType(), checked.NativeRep(), program}, nil
}

// Eval gives the expression's value for those variables.
func (f *Formula) Eval(variables map[string]any) (any, error) {
	var adapter Adapter
	values := make(map[string]any, len(variables))
	for name, value := range variables {
		values[name] = adapter.NativeToValue(value)
	}
	result, err := f.Run(values)
	adapter.unbounded = true // the evaluation is over, and nothing would recover from its limit
	if err == nil && weigh(result, MaxValueBytes) > MaxValueBytes {
		err = errTooLarge
	}
	var value any
	if err == nil {
		value, err = toJSON(result)
	}
	if err == nil {
		err = adapter.SpoiledBy()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot evaluate %.200s: %w", f.Source, err)
	}
	return value, nil
}

// Holds evaluates a condition.
func (f *Formula) Holds(variables map[string]any) (bool, error) {
	value, err := f.Eval(variables)
	holds, isBool := value.(bool)
	if err == nil && !isBool {
		err = fmt.Errorf("%s is neither true nor false", f.Source)
	}
	return holds, err
}

func toJSON(value ref.Val) (any, error) {
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.String:
		return value.Value(), nil
	case types.Int, types.Uint:
		return json.Number(fmt.Sprint(value.Value())), nil
	case types.Double:
		if number := float64(value); !math.IsInf(number, 0) && !math.IsNaN(number) {
			return json.Number(strconv.FormatFloat(number, 'f', -1, 64)), nil
		}
	case *types.Optional:
		if !value.HasValue() {
			return nil, nil
		}
		return toJSON(value.GetValue())
	case *types.Err:
		return nil, value
	case traits.Lister:
		return listToJSON(value)
	case traits.Mapper:
		return mapToJSON(value)
	}
	return nil, fmt.Errorf("%v is not JSON", value.Value())
}

func listToJSON(list traits.Lister) (any, error) {
	items := []any{}
	for it := list.Iterator(); it.HasNext() == types.True; {
		item, err := toJSON(it.Next())
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func mapToJSON(mapper traits.Mapper) (_ any, err error) {
	object := map[string]any{}
	for it := mapper.Iterator(); it.HasNext() == types.True && err == nil; {
		key := it.Next()
		object[fmt.Sprint(key.Value())], err = toJSON(mapper.Get(key))
	}
	return object, err
}
