package formula

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

const (
	// MaxCost stops an expression after roughly this many operations.
	MaxCost = 1_000_000
	// MaxValueBytes bounds each value that an expression makes. A list that holds one value many times costs little, and is large.
	MaxValueBytes = 32 << 20
	// MaxReads bounds the members of its variables that an evaluation looks at, since comparing two objects of any depth costs as little as comparing their sizes.
	MaxReads = 10_000_000

	// unitBytes is what a number, an item or that much text counts for.
	unitBytes = 16
	maxUnits  = MaxValueBytes / unitBytes
)

var (
	errTooCostly = fmt.Errorf("it is over the CEL cost limit of %d; loop over less, or use a check that is made for it", MaxCost)
	errTooLarge  = fmt.Errorf("it makes a value over the CEL limit of %d MiB", MaxValueBytes>>20)
	errReadsMuch = fmt.Errorf("it reads more than the CEL limit of %d values; compare less inside its loops", MaxReads)
)

func limits() []cel.ProgramOption {
	sizes := types.NewSizeCalculator(
		types.SizeCalculatorMaxDepth(jsonvalue.MaxDepth), types.SizeCalculatorMaxTraversal(maxUnits), types.SizeCalculatorStringUnitLength(unitBytes))
	// A list that a loop is building is weighed whole each time, so inside a loop only the first turn and some others are.
	tracking := cel.MemoryTracking(types.MemoryTrackerSizeCalculator(sizes), types.MemoryTrackerSampleInterval(512))
	return []cel.ProgramOption{cel.CostLimit(MaxCost), tracking, cel.MemoryLimit(maxUnits)}
}

// Run evaluates the expression, and names the limit that stopped it if one did.
func (f *Formula) Run(variables any) (ref.Val, error) {
	value, _, err := f.program.Eval(variables)
	if stopped, ok := errors.AsType[interpreter.EvalCancelledError](err); ok {
		switch stopped.Cause {
		case interpreter.CostLimitExceeded:
			err = errTooCostly
		case interpreter.MemoryLimitExceeded:
			err = errTooLarge
		}
	}
	return value, err
}

// stop ends an evaluation as CEL's own limits do. An error value would not: || and && pass over those.
func stop(cause error) { panic(interpreter.EvalCancelledError{Message: cause.Error()}) }

// AggregateSize keeps CEL from reading all of a variable, and so what was removed from it, only to weigh it.
func (adaptedMap) AggregateSize(types.AggregateSizer) uint32 { return 1 }

// AggregateSize counts the items for the same reason.
func (l adaptedList) AggregateSize(types.AggregateSizer) uint32 {
	return 1 + uint32(l.Size().(types.Int))
}

// writers give the size of what a function would make. CEL weighs a result only once it has made it.
var writers = map[string]func(args []ref.Val) int{
	"replace": func(args []ref.Val) int {
		text, old, with := string(args[0].(types.String)), string(args[1].(types.String)), args[2].(types.String)
		count := strings.Count(text, old)
		if len(args) > 3 && args[3].(types.Int) >= 0 {
			count = min(count, int(args[3].(types.Int)))
		}
		return len(text) + count*(len(with)-len(old))
	},
	"join": func(args []ref.Val) int {
		size := weigh(args[0], MaxValueBytes)
		if len(args) > 1 {
			size += len(args[1].(types.String)) * int(args[0].(traits.Lister).Size().(types.Int))
		}
		return size
	},
	"format":  func(args []ref.Val) int { return weigh(args[1], MaxValueBytes) },
	"flatten": func(args []ref.Val) int { return unitBytes * countNested(args[0], maxUnits) },
}

// withBoundedWriters makes those functions refuse a result that is too large before they make it.
func withBoundedWriters(env *cel.Env) (*cel.Env, error) {
	var options []cel.EnvOption
	for name, sizeOf := range writers {
		function := env.Functions()[name]
		bindings, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range function.OverloadDecls() {
			plain := bindings[slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == overload.ID() })]
			bounded := cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				switch {
				case sizeOf(args) > MaxValueBytes:
					stop(errTooLarge)
				case plain.Unary != nil:
					return plain.Unary(args[0])
				case plain.Binary != nil:
					return plain.Binary(args[0], args[1])
				}
				return plain.Function(args...)
			})
			options = append(options, cel.Function(name, cel.MemberOverload(overload.ID(), overload.ArgTypes(), overload.ResultType(), bounded)))
		}
	}
	return env.Extend(options...)
}

// weigh is about the size of a value as text. It stops once that is over room.
func weigh(value ref.Val, room int) int {
	size := 1
	switch value := value.(type) {
	case types.String:
		size += len(value)
	case types.Bytes:
		size += len(value)
	case *types.Optional:
		if value.HasValue() {
			size += weigh(value.GetValue(), room)
		}
	case traits.Iterable:
		mapper, isMap := value.(traits.Mapper)
		for it := value.Iterator(); size <= room && it.HasNext() == types.True; {
			item := it.Next()
			if size += weigh(item, room-size); isMap {
				size += weigh(mapper.Get(item), room-size)
			}
		}
	default:
		size = unitBytes
	}
	return size
}

// countNested counts a value, and the items of the lists within lists. It stops once they are over room.
func countNested(value ref.Val, room int) int {
	count := 1
	if list, isList := value.(traits.Lister); isList {
		for it := list.Iterator(); count <= room && it.HasNext() == types.True; {
			count += countNested(it.Next(), room-count)
		}
	}
	return count
}

// loosenKeys has the computed keys of maps checked at run time. In {x: x} the type of x doubles, and the checker's work with each repeat.
func loosenKeys(parsed *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(parsed)
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		if expr.Kind() != ast.MapKind {
			return
		}
		for _, entry := range expr.AsMap().Entries() {
			if key := entry.AsMapEntry().Key(); key.Kind() != ast.LiteralKind {
				id++
				inner := factory.NewUnspecifiedExpr(id)
				inner.SetKindCase(key)
				if place, found := parsed.SourceInfo().GetOffsetRange(key.ID()); found {
					parsed.SourceInfo().SetOffsetRange(id, place)
				}
				key.SetKindCase(factory.NewCall(key.ID(), "dyn", inner))
			}
		}
	}))
}
