package spans

import (
	"errors"
	"time"
)

type agentsSDKSpan struct {
	ID       string    `json:"id"`
	TraceID  string    `json:"trace_id"`
	ParentID string    `json:"parent_id"`
	Start    time.Time `json:"started_at"`
	End      time.Time `json:"ended_at"`
	Error    *struct {
		Message string     `json:"message"`
		Data    Attributes `json:"data"`
	} `json:"error"`
	Data Attributes `json:"span_data"`
}

// readAgentsSDKSpan says in attributes what the OpenAI Agents SDK exports. Mappings find the original under span_data.
func readAgentsSDKSpan(fields map[string]any) ([]Span, error) {
	from, err := decode[agentsSDKSpan](fields)
	if err != nil {
		return nil, err
	}
	data := from.Data
	if data.text("type") == "" {
		return nil, errors.New("span_data.type is missing")
	}
	span, err := timedSpan(from.Start, from.End)
	span.TraceID, span.ID, span.ParentID, span.Name = from.TraceID, from.ID, from.ParentID, data.text("name", "type")
	if from.Error != nil {
		span.Status = Status{Failed: true, Message: from.Error.Message}
		if cause := from.Error.Data.text("error"); cause != "" {
			span.Status.Message += ": " + cause
		}
	}
	a := span.Attributes
	a["span_data"] = map[string]any(data)
	switch data.text("type") {
	case "agent":
		a["openinference.span.kind"], a["llm.system"], a["graph.node.id"] = "AGENT", "openai", span.Name
	case "function":
		a["gen_ai.operation.name"] = "execute_tool"
		a.supply("gen_ai.tool.call.arguments", data["input"])
		a.supply("gen_ai.tool.call.result", data["output"])
	case "handoff":
		a.supply("gen_ai.handoff.from_agent", data["from_agent"])
		a.supply("gen_ai.handoff.to_agent", data["to_agent"])
	case "guardrail":
		a["gen_ai.guardrail.name"] = span.Name
		a.supply("gen_ai.guardrail.triggered", data["triggered"])
	case "generation", "response":
		a["gen_ai.operation.name"] = "chat"
		a.supply("gen_ai.input.messages", data["input"])
		a.supply("gen_ai.output.messages", data["output"])
		used := data.object("usage")
		if output := objects(data["output"]); used == nil && len(output) == 1 { // JavaScript's SDK keeps the whole completion
			used = output[0].object("usage")
		}
		usage := usageKeys{input: []string{"input_tokens", "prompt_tokens"}, output: []string{"output_tokens", "completion_tokens"}}.read(used)
		usage.CacheReadTokens = used.object("input_tokens_details", "prompt_tokens_details").amount("cached_tokens")
		usage.ReasoningTokens = used.object("output_tokens_details", "completion_tokens_details").amount("reasoning_tokens")
		a.supplyUsage(usage)
	}
	return []Span{span}, err
}
