package spans

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

var openInferenceUsage = usageKeys{
	input:      []string{"llm.token_count.prompt"},
	output:     []string{"llm.token_count.completion"},
	cacheRead:  []string{"llm.token_count.prompt_details.cache_read"},
	cacheWrite: []string{"llm.token_count.prompt_details.cache_write"},
	reasoning:  []string{"llm.token_count.completion_details.reasoning"},
	cost:       []string{"llm.cost.total"},
}

// agentsSDKSees is what the OpenAI Agents SDK always makes spans for.
var agentsSDKSees = []trace.Kind{trace.Tool, trace.Handoff, trace.Guardrail}

// readOpenInference reads Arize's OpenInference.
func readOpenInference(s *step) {
	a := s.Attributes
	kind := strings.ToUpper(a.text("openinference.span.kind"))
	if kind == "" {
		return
	}
	s.inLangGraph(a.object("metadata").amount("langgraph_step"))
	switch kind {
	case "TOOL":
		readOpenInferenceTool(s)
	case "GUARDRAIL":
		s.act(trace.Guardrail, a.text("tool.name"), "", nil, nil)
		s.fired = a.flag("guardrail.triggered")
	case "AGENT":
		fill(&s.role, agentRole)
		s.agent = a.text("agent.name", "graph.node.id")
		if a.text("graph.node.id") != "" && a.text("llm.system") == "openai" {
			s.sees = append(s.sees, agentsSDKSees...)
		}
		// As JSON it is a dump of the framework's own objects.
		if text := a.text("output.value"); text != "" && a.text("output.mime_type") != "application/json" {
			s.said = &message{text: text}
		}
		s.count(a, openInferenceUsage)
	case "LLM":
		fill(&s.role, modelRole)
		fill(&s.said, join(openInferenceMessages(a, "llm.output_messages")).shown())
		s.listen(func() []message { return openInferenceMessages(a, "llm.input_messages") })
		s.finish(a.first("llm.finish_reason"))
		s.count(a, openInferenceUsage)
	}
}

// inLangGraph notes a span of LangGraph, which numbers its steps and makes a span for every tool.
func (s *step) inLangGraph(round *float64) {
	if round != nil {
		s.rounds, s.sees = []float64{*round}, append(s.sees, trace.Tool)
	}
}

func readOpenInferenceTool(s *step) {
	a := s.Attributes
	name := a.text("tool.name")
	// The OpenAI Agents SDK's handoffs and tool listings come as tool spans too.
	if to, isHandoff := strings.CutPrefix(s.Name, "handoff to "); isHandoff {
		s.handOff(a.object("input.value").text("from_agent"), to)
		return
	}
	if s.Name == "handoff" && name == "" || s.Name == "mcp_tools" || name == adkMerged {
		return
	}
	result, callID := a.first("output.value"), a.text("tool.id", "tool_call.id")
	if answer := langChainToolMessage(result); answer != nil {
		result, callID = answer["content"], cmp.Or(callID, answer.text("tool_call_id"))
		s.failure = failureIn(map[string]any(answer))
	}
	s.act(trace.Tool, name, callID, a.first("input.value"), result)
}

// langChainToolMessage finds the message in which LangChain wraps a tool's result, however it was serialised.
func langChainToolMessage(result any) Attributes {
	for fields := object(result); fields != nil; fields = fields.object("output", "kwargs", "data") {
		if fields.text("tool_call_id") != "" && fields["content"] != nil {
			return fields
		}
	}
	return nil
}

func openInferenceMessages(a Attributes, prefix string) (messages []message) {
	for _, fields := range a.indexed(prefix) {
		m := message{role: fields.text("message.role"), text: fields.text("message.content")}
		if m.text == "" {
			for _, part := range fields.indexed("message.contents") {
				if part.text("message_content.type") != "reasoning" {
					m.text += part.text("message_content.text")
				}
			}
		}
		for _, call := range fields.indexed("message.tool_calls") {
			m.calls = append(m.calls, request{
				id: call.text("tool_call.id"), name: call.text("tool_call.function.name"), args: parsed(call.first("tool_call.function.arguments")),
			})
		}
		if name := fields.text("message.function_call_name"); name != "" {
			m.calls = append(m.calls, request{name: name, args: parsed(fields.first("message.function_call_arguments_json"))})
		}
		if id := fields.text("message.tool_call_id"); id != "" {
			m = message{answers: []answer{{id: id, result: m.text}}}
		}
		messages = append(messages, m)
	}
	return messages
}
