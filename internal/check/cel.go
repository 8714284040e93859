package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/evalatch/evalatch/internal/formula"
	"github.com/evalatch/evalatch/internal/trace"
)

func jsonObject() *cel.Type { return cel.MapType(cel.StringType, cel.DynType) }

var (
	overEvent = formula.Declare("args, result and error", func() []cel.EnvOption {
		return []cel.EnvOption{
			cel.Variable("args", jsonObject()), cel.Variable("result", cel.DynType), cel.Variable("error", cel.StringType),
		}
	})

	overTrace = formula.Declare("output, events, calls, state, usage, turns, input and context", func() []cel.EnvOption {
		objects := cel.ListType(jsonObject())
		return []cel.EnvOption{
			cel.Variable("output", cel.DynType), cel.Variable("state", cel.DynType), cel.Variable("usage", jsonObject()),
			cel.Variable("events", objects), cel.Variable("calls", objects), cel.Variable("turns", objects),
			cel.Variable("input", cel.StringType), cel.Variable("context", cel.DynType),
		}
	})
)

// program is a compiled CEL condition.
type program struct {
	*formula.Formula
	reads reads
}

func compileWhere(source string) (*program, error)      { return compileCondition(overEvent, source) }
func compileExpression(source string) (*program, error) { return compileCondition(overTrace, source) }

func compileCondition(language formula.Language, source string) (*program, error) {
	compiled, err := language.Compile(source)
	if mistake, ok := errors.AsType[*formula.Mistake](err); ok {
		return nil, fmt.Errorf("invalid CEL at column %d of %q: %s; write a condition over %s", mistake.Column, source, mistake.Cause, mistake.Variables)
	} else if err != nil {
		return nil, err
	}
	if kind := compiled.Type.Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf("%q gives %s; write a condition that is true or false", source, compiled.Type)
	}
	return &program{compiled, readBy(compiled.AST)}, nil
}

// variables serve one evaluation.
type variables interface {
	cel.Activation
	SpoiledBy() error
}

func (p *program) holds(of variables) (bool, error) {
	value, err := p.Run(of)
	if err = cmp.Or(err, of.SpoiledBy()); err != nil {
		return false, fmt.Errorf("cannot evaluate %.200s: %w", p.Source, err)
	}
	holds, isBool := value.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("%s gave a %s, not true or false", p.Source, value.Type().TypeName())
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
	compiled := cached(b, place, b.expressions, source)
	if compiled != nil && compiled.reads.input && b.input == nil {
		b.refuse(place, "reads input, but there is no single one here; use turns[0].input")
	}
	return expression{compiled, b.input, b.scenario.Context}
}

func (c expression) grade(t *trace.Trace) trace.Score {
	if err := unseen(t, c.reads.subjects...); err != nil {
		return unknown(err)
	}
	holds, err := c.holds(&traceVariables{values: valuesOf(t.Redacted), trace: t, input: c.input, context: c.context})
	switch {
	case err != nil:
		return unknown(err)
	case !holds:
		return broken("%s is false", c.Source)
	default:
		return held("true")
	}
}
