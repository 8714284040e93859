package spans

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

const (
	// adkMerged names the span that repeats the results of parallel calls, which have spans of their own.
	adkMerged = "(merged tools)"
	// adkTransfer is the tool that hands off. Only its arguments say to whom.
	adkTransfer = "transfer_to_agent"
)

// readADK reads Google's Agent Development Kit, and with it kagent.
func readADK(s *step) {
	const prefix = "gcp.vertex.agent."
	a := s.Attributes
	request, args, result := a.first(prefix+"llm_request"), a.first(prefix+"tool_call_args"), a.first(prefix+"tool_response")
	if request == nil && args == nil && result == nil {
		return
	}
	s.sees = []trace.Kind{trace.Tool, trace.Handoff}
	if args == nil && result == nil && a.text("gen_ai.tool.name") == "" {
		s.role = modelRole
		s.said = readAnswer(a.object(prefix+"llm_response").first("content", "Content"))
		return
	}

	name := cmp.Or(a.text("gen_ai.tool.name"), strings.TrimPrefix(s.Name, "execute_tool "))
	if name == adkMerged {
		return
	}
	if args == "{}" && (result == "{}" || result == nil) { // what it writes when content is hidden
		args, result = nil, nil
	}
	callID := a.text("gen_ai.tool.call.id")
	if to := object(args).text("agent_name"); name == adkTransfer && to != "" {
		s.handOff("", to)
		s.callID = callID
		return
	}
	s.act(trace.Tool, name, callID, args, result)
	if fields := object(result); len(fields) == 1 {
		s.failure = fields.text("error")
	}
	s.waiting = strings.HasPrefix(s.failure, "This tool call requires confirmation")
}
