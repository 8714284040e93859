package spans

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// role is the part that a span plays in an agent's run.
type role int

const (
	noRole role = iota
	agentRole
	modelRole
	// eventRole is a tool call, a handoff or a guardrail.
	eventRole
)

// step is a span with what the vocabularies make of it.
type step struct {
	*Span
	parent   *step
	children []*step
	// agent is the nearest agent that is named at or above the span.
	agent string
	// host is the nearest span above that has a role.
	host   *step
	inTool bool
	depth  int
	// rounds are the numbers of the graph's steps down to this span. They order spans that start within one tick of a coarse clock.
	rounds []float64

	role role
	action
	// fired is nil for a guardrail whose span does not say.
	fired *bool
	// waiting marks a tool call that stopped for a person's approval.
	waiting bool
	// mcp marks a span on the way between an agent and a remote tool.
	mcp bool
	// mapped are the events that the user's mappings add.
	mapped []action

	// said is a model's or an agent's answer, and heard a model's input. They are nil where content is hidden.
	said  *message
	heard func() []message
	// history is shared by the steps of a tree.
	history *history
	// input is all that was heard, once it has been read.
	input *message
	// wantsTools is a finish reason's word that the model asked for a call.
	wantsTools bool
	usage      trace.Usage
	// sees are the kinds of event for which the span's framework always makes a span.
	sees []trace.Kind
}

// action is what becomes an event. Its values are nil where they were not captured.
type action struct {
	kind         trace.Kind
	name, callID string
	args, result any
	failure      string
	// asked is the number of the request that it carries out, from 1, where that is known.
	asked int
}

// vocabularies each fill in what those before them left unknown: one span often speaks several.
var vocabularies = [...]func(*step){readADK, readOpenInference, readVercel, readMCP, readGenAI, readOpenLLMetry}

func readStep(span *Span) *step {
	s := &step{Span: span}
	for _, read := range vocabularies {
		read(s)
	}
	if s.role == eventRole {
		s.name = cmp.Or(s.name, s.Name, "unnamed")
	}
	s.failure = cmp.Or(failureOf(span), s.failure, failureIn(s.result))
	// LangGraph pauses by throwing, and runs the tool again from its start when it resumes.
	s.waiting = s.waiting || s.kind == trace.Tool && strings.Contains(s.failure+s.exception("exception.type"), "GraphInterrupt")
	return s
}

// act records a tool call, a handoff or a guardrail.
func (s *step) act(kind trace.Kind, name, callID string, args, result any) {
	fill(&s.role, eventRole)
	fill(&s.kind, kind)
	if s.kind != kind {
		return
	}
	fill(&s.name, name)
	fill(&s.callID, callID)
	if s.args == nil {
		s.args = parsed(args)
	}
	if s.result == nil {
		s.result = parsed(result)
	}
}

func (s *step) isTool() bool { return s.kind == trace.Tool }

func (s *Span) exception(key string) string {
	for _, event := range s.Events {
		if event.Name == "exception" {
			return event.Attributes.text(key)
		}
	}
	return ""
}

func failureOf(span *Span) string {
	errorType := span.Attributes.text("error.type")
	if !span.Status.Failed && errorType == "" {
		return ""
	}
	return cmp.Or(span.Status.Message, span.exception("exception.message"), errorType, "error")
}

// failureIn finds the errors that travel as results: those of MCP and of LangChain's tool messages.
func failureIn(result any) string {
	fields, _ := result.(map[string]any)
	if fields["isError"] != true && fields["is_error"] != true && (fields["status"] != "error" || fields["tool_call_id"] == nil) {
		return ""
	}
	return cmp.Or(readMessage(fields).text, "error")
}

func (s *Span) overlaps(other *Span) bool {
	return s.StartNanos < other.EndNanos && other.StartNanos < s.EndNanos
}
