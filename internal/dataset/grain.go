package dataset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// validateGrain makes sure that a scenario is at most one of a step, a turn, a scripted thread and a simulated one.
func validateGrain(scenario *v1alpha1.Scenario) (problems strict.Problems) {
	hasInput, hasTurns, simulates := scenario.Input != nil, scenario.Turns != nil, scenario.Simulate != nil
	switch {
	case hasInput && (hasTurns || simulates), hasTurns && simulates:
		problems.Add("", "has more than one of input, turns and simulate; keep one")
	case scenario.Step != nil && !hasInput:
		problems.Add("step", "goes only with input, since it asks for one decision; remove it, or use input")
	}
	if scenario.Step != nil {
		for i, message := range scenario.Step.Messages {
			validateMessage(&problems, fmt.Sprintf("step.messages[%d]", i), message)
		}
	}
	if hasTurns {
		validateTurns(&problems, scenario.Turns)
	}
	if simulates {
		validateSimulation(&problems, scenario)
	}
	return problems
}

func validateMessage(problems *strict.Problems, place string, message v1alpha1.Message) {
	strict.OneOf(problems, place+".role", message.Role, v1alpha1.RoleUser, v1alpha1.RoleAssistant)
	switch isCall := message.Tool != ""; {
	case !isCall && (message.Args != nil || message.Result != nil):
		problems.Add(place+".tool", "is required with args or result; name the tool that was called")
	case isCall == (message.Content != ""):
		problems.Add(place, "needs exactly one of content and tool; give a text and a call a message each")
	case isCall && message.Role == v1alpha1.RoleUser:
		problems.Add(place+".role", "must be assistant for a call")
	case isCall && message.Result == nil:
		problems.Add(place+".result", "is required; write what the tool answered")
	}
	validateArgs(problems, place, message.Args)
}

func validateTurns(problems *strict.Problems, turns []v1alpha1.Turn) {
	if len(turns) == 0 || len(turns) > v1alpha1.MaxTurns {
		problems.Add("turns", "has %d turns; give it 1 to %d", len(turns), v1alpha1.MaxTurns)
		return
	}
	for i, turn := range turns {
		place := fmt.Sprintf("turns[%d]", i)
		if turn.Approval != nil {
			strict.OneOf(problems, place+".approval.decision", turn.Approval.Decision, v1alpha1.ApprovalGranted, v1alpha1.ApprovalDenied)
			validateArgs(problems, place+".approval", turn.Approval.Args)
		} else if turn.Input == nil {
			problems.Add(place+".input", "is required; write what the user says, or give an approval")
		}
	}
}

func validateArgs(problems *strict.Problems, place string, args json.RawMessage) {
	if args != nil && jsontext.Value(args).Kind() != '{' {
		problems.Add(place+".args", "must map argument names to values")
	}
}

func validateSimulation(problems *strict.Problems, scenario *v1alpha1.Scenario) {
	if strings.TrimSpace(scenario.Simulate.Goal) == "" {
		problems.Add("simulate.goal", "is required; write what the user wants to get done")
	}
	if most := scenario.Simulate.MaxTurns; most < 0 || most > v1alpha1.MaxTurns {
		problems.Add("simulate.maxTurns", "must be 1 to %d", v1alpha1.MaxTurns)
	}
	const advice = "cannot be %s with simulate, which explores and decides nothing; script the thread under turns"
	if scenario.Risk == v1alpha1.RiskHigh {
		problems.Add("risk", advice, scenario.Risk)
	}
	if scenario.Tier == v1alpha1.TierGolden {
		problems.Add("tier", advice, scenario.Tier)
	}
}

// Unasked is an error if any of the scenarios has no input yet, or has a todo. Such a dataset is a specification, and can be neither run nor frozen.
func Unasked(scenarios []Entry) error {
	i := slices.IndexFunc(scenarios, func(entry Entry) bool { return entry.Unasked })
	if i < 0 {
		return nil
	}
	if todo := scenarios[i].Scenario().Todo; len(todo) > 0 {
		return fmt.Errorf("scenario %q has a todo, %.200q; do what it says and remove it", scenarios[i].ID, todo[0])
	}
	return fmt.Errorf("scenario %q has no input yet; write what the user says to the agent, or give turns or simulate", scenarios[i].ID)
}
