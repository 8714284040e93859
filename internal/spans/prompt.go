package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// prompt is what an agent or a model was told, with the roles that a trajectory can do without.
func (s *step) prompt() (system string, heard []message) {
	a := s.Attributes
	request := a.object("gcp.vertex.agent.llm_request")
	if s.heard != nil {
		heard = s.heard()
	}
	if lastOfUser(heard) < 0 {
		if other := cmp.Or(len(request), len(a.list("ai.prompt.messages"))); other > 0 {
			heard = append(readMessages(request.first("contents", "Contents")), readMessages(a.first("ai.prompt.messages"))...)
		} else if said := s.eventMessages(); lastOfUser(said) >= 0 {
			heard = said
		} else if text := s.task(); s.role == agentRole && text != "" {
			heard = []message{{role: v1alpha1.RoleUser, text: text}}
		}
	}
	return splitSystem(heard, s.history.instruction(a.first("gen_ai.system_instructions")),
		readAnswer(request.object("config", "Config").first("system_instruction", "systemInstruction")))
}

// task is an OpenInference agent's input: text, or the arguments of the function that ran it.
func (s *step) task() string {
	if arguments := s.Attributes.object("input.value"); arguments != nil {
		return arguments.text("task", "input", "query", "prompt")
	}
	if s.Attributes.text("input.mime_type") == "application/json" {
		return ""
	}
	return s.Attributes.text("input.value")
}

// eventMessages reads the older GenAI conventions, in which each message is an event named for its role.
func (s *step) eventMessages() (messages []message) {
	for _, event := range s.Events {
		role, isMessage := strings.CutSuffix(strings.TrimPrefix(event.Name, "gen_ai."), ".message")
		if said := readAnswer(event.Attributes.first("content")); isMessage && role != "tool" && said != nil {
			said.role = role
			messages = append(messages, *said)
		}
	}
	return messages
}

func splitSystem(heard []message, instructions ...*message) (system string, rest []message) {
	var parts []string
	for _, said := range instructions {
		if said != nil {
			parts = append(parts, said.text)
		}
	}
	for _, m := range heard {
		if m.role != "system" && m.role != "developer" {
			rest = append(slices.Grow(rest, len(heard)-len(rest)), m)
		} else if !slices.Contains(parts, m.text) {
			parts = append(parts, m.text)
		}
	}
	return strings.Join(parts, "\n\n"), rest
}

// fromUser is false of the results that some APIs send under the user's role.
func (m *message) fromUser() bool {
	return m.role == v1alpha1.RoleUser && m.answers == nil && m.text != ""
}

func lastOfUser(messages []message) int {
	for i := range slices.Backward(messages) {
		if messages[i].fromUser() {
			return i
		}
	}
	return -1
}

// transcript gives messages as a scenario's step has them: each call with its result.
func transcript(messages []message) (all []v1alpha1.Message) {
	for i, m := range messages {
		if m.fromUser() {
			all = append(all, v1alpha1.Message{Role: v1alpha1.RoleUser, Content: m.text})
		} else if m.text != "" && m.answers == nil {
			all = append(all, v1alpha1.Message{Role: v1alpha1.RoleAssistant, Content: m.text})
		}
		for _, call := range m.calls {
			said := v1alpha1.Message{Role: v1alpha1.RoleAssistant, Tool: cmp.Or(call.name, "unnamed"), Result: []byte("null")}
			if object(call.args) != nil {
				said.Args = []byte(raw(call.args))
			}
			if result := resultOf(&call, messages[i:]); result != nil {
				said.Result = []byte(result)
			}
			all = append(all, said)
		}
	}
	return all
}

func resultOf(call *request, later []message) jsontext.Value {
	// Results follow their calls closely, and a search to the end would make a long prompt quadratic.
	const reach = 200
	for _, m := range later[:min(len(later), reach)] {
		for _, given := range m.answers {
			if given.answers(call) {
				return raw(parsed(given.result))
			}
		}
	}
	return nil
}

// storyOfMessages makes a turn of each message of the user and what follows it.
func storyOfMessages(all []message) Story {
	system, messages := splitSystem(all)
	story := Story{Agentic: true, Prompts: []Prompt{{System: system, Messages: transcript(messages)}}}
	story.Reply = &trace.Reply{Events: []trace.ReplyEvent{}, Sight: trace.Sight{Kinds: []trace.Kind{trace.Tool}}}
	start := slices.IndexFunc(messages, func(m message) bool { return m.fromUser() })
	if start < 0 || slices.ContainsFunc(messages[:start], func(m message) bool { return m.calls != nil }) {
		story.Reply, story.Incomplete = replyOfMessages(messages)
		return story
	}
	story.Earlier, messages = transcript(messages[:start]), messages[start:]
	// What a user says last, and nobody answers, is no turn.
	for len(messages) > 1 && messages[len(messages)-1].fromUser() {
		messages = messages[:len(messages)-1]
	}
	for len(messages) > 0 {
		length := 1 + slices.IndexFunc(messages[1:], func(m message) bool { return m.fromUser() })
		length = cmp.Or(length, len(messages))
		story.addTurn(messages[:length])
		messages = messages[length:]
	}
	if len(story.Reply.Turns) == 1 {
		story.Reply.Turns = nil
	}
	return story
}

func (story *Story) addTurn(messages []message) {
	turn, incomplete := replyOfMessages(messages)
	fill(&story.Incomplete, incomplete)
	whole := story.Reply
	for _, event := range turn.Events {
		event.TurnIndex = int32(len(whole.Turns))
		whole.Events = append(whole.Events, event)
	}
	story.Input, whole.Output = new(messages[0].text), turn.Output
	whole.Turns = append(whole.Turns, trace.Exchange{Input: messages[0].text, Output: turn.Output})
}
