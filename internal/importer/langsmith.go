package importer

import (
	"slices"
	"strconv"
	"strings"
)

// langSmith is LangSmith's examples, whose inputs and outputs have no fixed fields.
type langSmith struct{}

func (langSmith) name() string { return "langsmith" }

func (langSmith) recognises(file *source) bool {
	return file.has("inputs") || (slices.ContainsFunc(file.columns, isLangSmithColumn) && !file.has("input"))
}

func isLangSmithColumn(column string) bool {
	return strings.HasPrefix(strings.ToLower(column), "input_")
}

// langSmithPage is how many examples its command line exports unless told otherwise.
const langSmithPage = 100

func (langSmith) read(j *job, file *source) error {
	j.head(file).leaveOut("dataset")
	if file.head != nil && len(file.cases) == langSmithPage {
		j.note("the file has exactly %d examples, where LangSmith's command line stops by default; make sure that it is whole", langSmithPage)
	}
	for i, c := range file.cases {
		if file.columns != nil {
			file.cases[i].value = nestColumns(c.value.(map[string]any))
		}
	}
	j.used["trajectory"] = true
	found := map[string]bool{}
	j.each(file, func(d *draft, c *object) {
		// take follows a flag's path, and without one looks for the usual names.
		take := func(flag, path string, in *object, usual ...string) any {
			if path == "" {
				return in.value(usual...)
			}
			value := follow(in, path)
			j.used[flag], found[flag] = true, found[flag] || value != nil
			return value
		}
		readExample(d, c, take)
	})
	for _, flag := range [...]string{"input-path", "answer-path", "tools-path"} {
		if j.used[flag] && !found[flag] {
			j.problems.Add("--"+flag, "no example has that; write a path such as inputs.question or outputs.messages.-1.content")
		}
	}
	return nil
}

func nestColumns(cells map[string]any) map[string]any {
	inputs, outputs, nested := map[string]any{}, map[string]any{}, map[string]any{}
	for column, cell := range cells {
		switch prefix, name, _ := strings.Cut(column, "_"); {
		case name != "" && strings.EqualFold(prefix, "input"):
			inputs[name] = parsedIfJSON(cell)
		case name != "" && strings.EqualFold(prefix, "output"):
			outputs[name] = parsedIfJSON(cell)
		default:
			nested[column] = cell
		}
	}
	for name, fields := range map[string]map[string]any{"inputs": inputs, "outputs": outputs} {
		if len(fields) > 0 {
			nested[name] = fields
		}
	}
	return nested
}

// follow takes the value at a path. What stands beside it in a mapping is left to the todo, or to the context.
func follow(in *object, path string) any {
	steps := strings.Split(strings.TrimPrefix(path, in.path+"."), ".")
	f := in.find(fold(steps[0]))
	if f == nil {
		return nil
	}
	value, left := cut(f.value, steps[1:])
	f.value, f.taken = left, left == nil
	return value
}

// cut gives the value at the end of the steps, and what is left without it.
func cut(from any, steps []string) (value, left any) {
	if len(steps) == 0 {
		return from, nil
	}
	switch from := from.(type) {
	case map[string]any:
		if value, from[steps[0]] = cut(from[steps[0]], steps[1:]); from[steps[0]] == nil {
			delete(from, steps[0])
		}
		if len(from) == 0 {
			return value, nil
		}
	case []any:
		i, err := strconv.Atoi(steps[0])
		if i < 0 {
			i += len(from)
		}
		if err != nil || i < 0 || i >= len(from) {
			break
		}
		// An item goes as a whole, since a message's role is nothing without its content.
		if value, _ = cut(from[i], steps[1:]); value != nil && len(from) == 1 {
			return value, nil
		} else if value != nil {
			return value, slices.Delete(from, i, i+1)
		}
	}
	return value, from
}

