package manifest

import (
	"net/url"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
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
	parsed, issues := env.Parse(r.Rule)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	return env.Program(parsed)
}
