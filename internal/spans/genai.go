package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// readGenAI reads OpenTelemetry's GenAI conventions, under their old names and their new.
func readGenAI(s *step) {
	a := s.Attributes
	fill(&s.agent, a.text("gen_ai.agent.name"))
	operation := a.text("gen_ai.operation.name")
	if to := a.text("gen_ai.handoff.to_agent"); to != "" {
		s.handOff(a.text("gen_ai.handoff.from_agent"), to)
	}
	if name := a.text("gen_ai.guardrail.name"); name != "" {
		s.act(trace.Guardrail, name, "", nil, nil)
		fill(&s.fired, a.flag("gen_ai.guardrail.triggered"))
	}
	switch operation {
	case "execute_tool":
		readGenAITool(s)
	case "invoke_agent", "invoke_workflow":
		fill(&s.role, agentRole)
	case "chat", "text_completion", "generate_content":
		fill(&s.role, modelRole)
	case "":
		if a.text("gen_ai.tool.name") != "" {
			readGenAITool(s)
		} else if a.first(inputTokens...) != nil && a.first(outputTokens...) != nil {
			fill(&s.role, modelRole)
		}
	}
	if s.role == modelRole || s.role == agentRole {
		readGenAIContent(s)
		s.count(a, genAIUsage)
	}
}

var (
	inputTokens  = []string{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"}
	outputTokens = []string{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"}
	genAIUsage   = usageKeys{
		input: inputTokens, output: outputTokens,
		cacheRead: []string{"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"},
		cacheWrite: []string{
			"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens",
			"gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.cache_write_input_tokens",
		},
		reasoning: []string{"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens", "llm.usage.reasoning_tokens"},
		cost:      []string{"gen_ai.usage.cost", "operation.cost"},
	}
)

func readGenAITool(s *step) {
	a := s.Attributes
	name := cmp.Or(a.text("gen_ai.tool.name"), strings.TrimPrefix(s.Name, "execute_tool "))
	if name == adkMerged {
		return
	}
	args, result := a.first("gen_ai.tool.call.arguments"), a.first("gen_ai.tool.call.result")
	s.act(trace.Tool, name, a.text("gen_ai.tool.call.id"), args, result)
	// Before those attributes existed, the content travelled in events.
	for _, event := range s.Events {
		switch event.Name {
		case "gen_ai.tool.message":
			s.act(trace.Tool, "", "", event.Attributes.first("content"), nil)
		case "gen_ai.choice":
			s.act(trace.Tool, "", "", nil, event.Attributes.first("message"))
		}
	}
}

func readGenAIContent(s *step) {
	input := []any{s.Attributes.first("gen_ai.input.messages", "gen_ai.prompt")}
	fill(&s.said, readAnswer(s.Attributes.first("gen_ai.output.messages", "gen_ai.completion")))
	for _, event := range s.Events {
		fields := event.Attributes
		if body := fields.object("gen_ai.event.content"); body != nil {
			fields = body
		}
		fill(&s.said, readAnswer(fields.first("gen_ai.output.messages", "gen_ai.completion")))
		input = append(input, fields.first("gen_ai.input.messages", "gen_ai.prompt"))
		switch event.Name {
		case "gen_ai.choice":
			fill(&s.said, readAnswer(fields.first("message")))
			s.finish(fields.first("finish_reason"))
		case "gen_ai.tool.message":
			input = append(input, map[string]any{"role": "tool", "tool_call_id": fields["id"], "content": fields["content"]})
		}
	}
	s.listen(func() (heard []message) {
		for _, messages := range input {
			heard = append(heard, s.history.read(messages)...)
		}
		return heard
	})
	s.finish(s.Attributes.first("gen_ai.response.finish_reasons"))
	s.finish(s.Attributes.list("gen_ai.response.finish_reasons")...)
}

// finish notes why a model stopped.
func (s *step) finish(reasons ...any) {
	for _, reason := range reasons {
		text, _ := reason.(string)
		s.wantsTools = s.wantsTools || slices.Contains([]string{"tool_calls", "tool_call", "tool-calls", "tool_use", "function_call"}, text)
	}
}

// listen adds a way to a model's input. It is long and seldom needed, so it is read on demand.
func (s *step) listen(read func() []message) {
	earlier := s.heard
	if s.heard = read; earlier != nil {
		s.heard = func() []message { return append(earlier(), read()...) }
	}
}

func (s *step) handOff(from, to string) {
	var args any
	if from != "" {
		args = map[string]any{"from": from}
	}
	s.act(trace.Handoff, to, "", args, nil)
}
