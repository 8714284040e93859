package target

import (
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

// eventList is a decoder that keeps each event's words.
type eventList [][]string

func (l *eventList) whole([]byte) *Fault { return nil }
func (l *eventList) complete() bool      { return true }
func (l *eventList) event(data []byte) (bool, *Fault) {
	*l = append(*l, strings.Fields(string(data)))
	return false, nil
}

var streaming = seeded.Property{
	Examples: []string{"\ufeffdata: a\n\n: note\nevent: b\ndata: c\ndata:d\n\ndata: cut", "data: a\r\ndata: b\r\n\r\ndata:\r\n\r\n", "data: a\r\rdata: b\r\r"},
	Holds: func(t rapid.TB, text string) {
		var want eventList
		var words []string
		lines := regexp.MustCompile(`\r\n|\r|\n`).Split(text, -1)
		for _, line := range lines[:len(lines)-1] {
			if data, isData := strings.CutPrefix(strings.TrimPrefix(line, "\ufeff"), "data:"); isData {
				words = append(words, strings.Fields(data)...)
			} else if strings.TrimPrefix(line, "\ufeff") == "" && len(words) > 0 {
				want, words = append(want, words), nil
			}
		}
		for _, stream := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got eventList
			if failed, err := readEvents(stream, &got); failed != nil || err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %q, %v, %v; want %q", got, failed, err, want)
			}
		}
	},
}

func FuzzEvents(f *testing.F) { streaming.Fuzz(f) }

func TestEventsAreThoseOfTheStandardHoweverTheyArrive(t *testing.T) { streaming.Check(t) }

// fuzzedReply is a body, or with several lines a stream that has an event for each.
type fuzzedReply string

func (r fuzzedReply) into(reader decoder) *Fault {
	if !strings.Contains(string(r), "\n") {
		return reader.whole([]byte(r))
	}
	failed, err := readEvents(strings.NewReader("data: "+strings.ReplaceAll(string(r), "\n", "\n\ndata: ")+"\n\n"), reader)
	if err != nil {
		return unreadable(err)
	}
	return failed
}

// faultOrTrace holds a reader to a fault that says why, or a trace that is the same when it comes out of the store.
func faultOrTrace(t rapid.TB, seen *trace.Trace, failed *Fault) {
	if failed != nil {
		if seen != nil || failed.Message == "" {
			t.Fatalf("the fault is %+v, and the trace %v", failed, seen)
		}
		return
	}
	stored, err := trace.ParseNative(seen.Native)
	if err != nil || len(stored.Events) != len(seen.Events) || (stored.Events == nil) != (seen.Events == nil) || stored.Output.Captured() != seen.Output.Captured() {
		t.Fatalf("it is stored as %s: %v", seen.Native, err)
	}
}

func completing(speech dialect, examples ...string) seeded.Property {
	return seeded.Property{Examples: examples, Holds: func(t rapid.TB, text string) {
		reader := speech.reader()
		var answer completion
		failed := fuzzedReply(text).into(reader)
		if failed == nil {
			answer, failed = reader.completion()
		}
		if failed != nil {
			faultOrTrace(t, nil, failed)
			return
		}
		if _, err := json.Marshal(answer.items, jsontext.AllowInvalidUTF8(true)); err != nil {
			t.Fatalf("the answer cannot be sent back: %v", err)
		}
		seen, failed := finish(&trace.Reply{Events: events(answer.calls, time.Unix(1, 0), time.Unix(2, 0)), Usage: answer.usage}, time.Second)
		if faultOrTrace(t, seen, failed); failed == nil && len(seen.Events) != len(answer.calls) {
			t.Fatalf("%d calls make %d events", len(answer.calls), len(seen.Events))
		}
	}}
}

var chatReplies = completing(openAIChat{},
	`{"choices": [{"message": {"content": "hi", "tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "{}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 5, "completion_tokens": 1}}`,
	`{"choices": [{"delta": {"content": [{"type": "text", "text": "hi"}], "tool_calls": [{"index": 0, "id": "c", "function": {"name": "look", "arguments": "{"}}]}}]}
{"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "}"}}]}, "finish_reason": "stop"}]}
[DONE]`,
	`{"error": {"message": "busy", "code": 429}}`)

func FuzzOpenAIChat(f *testing.F) { chatReplies.Fuzz(f) }

func TestAChatReplyIsAFaultOrATrace(t *testing.T) { chatReplies.Check(t) }

var responsesReplies = completing(openAIResponses{},
	`{"status": "completed", "output": [{"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}, {"type": "function_call_output", "call_id": "c", "output": "ok"}, {"type": "message", "content": [{"type": "output_text", "text": "hi"}]}], "usage": {"input_tokens": 5}}`,
	`{"type": "response.output_item.done", "output_index": 0, "item": {"type": "mcp_call", "id": "c", "name": "look", "arguments": "{}", "error": "no"}}
{"type": "response.completed", "response": {"status": "completed", "output": []}}`)

