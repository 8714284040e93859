package check

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/evalatch/evalatch/internal/trace"
)

// reads is what an expression's text shows it to be about. Its value would not tell:
// "no event is a handoff" is true of every trace whose source cannot see one.
type reads struct {
	input    bool
	subjects []subject
}

func readBy(expression *ast.AST) (r reads) {
	var events, calls bool
	var kinds, tools []subject
	ast.PostOrderVisit(expression.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name := e.AsIdent()
		r.input, events, calls = r.input || name == "input", events || name == "events", calls || name == "calls"
		// A literal covers e.?handoff, e["handoff"] and "handoff" in e.
		kind := trace.Kind(e.AsSelect().FieldName() + literalText(e))
		if slices.Contains([]trace.Kind{trace.Tool, trace.State, trace.Approval, trace.Handoff, trace.Guardrail}, kind) {
			kinds = append(kinds, subject{kind, "*"})
		}
		tools = append(tools, comparedTools(e.AsCall())...)
	}))
	if calls {
		r.subjects = append(r.subjects, anyTool)
	}
	if events {
		r.subjects = append(r.subjects, kinds...)
	}
	if calls || events {
		r.subjects = append(r.subjects, tools...)
	}
	return r
}

// comparedTools finds the names in c.tool == "a", c.tool != "a" and c.tool in ["a", "b"].
func comparedTools(call ast.CallExpr) (tools []subject) {
	isTool := func(e ast.Expr) bool { return e.AsSelect().FieldName() == string(trace.Tool) }
	if !slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, call.FunctionName()) || !slices.ContainsFunc(call.Args(), isTool) {
		return nil
	}
	for _, operand := range slices.Concat(call.Args(), call.Args()[1].AsList().Elements()) {
		if name := literalText(operand); name != "" {
			tools = append(tools, subject{trace.Tool, name})
		}
	}
	return tools
}

func literalText(e ast.Expr) (text string) {
	if e.Kind() == ast.LiteralKind {
		text, _ = e.AsLiteral().Value().(string)
	}
	return text
}
