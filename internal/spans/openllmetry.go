package spans

import "github.com/evalatch/evalatch/internal/trace"

// readOpenLLMetry reads Traceloop's OpenLLMetry, where it departs from the GenAI conventions.
func readOpenLLMetry(s *step) {
	a := s.Attributes
	s.inLangGraph(a.amount("traceloop.association.properties.langgraph_step"))
	switch a.text("traceloop.span.kind") {
	case "tool":
		result, callID := a.first("traceloop.entity.output"), ""
		if answer := langChainToolMessage(result); answer != nil {
			result, callID = answer["content"], answer.text("tool_call_id")
			fill(&s.failure, failureIn(map[string]any(answer)))
		}
		s.act(trace.Tool, a.text("traceloop.entity.name"), callID, entityArguments(a.first("traceloop.entity.input")), result)
	case "agent":
		fill(&s.role, agentRole)
		fill(&s.agent, a.text("traceloop.entity.name"))
	}
	if requestType := a.text("llm.request.type"); s.role == noRole && (requestType == "chat" || requestType == "completion") {
		s.role = modelRole
		s.count(a, genAIUsage)
	}
	if s.role != modelRole {
		return
	}
	for _, choice := range a.indexed("gen_ai.completion") {
		s.finish(choice["finish_reason"])
	}
	fill(&s.said, join(openLLMetryMessages(a, "gen_ai.completion")).shown())
	s.listen(func() []message { return openLLMetryMessages(a, "gen_ai.prompt") })
}

// entityArguments takes the arguments out of what the decorators and the LangChain callback wrap them in.
func entityArguments(input any) any {
	fields := object(input)
	if _, fromLangChain := fields["input_str"]; fromLangChain {
		return fields.first("inputs", "input_str")
	}
	positional, hasPositional := fields["args"].([]any)
	named, hasNamed := fields["kwargs"].(map[string]any)
	switch {
	case !hasPositional || !hasNamed:
		return input
	case len(positional) == 0:
		return named
	case len(positional) == 1 && len(named) == 0 && object(positional[0]) != nil:
		return positional[0]
	default:
		return nil // without their names, arguments would slip past every forbidden match
	}
}

func openLLMetryMessages(a Attributes, prefix string) (messages []message) {
	for _, fields := range a.indexed(prefix) {
		m := readMessage(fields)
		for _, call := range fields.indexed("tool_calls") {
			m.calls = append(m.calls, readCall(call))
		}
		if name := fields.text("function_call.name"); name != "" {
			m.calls = append(m.calls, request{name: name, args: parsed(fields.first("function_call.arguments"))})
		}
		messages = append(messages, m)
	}
	return messages
}