func readExample(d *draft, c *object, take func(flag, path string, in *object, usual ...string) any) {
	j := d.job
	d.ID, d.title = strings.TrimSpace(c.text("id")), c.text("name")
	c.drop("datasetid", "createdat", "modifiedat", "sourcerunid")
	metadata := c.child("metadata")
	d.Tags = append(c.texts(betweenNames, "split"), metadata.texts(betweenNames, "datasetsplit")...)
	d.readMetadata(metadata)
	inputs, outputs := c.child("inputs"), c.child("outputs")

	input := take("input-path", j.InputPath, inputs, append([]string{"messages", "input", "question", "query", "prompt", "message", "text"}, onlyField(inputs)...)...)
	context := inputs.rest()
	if messages, isList := input.([]any); isList && len(messages) > 0 {
		if last := chatMessageOf(messages[len(messages)-1]); last.fromUser {
			if input = last.content; len(messages) > 1 {
				context["messages"] = messages[:len(messages)-1]
				d.todo("the earlier messages are in context; make them turns or a step, unless the agent reads them there")
			}
		}
	}
	if d.Input = d.message(input); d.Input == nil {
		d.todo(noInput + "; or import with --input-path")
	}
	d.send(context)

	tools := take("tools-path", j.ToolsPath, outputs, "expectedtrajectory", "trajectory", "expectedtools", "toolcalls")
	answer := take("answer-path", j.AnswerPath, outputs, "messages", "answer", "output", "response", "expectedoutput", "expectedanswer", "reference")
	if messages, isList := answer.([]any); isList && len(messages) > 0 {
		if last := chatMessageOf(messages[len(messages)-1]); last.role != "" {
			if answer = nil; last.fromAssistant {
				answer = last.content
			}
			if tools == nil && slices.ContainsFunc(messages, func(m any) bool { return chatMessageOf(m).calls != nil }) {
				tools = messages
			}
		}
	}
	if text, isText := asText(answer); isText {
		d.answer(text)
	} else if !isEmpty(answer) {
		d.lost("the expected output", answer)
	}
	if calls, readable := chatCalls(asList(tools)); !readable {
		d.lost("the expected calls", tools)
	} else if tools != nil {
		d.expectCalls(&d.Expect, calls, j.trajectory(Exact))
	}
}

func onlyField(o *object) []string {
	if len(o.fields) != 1 {
		return nil
	}
	return []string{o.fields[0].folded}
}

// chatMessage is a message as OpenAI, Anthropic or LangChain writes it.
type chatMessage struct {
	role                    string
	fromUser, fromAssistant bool
	content                 any
	calls                   []any
}

func chatMessageOf(value any) (m chatMessage) {
	fields, _ := value.(map[string]any)
	if pair, _ := value.([]any); len(pair) == 2 {
		fields = map[string]any{"role": pair[0], "content": pair[1]}
	}
	if m.role, _ = fields["role"].(string); m.role == "" {
		m.role, _ = fields["type"].(string)
	}
	if data, nested := fields["data"].(map[string]any); nested {
		fields = data
	}
	m.fromUser, m.fromAssistant = m.role == "user" || m.role == "human", m.role == "assistant" || m.role == "ai"
	if !m.fromUser && !m.fromAssistant && m.role != "tool" && m.role != "system" {
		return chatMessage{}
	}
	m.content = fields["content"]
	older, _ := fields["additional_kwargs"].(map[string]any)
	for _, calls := range []any{fields["tool_calls"], older["tool_calls"], fields["function_call"], older["function_call"]} {
		if m.calls == nil && !isEmpty(calls) {
			m.calls = asList(calls)
		}
	}
	if blocks, _ := m.content.([]any); m.calls == nil {
		for _, block := range blocks {
			if use, _ := block.(map[string]any); use["type"] == "tool_use" {
				m.calls = append(m.calls, map[string]any{"name": use["name"], "args": use["input"]})
			}
		}
	}
	return m
}

// chatCalls takes names, calls, and messages with calls in them.
func chatCalls(items []any) (calls []call, readable bool) {
	for _, item := range items {
		if m := chatMessageOf(item); m.role != "" {
			more, readable := chatCalls(m.calls)
			if calls = append(calls, more...); !readable {
				return nil, false
			}
			continue
		}
		fields, _ := item.(map[string]any)
		if function, nested := fields["function"].(map[string]any); nested {
			fields = function
		}
		var c call
		c.tool, _ = item.(string)
		for name, value := range fields {
			switch name {
			case "name":
				c.tool, _ = value.(string)
			case "args", "arguments":
				c.args = parsedIfJSON(value)
			case "id", "type":
			default:
				return nil, false
			}
		}
		if c.tool == "" || strings.ContainsAny(c.tool, betweenNames) || (c.args != nil && !isMapping(c.args)) {
			return nil, false
		}
		calls = append(calls, c)
	}
	return calls, true
}
