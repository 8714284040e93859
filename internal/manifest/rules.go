package manifest

import (
	"errors"
	"net/url"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/parser"
)

// rule is a CEL validation of a CRD.
type rule struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

// ruleEnv has standard CEL, and those of Kubernetes' functions that the CRDs call.
var ruleEnv = sync.OnceValues(func() (*cel.Env, error) {
	isURL := func(text ref.Val) ref.Val {
		_, err := url.ParseRequestURI(string(text.(types.String)))
		return types.Bool(err == nil)
	}
	return cel.NewEnv(cel.Function("isURL", cel.Overload("is_url", []*cel.Type{cel.StringType}, cel.BoolType, cel.UnaryBinding(isURL))))
})

// holds is false for a rule that cannot be evaluated, as on the API server.
func (r rule) holds(self any) bool {
	if strings.Contains(r.Rule, "oldSelf") { // it judges only updates
		return true
	}
	program, err := r.program()
	if err != nil {
		return false
	}
	result, _, err := program.Eval(map[string]any{"self": self})
	return err == nil && result == types.True
}

// program leaves out the type check, which the API server makes when it takes the CRD.
func (r rule) program() (cel.Program, error) {
	env, err := ruleEnv()
	if err != nil {
		return nil, err
	}
	// The default parser takes several milliseconds to warm up, which a dataset without CEL would not spend otherwise.
	reader, err := parser.NewParser(parser.Macros(parser.AllMacros...), parser.EnablePrattParser(true))
	if err != nil {
		return nil, err
	}
	parsed, issues := reader.Parse(common.NewTextSource(r.Rule))
	if len(issues.GetErrors()) > 0 {
		return nil, errors.New(issues.ToDisplayString())
	}
	return env.PlanProgram(parsed)
}
