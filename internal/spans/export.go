package spans

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// Converted is one trace of an export.
type Converted struct {
	// TraceID is empty for a list of messages.
	TraceID string
	Reply   *trace.Reply
	// Incomplete says what is visibly missing.
	Incomplete error
}

// readExport reads any of the formats that it knows, and gives the traces in order of appearance.
// A conversation is told as soon as it is whole, since its messages take several times the memory of its story.
func readExport(data []byte, tell func([]message) Story) ([]*exported, error) {
	documents, err := strict.Documents("export.json", data)
	if err != nil {
		return nil, err
	}
	e := export{byID: map[string]*exported{}, tell: tell}
	for _, document := range documents {
		if err := e.readDocument(document.JSON); err != nil {
			return nil, fmt.Errorf("line %d: %w", document.Line, err)
		}
	}
	if len(e.traces) == 0 {
		return nil, errors.New("holds no span and no message")
	}
	if e.loose != nil {
		e.end(e.loose)
	}
	return e.traces, nil
}

// Stories reads an export as Convert does, with what each trace's agent was asked.
func (c *Converter) Stories(data []byte) ([]Story, error) {
	traces, err := readExport(data, storyOfMessages)
	stories := make([]Story, len(traces))
	for i, one := range traces {
		if traces[i] = nil; one.spans == nil {
			stories[i] = one.story
		} else {
			stories[i] = c.Story(one.spans)
		}
	}
	return stories, err
}

// Convert gives the traces of an export in order of appearance.
func (c *Converter) Convert(data []byte) ([]Converted, error) {
	traces, err := readExport(data, func(messages []message) (story Story) {
		story.Reply, story.Incomplete = replyOfMessages(messages)
		return story
	})
	if err != nil {
		return nil, err
	}
	converted := make([]Converted, len(traces))
	for i, one := range traces {
		if traces[i] = nil; one.spans == nil {
			if converted[i] = one.story.Converted; len(converted[i].Reply.Events) > trace.MaxEvents {
				return nil, fmt.Errorf("conversation %d: %w", i+1, tooMany(converted[i].Reply.Events))
			}
			continue
		}
		id := one.spans[0].TraceID
		reply, err := c.Reply(one.spans)
		if err != nil {
			return nil, fmt.Errorf("trace %.60s: %w", id, err)
		}
		converted[i] = Converted{id, reply, grow(distinct(one.spans)).whole()}
	}
	return converted, nil
}

// whole is Below for a trace whose request is unknown. One span at the top may have a parent: its caller's.
func (t *tree) whole() error {
	for _, root := range t.roots {
		if root.ParentID != "" && len(t.roots) > 1 {
			return orphaned(root.Span)
		}
	}
	return t.incomplete()
}

// export gathers a file's traces, whose spans may be spread over many documents.
type export struct {
	traces []*exported
	byID   map[string]*exported
	// loose is the conversation of a file that has one message on each line.
	loose *exported
	tell  func([]message) Story
}

type exported struct {
	spans    []Span
	messages []message
	story    Story
}

func (e *export) end(conversation *exported) {
	conversation.story, conversation.messages = e.tell(conversation.messages), nil
}

var errUnknownFormat = errors.New("not a trace that evalatch knows; it reads OTLP/JSON, Jaeger, Tempo, Langfuse, the OpenAI Agents SDK's traces and OpenAI messages")

// readDocument parses a list of records one at a time, since it may be the whole file.
func (e *export) readDocument(document jsontext.Value) error {
	if document.Kind() == '[' {
		items := jsontext.NewDecoder(bytes.NewBuffer(document))
		_, _ = items.ReadToken() // the document is valid
		for i := 0; ; i++ {
			if items.PeekKind() == ']' {
				return nil
			}
			item, _ := items.ReadValue()
			value, err := jsonvalue.Parse(item)
			if i == 0 && isMessage(value) {
				break
			} else if err == nil {
				err = e.read(value)
			}
			if err != nil {
				return fmt.Errorf("[%d]: %w", i, err)
			}
		}
	}
	value, err := jsonvalue.Parse(document)
	if err != nil {
		return err
	}
	return e.read(value)
}

func (e *export) read(value any) error {
	if list, isList := value.([]any); isList {
		if len(list) > 0 && isMessage(list[0]) {
			return e.conversation("", list)
		}
		return e.each("", list)
	}
	fields, _ := value.(map[string]any)
	has := func(key string) bool { _, found := fields[key]; return found }
	switch {
	case has("resourceSpans"), has("resource_spans"), has("batches"):
		return e.add(readOTLPFile(fields))
	case has("traceID") && has("spans"):
		return e.add(readJaeger(fields))
	case fields["object"] == "trace.span":
		return e.add(readAgentsSDKSpan(fields))
	case fields["object"] == "trace":
		return nil // it only names the workflow
	case has("traceId") && has("startTime") && has("type"):
		return e.add(readLangfuseObservation(fields))
	case isMessage(value):
		if e.loose == nil {
			e.loose = &exported{}
			e.traces = append(e.traces, e.loose)
		}
		return e.loose.hear(fields)
	}
	for _, key := range []string{"messages", "traj"} {
		if list, isList := fields[key].([]any); isList {
			return e.conversation(key, list)
		}
	}
	// What the tools' APIs wrap their traces in.
	for _, key := range []string{"observations", "data", "traces", "trace", "result"} {
		switch inner := fields[key].(type) {
		case []any:
			return e.each(key, inner)
		case map[string]any:
			return e.read(inner)
		}
	}
	return errUnknownFormat
}

func (e *export) each(key string, list []any) error {
	for i, item := range list {
		if err := e.read(item); err != nil {
			return fmt.Errorf("%s[%d]: %w", key, i, err)
		}
	}
	return nil
}

func (e *export) conversation(key string, list []any) error {
	if len(list) == 0 {
		return fmt.Errorf("%s is empty", key)
	}
	one := &exported{}
	e.traces = append(e.traces, one)
	for i, item := range list {
		if err := one.hear(item); err != nil {
			return fmt.Errorf("%s[%d]: %w", key, i, err)
		}
	}
	e.end(one)
	return nil
}

func (e *export) add(all []Span, err error) error {
	if err != nil {
		return err
	}
	for _, span := range all {
		if span.TraceID == "" || span.ID == "" {
			return fmt.Errorf("span %.60q needs its own id and that of its trace", span.Name)
		}
		one := e.byID[span.TraceID]
		if one == nil {
			one = &exported{}
			e.byID[span.TraceID], e.traces = one, append(e.traces, one)
		}
		one.spans = append(one.spans, span)
	}
	return nil
}

// decode reads another tool's record, which may have fields that we do not know.
func decode[T any](fields map[string]any) (record T, err error) {
	err = json.Unmarshal(raw(fields), &record)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		err = fmt.Errorf("%s has the wrong type or form", strict.Path(semantic.JSONPointer))
	}
	return record, err
}

// anyValue is a field that may hold any JSON.
type anyValue struct{ value any }

func (v *anyValue) UnmarshalJSON(data []byte) (err error) {
	v.value, err = jsonvalue.Parse(data)
	return err
}