func FuzzOpenAIResponses(f *testing.F) { responsesReplies.Fuzz(f) }

func TestAResponsesReplyIsAFaultOrATrace(t *testing.T) { responsesReplies.Check(t) }

var anthropicReplies = completing(anthropic{},
	`{"type": "message", "content": [{"type": "text", "text": "hi"}, {"type": "tool_use", "id": "c", "name": "look", "input": {}}], "stop_reason": "tool_use", "usage": {"input_tokens": 5, "cache_read_input_tokens": 1, "output_tokens": 1}}`,
	`{"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 5}}}
{"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "c", "name": "look", "input": {}}}
{"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{}"}}
{"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}}
{"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "hi"}}
{"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}}
{"type": "message_stop"}`,
	`{"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "c", "name": "look", "input": {}}}
{"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{\"cut"}}
{"type": "message_stop"}`)

func FuzzAnthropic(f *testing.F) { anthropicReplies.Fuzz(f) }

func TestAnAnthropicReplyIsAFaultOrATrace(t *testing.T) { anthropicReplies.Check(t) }

var a2aReplies = seeded.Property{
	Examples: []string{
		`{"result": {"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "hi"}]}}}`,
		`{"result": {"kind": "task", "id": "t", "status": {"state": "completed"}, "history": [{"messageId": "m", "role": "agent", "parts": [{"data": {"id": "c", "name": "look", "args": {}}, "metadata": {"adk_type": "function_call"}}, {"data": {"id": "c", "name": "look", "response": {"ok": true}}, "metadata": {"adk_type": "function_response"}}]}], "artifacts": [{"artifactId": "a", "parts": [{"text": "hi"}]}]}}`,
		`{"result": {"task": {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}}}
{"result": {"artifactUpdate": {"taskId": "t", "append": true, "artifact": {"artifactId": "a", "parts": [{"text": "hi"}]}}}}
{"result": {"statusUpdate": {"taskId": "t", "status": {"state": "TASK_STATE_INPUT_REQUIRED", "message": {"messageId": "m", "parts": [{"data": {"id": "d", "name": "adk_request_confirmation", "args": {"originalFunctionCall": {"id": "c", "name": "look"}}}, "metadata": {"adk_type": "function_call"}}]}}}}}`,
		`{"error": {"code": -32603, "message": "busy"}}`,
	},
	Holds: func(t rapid.TB, text string) {
		var thread a2aThread
		for range 2 { // the second turn builds on what the first has read
			reader := &a2aReader{resumed: thread.waiting}
			var reply *trace.Reply
			var seen *trace.Trace
			failed := fuzzedReply(text).into(reader)
			if failed == nil {
				failed = reader.verdict()
			}
			if failed == nil {
				reply, failed = thread.advance(reader, &Call{}, time.Unix(1, 0))
			}
			if failed == nil {
				seen, failed = finish(reply, time.Second)
			}
			faultOrTrace(t, seen, failed)
		}
	},
}

func FuzzA2A(f *testing.F) { a2aReplies.Fuzz(f) }

func TestAnA2AReplyIsAFaultOrATrace(t *testing.T) { a2aReplies.Check(t) }

var customReplies = seeded.Property{
	Examples: []string{`{"answer": {"text": "hi", "numbers": [1, 0.5, 9007199254740993], "none": null}}`},
	Holds: func(t rapid.TB, text string) {
		protocol, err := newCustom(&v1alpha1.Custom{Request: "input", Output: "reply.answer"}, nil)
		if err != nil {
			t.Fatalf("%v", err)
		}
		seen, failed := protocol.(custom).read([]byte(text))
		if faultOrTrace(t, seen, failed); failed != nil {
			return
		}
		// CEL holds a fraction as a double, so numbers are compared as such.
		var sent, got map[string]any
		if json.Unmarshal([]byte(text), &sent) != nil || json.Unmarshal(seen.Native, &got) != nil {
			return
		}
		if !reflect.DeepEqual(got["output"], sent["answer"]) {
			t.Fatalf("CEL has changed the answer to %s", seen.Reply.Output)
		}
	},
}

func FuzzCustom(f *testing.F) { customReplies.Fuzz(f) }

func TestAMappedReplyKeepsItsValues(t *testing.T) { customReplies.Check(t) }

var waiting = seeded.Property{
	Examples: []string{"3", "0.5", "NaN", "Inf", "Mon, 04 Jan 2027 12:00:30 GMT"},
	Holds: func(t rapid.TB, text string) {
		if wait := retryAfter(text, time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)); wait < 0 || wait > 24*time.Hour {
			t.Fatalf("it waits for %v", wait)
		}
	},
}

func FuzzRetryAfter(f *testing.F) { waiting.Fuzz(f) }

func TestAnyRetryAfterIsWithinADay(t *testing.T) { waiting.Check(t) }
