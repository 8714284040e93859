package spans

import (
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

var vercelUsage = usageKeys{
	input:      []string{"ai.usage.inputTokens", "ai.usage.promptTokens"},
	output:     []string{"ai.usage.outputTokens", "ai.usage.completionTokens"},
	cacheRead:  []string{"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"},
	cacheWrite: []string{"ai.usage.inputTokenDetails.cacheWriteTokens"},
	reasoning:  []string{"ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"},
}

// readVercel reads the ai.* attributes of the Vercel AI SDK.
func readVercel(s *step) {
	a := s.Attributes
	switch operation := a.text("ai.operationId"); {
	case operation == "ai.toolCall":
		s.act(trace.Tool, a.text("ai.toolCall.name"), a.text("ai.toolCall.id"),
			a.first("ai.toolCall.args", "ai.toolCall.input"), a.first("ai.toolCall.result", "ai.toolCall.output"))
		return
	case strings.HasSuffix(operation, ".doGenerate"), strings.HasSuffix(operation, ".doStream"):
		fill(&s.role, modelRole)
	case strings.HasPrefix(operation, "ai.generate"), strings.HasPrefix(operation, "ai.stream"):
		fill(&s.role, agentRole)
		fill(&s.agent, a.text("ai.telemetry.functionId"))
	default:
		return
	}
	s.sees = append(s.sees, trace.Tool)
	s.count(a, vercelUsage)
	s.finish(a.first("ai.response.finishReason"))
	said := message{text: a.text("ai.response.text", "ai.response.object")}
	for _, call := range a.list("ai.response.toolCalls") {
		said.calls = append(said.calls, readCall(object(call)))
	}
	fill(&s.said, said.shown())
}
