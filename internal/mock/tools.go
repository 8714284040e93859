// Package mock serves a scenario's tools over MCP and plain HTTP, and keeps its own record of each trial's calls.
package mock

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// Tools is a scenario's tools, compiled. Any number of trials may share it.
type Tools struct {
	all []*tool
	// mocks are those that have replies.
	mocks []*tool
	// initial is nil if the scenario has neither an initial state nor an effect.
	initial map[string]any
}

type tool struct {
	name, description string
	schema            *schema
	replies           []reply
}

// Validate checks a scenario's environment, apart from its tools' names and classes. It is safe for concurrent use.
func Validate(scenario *v1alpha1.Scenario) strict.Problems {
	env := &scenario.Environment
	var problems strict.Problems
	if len(env.Tools) > 0 || env.InitialState != nil {
		_, problems = compile(env)
	}
	return append(problems, validateHooks(env)...)
}

// Compile returns nil if there are no tools.
func Compile(env *v1alpha1.Environment) (*Tools, error) {
	if env == nil || len(env.Tools) == 0 {
		return nil, nil
	}
	tools, problems := compile(env)
	if len(problems) > 0 {
		return nil, problems
	}
	return tools, nil
}

func compile(env *v1alpha1.Environment) (*Tools, strict.Problems) {
	var problems strict.Problems
	tools := &Tools{}
	for i := range env.Tools {
		compiled, found := compileTool(&env.Tools[i])
		for _, problem := range found {
			problems.Add(fmt.Sprintf("tools[%d].%s", i, problem.Place), "%s", problem.Message)
		}
		tools.all = append(tools.all, compiled)
		if len(compiled.replies) > 0 {
			tools.mocks = append(tools.mocks, compiled)
		}
		if slices.ContainsFunc(compiled.replies, func(r reply) bool { return r.effect != nil || r.effectFrom != nil }) {
			tools.initial = map[string]any{}
		}
	}
	if env.InitialState != nil {
		tools.initial = cached(objects, &problems, "initialState", string(env.InitialState))
		// A check on the state would hold or break whatever the agent did.
		if len(tools.mocks) == 0 {
			problems.Add("initialState", "only mock tools use it; give a tool replies, or prepare real state with setup")
		}
	}
	return tools, problems
}

func compileTool(spec *v1alpha1.Tool) (*tool, strict.Problems) {
	var problems strict.Problems
	compiled := &tool{name: spec.Name, description: spec.Description, schema: anyArguments, replies: make([]reply, len(spec.Replies))}
	if spec.InputSchema != nil {
		compiled.schema = cached(schemas, &problems, "inputSchema", string(spec.InputSchema))
	}
	for i := range spec.Replies {
		var found strict.Problems
		compiled.replies[i], found = compileReply(&spec.Replies[i])
		if i > 0 && answersAll(&spec.Replies[i-1]) {
			found.Add("", "is never reached, since the reply before it answers every call; put it first, or give that one args, where or times")
		}
		for _, problem := range found {
			problems.Add(strings.TrimSuffix(fmt.Sprintf("replies[%d].%s", i, problem.Place), "."), "%s", problem.Message)
		}
	}
	return compiled, problems
}

func (t *Tools) find(name string) *tool {
	for _, tool := range t.all {
		if tool.name == name {
			return tool
		}
	}
	return nil
}

func (t *tool) describe() v1alpha1.ToolSchema {
	return v1alpha1.ToolSchema{Name: t.name, Description: t.description, InputSchema: &runtime.RawExtension{Raw: []byte(t.schema.source)}}
}
