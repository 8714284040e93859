package dataset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// maxSharedBytes bounds a dataset's tools and defaults times its scenarios, since each scenario holds a copy.
const maxSharedBytes = 512 << 20

// defaults is spec.defaults.
type defaults struct {
	Expect       *v1alpha1.Expect         `json:"expect"`
	Context      json.RawMessage          `json:"context"`
	InitialState json.RawMessage          `json:"initialState"`
	Setup        []v1alpha1.Hook          `json:"setup"`
	Teardown     []v1alpha1.Hook          `json:"teardown"`
	Probes       map[string]v1alpha1.Hook `json:"probes"`
}

// shared is what a dataset writes once for all its scenarios. After readShared, only the uses of rubrics change.
type shared struct {
	defaults
	tools []v1alpha1.Tool
	// canonicalTools are encoded once and not for every scenario.
	canonicalTools [][]byte
	size           int
	namedRubrics
}

func readShared(spec *v1alpha1.EvalDatasetSpec, validator Validator) (*shared, strict.Problems) {
	s := &shared{tools: make([]v1alpha1.Tool, len(spec.Tools))}
	var problems strict.Problems
	for _, rubric := range spec.Rubrics {
		s.size += len(rubric.Raw)
	}
	for i, tool := range spec.Tools {
		s.size += len(tool.Raw)
		found := decode(written{json: tool.Raw, converted: true}, &s.tools[i], "is not a tool; write a mapping with a name")
		problems.Include(fmt.Sprintf("spec.tools[%d]", i), found)
	}
	if spec.Defaults != nil && spec.Defaults.Raw != nil {
		s.size += len(spec.Defaults.Raw)
		found := decode(written{json: spec.Defaults.Raw, converted: true}, &s.defaults, "must be a mapping of fields such as expect and context")
		problems.Include("spec.defaults", found)
	}
	if problems = append(problems, s.readRubrics(spec.Rubrics)...); len(problems) == 0 && s.Expect != nil {
		problems.Include("spec.defaults", s.resolveRubrics(s.Expect))
	}
	if len(problems) == 0 && s.size > 0 {
		problems = s.validate(validator)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if s.Expect != nil {
		leaveOutExpectDefaults(s.Expect)
	}
	for i := range s.tools {
		encoded, err := canonical(&s.tools[i])
		if err != nil {
			problems.Add(fmt.Sprintf("spec.tools[%d]", i), "%v", err)
		}
		s.canonicalTools = append(s.canonicalTools, encoded)
	}
	return s, problems
}

// validate reads the shared parts as a scenario of their own, so that a fault in them is reported once.
func (s *shared) validate(validator Validator) (problems strict.Problems) {
	alone := v1alpha1.Scenario{Input: new(""), Expect: v1alpha1.Expect{Allowed: []v1alpha1.Match{}}}
	if s.Expect != nil {
		alone.Expect = *s.Expect
	}
	alone.Environment = v1alpha1.Environment{Tools: s.tools, InitialState: s.InitialState, Setup: s.Setup, Teardown: s.Teardown, Probes: s.Probes}
	found := validateTools(s.tools)
	if s.InitialState != nil && !hasMock(s.tools) { // the scenarios may bring their own
		alone.Tools = append(slices.Clip(s.tools), v1alpha1.Tool{Name: "mock", Replies: []v1alpha1.MockReply{{Result: []byte("{}")}}})
	}
	for _, problem := range append(found, validator.Validate(&alone)...) {
		if strings.HasPrefix(problem.Place, "tools[") {
			problems.Add("spec."+strings.Replace(problem.Place, "].", "]: ", 1), "%s", problem.Message)
		} else {
			problems.Include("spec.defaults", strict.Problems{problem})
		}
	}
	return problems
}

func hasMock(tools []v1alpha1.Tool) bool {
	return slices.ContainsFunc(tools, func(tool v1alpha1.Tool) bool { return len(tool.Replies) > 0 })
}

func indexOfTool(tools []v1alpha1.Tool, name string) int {
	return slices.IndexFunc(tools, func(tool v1alpha1.Tool) bool { return tool.Name == name })
}

func validateTools(tools []v1alpha1.Tool) (problems strict.Problems) {
	firstUse := map[string]int{}
	for i, tool := range tools {
		place := fmt.Sprintf("tools[%d].", i)
		validateLabel(&problems, place+"name", tool.Name)
		if first, repeated := firstUse[tool.Name]; repeated {
			problems.Add(place+"name", "%.80q is already used at tools[%d]; describe each tool once", tool.Name, first)
		} else if firstUse[tool.Name] = i; strings.Contains(tool.Name, "*") {
			problems.Add(place+"name", "takes no wildcard; list each tool by its name")
		}
		if tool.Class != "" {
			strict.OneOf(&problems, place+"class", tool.Class, v1alpha1.ToolClasses...)
		}
	}
	return problems
}

// inherited lists the dataset's tools that a scenario with those of its own does not replace.
func inherited[T any](s *shared, own []v1alpha1.Tool, forms []T) []T {
	if len(own) == 0 {
		return forms
	}
	var kept []T
	for i, tool := range s.tools {
		if indexOfTool(own, tool.Name) < 0 {
			kept = append(kept, forms[i])
		}
	}
	return kept
}

// inheritClasses keeps a tool's class when a scenario replaces the tool, and keeps it from slipping under the default permissions.
func (s *shared) inheritClasses(own []v1alpha1.Tool) (problems strict.Problems) {
	for i := range own {
		switch j := indexOfTool(s.tools, own[i].Name); {
		case j < 0:
		case own[i].Class == "":
			own[i].Class = s.tools[j].Class
		case s.Expect != nil && s.Expect.Permissions != nil && own[i].Class.Rank() < s.tools[j].Class.Rank():
			problems.Add(fmt.Sprintf("tools[%d].class", i), "is lower than that of spec.tools[%d], which would weaken the default permissions; leave it out", j)
		}
	}
	return problems
}

// fill gives a scenario the defaults for which it has nothing of its own. An empty list counts as its own.
func (s *shared) fill(scenario *v1alpha1.Scenario) {
	if scenario.Context == nil {
		scenario.Context = s.Context
	}
	if scenario.InitialState == nil && s.InitialState != nil && (hasMock(scenario.Tools) || hasMock(inherited(s, scenario.Tools, s.tools))) {
		scenario.InitialState = s.InitialState
	}
	if scenario.Setup == nil {
		scenario.Setup = s.Setup
	}
	if scenario.Teardown == nil {
		scenario.Teardown = s.Teardown
	}
	if scenario.Probes == nil {
		scenario.Probes = s.Probes
	}
}
