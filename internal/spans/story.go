package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// Story is a trace that no scenario asked for, so that what the agent was asked has to be read from it too.
type Story struct {
	Converted
	// Agentic is false of a trace with no agent, model or tool in it.
	Agentic bool
	// Input is the user's last message, if that was captured, and Earlier the conversation before this trace.
	Input   *string
	Earlier []v1alpha1.Message
	Context jsontext.Value
	Prompts []Prompt

	Thread, Service, Version, Feature, Feedback string
	StartNanos, EndNanos                        int64
}

// Prompt is all that one agent's model was told in its last call, which repeats the earlier ones.
type Prompt struct {
	SpanID   string             `json:"spanId,omitzero"`
	Agent    string             `json:"agent,omitzero"`
	Model    string             `json:"model,omitzero"`
	System   string             `json:"system,omitzero"`
	Messages []v1alpha1.Message `json:"messages,omitempty"`
	// Tools are the definitions that it was offered, in its provider's form.
	Tools jsontext.Value `json:"tools,omitzero"`
}

// Story reads the spans of one trace. One that cannot be read is Incomplete, with no events.
func (c *Converter) Story(all []Span) Story {
	all = distinct(all)
	t := grow(work(all))
	story := Story{Converted: Converted{TraceID: all[0].TraceID}, StartNanos: t.steps[0].StartNanos}
	story.Service, story.Version = ServiceOf(all)
	for _, s := range t.steps {
		story.Agentic, story.EndNanos = story.Agentic || s.role != noRole, max(story.EndNanos, s.EndNanos)
	}
	for _, s := range all {
		a := s.Attributes
		fill(&story.Thread, a.text("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "langfuse.session.id", "traceloop.association.properties.thread_id"))
		fill(&story.Feature, a.text("evalatch.feature"))
		if context := a.first("evalatch.context"); context != nil && story.Context == nil {
			story.Context = raw(parsed(context))
		}
	}
	story.tell(t)
	story.Feedback = FeedbackIn(all)
	var err error
	if story.Reply, err = c.reply(t); err != nil {
		story.Reply, story.Incomplete = &trace.Reply{}, err
	} else {
		story.Incomplete = t.whole()
		story.Agentic = story.Agentic || len(story.Reply.Events) > 0
	}
	return story
}

// ServiceOf names the process that the agent ran in, where a trace passes through several.
func ServiceOf(all []Span) (service, version string) {
	var first *Span
	for i := range all {
		if span := &all[i]; (first == nil || span.StartNanos < first.StartNanos) && readStep(span).role != noRole {
			first = span
		}
	}
	first = cmp.Or(first, &all[0])
	return first.Service, cmp.Or(first.Attributes.text("gen_ai.agent.version"), first.ServiceVersion)
}

// The kinds of feedback.
const (
	FeedbackUp   = "up"
	FeedbackDown = "down"
)

const feedbackKey = "evalatch.feedback"

// FeedbackIn is the user's last word among the spans, or empty.
func FeedbackIn(all []Span) (feedback string) {
	var at int64
	for i := range all {
		if said := strings.ToLower(all[i].Attributes.text(feedbackKey)); (said == FeedbackUp || said == FeedbackDown) && all[i].EndNanos >= at {
			feedback, at = said, all[i].EndNanos
		}
	}
	return feedback
}

// FeedbackOnly says that the spans add feedback to a trace, and are no part of its work.
func FeedbackOnly(all []Span) bool {
	return !slices.ContainsFunc(all, func(span Span) bool { return span.Attributes[feedbackKey] == nil })
}

// work leaves out the spans that only carry feedback. They come at any time and from anywhere, so they say nothing of how long the agent took or of what is missing.
func work(all []Span) []Span {
	if !slices.ContainsFunc(all, func(span Span) bool { return span.Attributes[feedbackKey] != nil }) {
		return all
	}
	parents := map[string]bool{}
	for i := range all {
		parents[all[i].ParentID] = true
	}
	rest := slices.DeleteFunc(slices.Clone(all), func(span Span) bool {
		return span.Attributes[feedbackKey] != nil && !parents[span.ID] && readStep(&span).role == noRole
	})
	if len(rest) == 0 {
		return all
	}
	return rest
}

// tell takes the conversation from the outermost agent, or else from the first model call that no tool made.
func (story *Story) tell(t *tree) {
	type told struct {
		*step
		system string
		all    []message
	}
	var lastCalls []told
	places := map[string]int{}
	for _, s := range t.steps {
		if s.role != agentRole && s.role != modelRole {
			continue
		}
		system, heard := s.prompt()
		if last := lastOfUser(heard); last >= 0 && story.Input == nil && !s.inTool {
			story.Input, story.Earlier = &heard[last].text, transcript(heard[:last])
		} else if s.role == modelRole && !s.inTool && story.Earlier == nil && last >= 0 && heard[last].text == *story.Input {
			story.Earlier = transcript(heard[:last]) // an agent's span often has only the new message
		}
		if s.role != modelRole || (system == "" && heard == nil) {
			continue
		}
		place, known := places[s.agent]
		if !known {
			place, places[s.agent], lastCalls = len(lastCalls), len(lastCalls), append(lastCalls, told{})
		}
		lastCalls[place] = told{s, system, heard}
	}
	for _, call := range lastCalls {
		story.Prompts = append(story.Prompts, Prompt{
			SpanID: call.ID, Agent: call.agent, Model: call.Attributes.text("gen_ai.request.model", "llm.model_name", "ai.model.id"),
			System: call.system, Messages: transcript(call.all), Tools: raw(parsed(call.Attributes.first("gen_ai.tool.definitions"))),
		})
	}
}

// Outermost is the single span from which all hang, if that stands for a request or for an agent's whole work. A process exports that one last.
func Outermost(all []Span) *Span {
	all = work(all)
	ids := make(map[string]bool, len(all))
	for i := range all {
		ids[all[i].ID] = true
	}
	var top *Span
	for i := range all {
		if span := &all[i]; !ids[span.ParentID] {
			if top != nil && top.ID != span.ID {
				return nil
			}
			top = span
		}
	}
	if top == nil || (top.ParentID != "" && !top.Encloses()) {
		return nil
	}
	return top
}

// Encloses says whether the span stands for a request or for an agent's whole work.
func (s *Span) Encloses() bool {
	operation := s.Attributes["gen_ai.operation.name"]
	return s.Kind == Server || operation == "invoke_agent" || operation == "invoke_workflow" || s.Attributes["openinference.span.kind"] == "AGENT"
}
