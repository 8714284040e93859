package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/evalatch/evalatch/internal/trace"
)

// maxCost stops an expression after roughly this many operations.
const maxCost = 1_000_000

// dialect is a CEL environment. It is built on first use, so a dataset without CEL pays nothing.
type dialect struct {
	variables string
	env       func() (*cel.Env, error)
}

func newDialect(variables string, declare func() []cel.EnvOption) dialect {
	return dialect{variables, sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(append(declare(),
			ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.TwoVarComprehensions(), cel.OptionalTypes(),
			cel.CrossTypeNumericComparisons(true), cel.ASTValidators(cel.ValidateRegexLiterals()),
		)...)
	})}
}

func jsonObject() *cel.Type { return cel.MapType(cel.StringType, cel.DynType) }

var (
	compileWhere = newDialect("args, result and error", func() []cel.EnvOption {
		return []cel.EnvOption{
			cel.Variable("args", jsonObject()), cel.Variable("result", cel.DynType), cel.Variable("error", cel.StringType),
		}
	}).compile

	compileExpression = newDialect("output, events, calls, state, usage, input and context", func() []cel.EnvOption {
		return []cel.EnvOption{
			cel.Variable("output", cel.DynType), cel.Variable("state", cel.DynType), cel.Variable("usage", jsonObject()),
			cel.Variable("events", cel.ListType(jsonObject())), cel.Variable("calls", cel.ListType(jsonObject())),
			cel.Variable("input", cel.StringType), cel.Variable("context", cel.DynType),
		}
	}).compile
)

// program is a compiled CEL condition.
type program struct {
	source   string
	compiled cel.Program
}

func (d dialect) compile(source string) (*program, error) {
	env, err := d.env()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("invalid CEL at column %d of %q: %s; write a condition over %s",
			first.Location.Column()+1, source, strings.TrimSuffix(first.Message, " (in container '')"), d.variables)
	}
	if kind := ast.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf("%q gives %s; write a condition that is true or false", source, ast.OutputType())
	}
	compiled, err := env.Program(ast, cel.EvalOptions(cel.OptOptimize), cel.CostLimit(maxCost))
	if err != nil {
		return nil, fmt.Errorf("invalid CEL %q: %w", source, err)
	}
	return &program{source: strings.Join(strings.Fields(source), " "), compiled: compiled}, nil
}

// variables serve one evaluation.
type variables interface {
	cel.Activation
	spoiledBy() error
}

func (p *program) holds(of variables) (bool, error) {
	value, _, err := p.compiled.Eval(of)
	if err = cmp.Or(err, of.spoiledBy()); err != nil {
		return false, fmt.Errorf("cannot evaluate %s: %w", p.source, err)
	}
	holds, isBool := value.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("%s gave a %s, not true or false", p.source, value.Type().TypeName())
	}
	return bool(holds), nil
}

// expression is a condition over the whole trace.
type expression struct {
	*program
	input   *string
	context json.RawMessage
}

func (b *builder) expression(place, source string) check {
	return expression{cached(b, place, cacheKey{"cel", source}, compileExpression), b.input, b.scenario.Context}
}

func (c expression) grade(t *trace.Trace) trace.Score {
	holds, err := c.holds(&traceVariables{trace: t, input: c.input, context: c.context})
	switch {
	case err != nil:
		return unknown(err)
	case !holds:
		return broken("%s is false", c.source)
	default:
		return held("true")
	}
}
