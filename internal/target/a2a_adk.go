package target

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/trace"
)

// A2A says nothing of tool calls, usage or approvals. This file holds the conventions of Google's ADK and of kagent.

const (
	partCall        = "function_call"
	partResponse    = "function_response"
	partCode        = "executable_code"
	adkConfirmation = "adk_request_confirmation"
	kagentApprovals = "https://kagent.dev/extensions/hitl/v1"
)

type a2aMetadata struct {
	ADKType    string `json:"adk_type"`
	KagentType string `json:"kagent_type"`
	PartType   string `json:"kagent.dev/a2a/part-type"`

	ADKPartial       bool `json:"adk_partial"`
	KagentPartial    bool `json:"kagent_partial"`
	KagentADKPartial bool `json:"kagent_adk_partial"`

	ADKThought    bool `json:"adk_thought"`
	KagentThought bool `json:"kagent_thought"`
	Thought       bool `json:"kagent.dev/a2a/thought"`

	ADKLongRunning    bool `json:"adk_is_long_running"`
	KagentLongRunning bool `json:"kagent_is_long_running"`

	ADKUsage    *a2aUsage `json:"adk_usage_metadata"`
	KagentUsage *a2aUsage `json:"kagent_usage_metadata"`
	Usage       *a2aUsage `json:"kagent.dev/a2a/usage"`
	// TaskUsage covers all turns of the task.
	TaskUsage *struct {
		Input     *float64 `json:"inputTokens"`
		Output    *float64 `json:"outputTokens"`
		Cached    *float64 `json:"cachedInputTokens"`
		Reasoning *float64 `json:"reasoningTokens"`
	} `json:"https://kagent.dev/extensions/usage/v1"`

	ADKApp    string `json:"adk_app_name"`
	KagentApp string `json:"kagent_app_name"`
	Position  string `json:"kagent.dev/a2a/timeline-position"`

	Approvals struct {
		Type  string `json:"type"`
		Tools []struct {
			ID     string `json:"id"`
			CallID string `json:"call_id"`
			Name   string `json:"name"`
		} `json:"tools"`
	} `json:"https://kagent.dev/extensions/hitl/v1"`
}

func (m *a2aMetadata) partType() string { return cmp.Or(m.ADKType, m.KagentType, m.PartType) }
func (m *a2aMetadata) partial() bool    { return m.ADKPartial || m.KagentPartial || m.KagentADKPartial }
func (m *a2aMetadata) thought() bool    { return m.ADKThought || m.KagentThought || m.Thought }
func (m *a2aMetadata) usage() *a2aUsage { return cmp.Or(m.ADKUsage, m.KagentUsage, m.Usage) }

// longRunning marks a call that ADK takes out of its place and puts in the status of the waiting task.
func (m *a2aMetadata) longRunning() bool { return m.ADKLongRunning || m.KagentLongRunning }

// fromADK leaves out the keys of kagent's gateway, which it adds to any agent's reply.
func (m *a2aMetadata) fromADK() bool { return m.ADKApp != "" || m.KagentApp != "" }

// a2aUsage is that of one answer of the model. Python writes its names with underscores.
type a2aUsage struct {
	Prompt     *float64 `json:"promptTokenCount,case:ignore"`
	Candidates *float64 `json:"candidatesTokenCount,case:ignore"`
	Cached     *float64 `json:"cachedContentTokenCount,case:ignore"`
	Thoughts   *float64 `json:"thoughtsTokenCount,case:ignore"`
}

func (u *a2aUsage) usage() trace.Usage {
	if u == nil {
		return trace.Usage{}
	}
	usage := trace.Usage{InputTokens: u.Prompt, CacheReadTokens: u.Cached, ReasoningTokens: u.Thoughts}
	if u.Candidates != nil {
		usage.OutputTokens = new(*u.Candidates + orZero(u.Thoughts))
	}
	return usage
}

// adkFunction is the data of a call or of its response.
type adkFunction struct {
	ID       string         `json:"id,omitzero"`
	Name     string         `json:"name"`
	Args     jsontext.Value `json:"args,omitzero"`
	Response jsontext.Value `json:"response,omitzero"`
}

// failure finds a tool's error where ADK and MCP put it.
func (f *adkFunction) failure() jsontext.Value {
	var response struct {
		Error   jsontext.Value `json:"error"`
		IsError jsontext.Value `json:"isError"`
		Output  jsontext.Value `json:"output"`
	}
	if decode(f.Response, &response) != nil {
		return nil
	}
	if present(response.Error) {
		return response.Error
	}
	if response.IsError.Kind() == 't' {
		return f.Response
	}
	if output := response.Output; decode(output, &response) == nil && response.IsError.Kind() == 't' {
		return output
	}
	return nil
}

// refusal is whether the response stands in for a call that was denied. kagent's is not marked as an error.
func (f *adkFunction) refusal() bool {
	return present(f.failure()) || strings.Contains(string(f.Response), "Tool call was rejected by user")
}

// heldCalls are the calls that a waiting task has announced and will not make without approval.
func heldCalls(waiting *a2aPiece) (held []adkFunction) {
	for _, tool := range waiting.Metadata.Approvals.Tools {
		held = append(held, adkFunction{ID: cmp.Or(tool.CallID, tool.ID), Name: tool.Name})
	}
	for _, part := range waiting.Parts {
		var request struct {
			Name string `json:"name"`
			Args struct {
				Original adkFunction `json:"originalFunctionCall,case:ignore"`
			} `json:"args"`
		}
		if part.Metadata.partType() == partCall && decode(part.Data, &request) == nil && request.Name == adkConfirmation {
			held = append(held, request.Args.Original)
		}
	}
	return held
}

type kagentDecision struct {
	Type      string           `json:"type"`
	Approvals []kagentApproval `json:"approvals"`
}

type kagentApproval struct {
	ID       string `json:"id"`
	Approved bool   `json:"approved"`
}

// decide answers in the form in which the agent asked.
func (m *a2aMessage) decide(waiting *a2aPiece, call *Call) {
	if asked := waiting.Metadata.Approvals; asked.Type == "tool_approval_request" {
		decision := &kagentDecision{Type: "tool_approval_response"}
		for _, tool := range asked.Tools {
			decision.Approvals = append(decision.Approvals, kagentApproval{tool.ID, call.granted()})
		}
		m.Extensions, m.Metadata.Kagent = []string{kagentApprovals}, decision
		return
	}
	confirmed, decision := jsontext.Value(`{"confirmed":false}`), "reject"
	if call.granted() {
		confirmed, decision = jsontext.Value(`{"confirmed":true}`), "approve"
	}
	for _, part := range waiting.Parts {
		var pending adkFunction
		if part.Metadata.partType() != partCall || decode(part.Data, &pending) != nil {
			continue
		}
		if part.Metadata.KagentType != "" {
			m.Parts = []a2aSentPart{{Data: map[string]string{"decision_type": decision}}}
			return
		}
		m.Parts = append(m.Parts, a2aSentPart{
			Data:     adkFunction{ID: pending.ID, Name: pending.Name, Response: confirmed},
			Metadata: map[string]string{"adk_type": partResponse},
		})
	}
}
