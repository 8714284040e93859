package formula

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/parser"
)

// grammar is an environment with cel-go's hand-written parser, which is many times faster than the generated one and has no EnvOption.
type grammar struct {
	*cel.Env
	quick *parser.Parser
}

func grammarOf(env *cel.Env) (grammar, error) {
	quick, err := parser.NewParser(parser.EnablePrattParser(true), parser.EnableOptionalSyntax(true), parser.Macros(env.Macros()...))
	return grammar{env, quick}, err
}

// parse leaves what the quick parser refuses to the environment's own, whose messages say what was expected.
func (g grammar) parse(text string) (*cel.Ast, *cel.Issues) {
	source := common.NewTextSource(text)
	tree, mistakes := g.quick.Parse(source)
	if len(mistakes.GetErrors()) > 0 {
		return g.Parse(text)
	}
	// Only a message makes a cel.Ast, and a copy through one would cost more than the parsing.
	parsed := cel.ParsedExprToAstWithSource(nil, source)
	*parsed.NativeRep() = *tree
	return parsed, nil
}
