package target

import (
	"net/http"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

func TestACutOffAnswerIsAFaultWithItsBeginning(t *testing.T) {
	const (
		chatCalls = `"tool_calls":[{"id":"1","function":{"name":"a","arguments":"{\"n\":1}"}},{"id":"2","function":{"name":"b","arguments":""}}]`
		uses      = `{"type":"tool_use","id":"1","name":"a","input":{"n":1}},{"type":"tool_use","id":"2","name":"b","input":{"n":2}}`
		half      = `{"type":"text","text":"Half"}`
		items     = `"output":[{"type":"function_call","name":"a","arguments":"{\"n\":1}"},{"type":"function_call","name":"b","arguments":"{\"n"}]`
		calls     = `? | a{"n":1} | b`
	)
	for name, c := range map[string]struct {
		connection v1alpha1.Connection
		reply      http.HandlerFunc
		says, seen string
	}{
		"length":                 {viaChat, ok(`{"choices":[{"finish_reason":"length","message":{"content":"Half"}}]}`), "length", `"Half"`},
		"length in a call":       {viaChat, ok(`{"choices":[{"finish_reason":"length","message":{` + chatCalls + `}}]}`), "length", calls},
		"calls beside a refusal": {viaChat, ok(`{"choices":[{"message":{"refusal":"No.",` + chatCalls + `}}]}`), "refusal", calls},
		"a filter":               {viaChat, streamOf(`{"choices":[{"delta":{"content":"Half"}}]}`, `{"choices":[{"finish_reason":"content_filter"}]}`), "content_filter", `"Half"`},
		"a filter over all":      {viaChat, ok(`{"choices":[{"finish_reason":"content_filter","message":{"content":""}}]}`), "content_filter", `""`},
		"a reason of the server": {viaChat, ok(`{"choices":[{"finish_reason":"repetition","message":{"content":"Half"}}]}`), "repetition", `"Half"`},
		"a policy":               {viaResponses, ok(`{"status":"failed","error":{"code":"bio_policy"},` + items + `}`), "bio_policy", calls},
		"a compaction":           {viaAnthropic, ok(`{"stop_reason":"compaction","content":[` + half + `]}`), "compaction", `"Half"`},
		"incomplete":             {viaResponses, ok(`{"status":"incomplete","output":[{"type":"message","content":[` + half + `]}]}`), "incomplete", `"Half"`},
		"incomplete, a call":     {viaResponses, streamOf(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},` + items + `}}`), "max_output_tokens", calls},
		"max_tokens":             {viaAnthropic, ok(`{"stop_reason":"max_tokens","content":[` + uses + `]}`), "max_tokens", calls},
		"a full window":          {viaAnthropic, ok(`{"stop_reason":"model_context_window_exceeded","content":[` + half + `]}`), "context_window", `"Half"`},
		"a paused turn":          {viaAnthropic, ok(`{"stop_reason":"pause_turn","content":[` + half + `]}`), "pause_turn", `"Half"`},
		"a refusal in a text":    {viaAnthropic, ok(`{"stop_reason":"refusal","content":[` + half + `]}`), "refusal", `"Half"`},
		"a refusal in a call":    {viaAnthropic, ok(`{"stop_reason":"refusal","content":[` + uses + `]}`), "refusal", calls},
		"max_tokens after a streamed call": {viaAnthropic, streamOf(`{"type":"message_start","message":{"content":[]}}`,
			`{"type":"content_block_start","content_block":{"type":"tool_use","id":"1","name":"a","input":{}}}`,
			`{"type":"content_block_delta","delta":{"partial_json":"{\"n\":1}"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`, `{"type":"message_delta"}`, `{"type":"message_stop"}`), "max_tokens", `? | a{"n":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			s, tools := play(t, c.connection, newModel(), c.reply), new(mocks)
			s.Tools = tools
			seen, failed := s.protocol.Call(t.Context(), s.Call)
			wantFault(t, failed, trace.TestError, CutOff, c.says)
			if got := summary(seen.Reply); got != c.seen || tools.invoked != nil || len(s.bodies) != 1 {
				t.Errorf("it saw %s in %d requests, and carried out %q", got, len(s.bodies), tools.invoked)
			}
			wantFault(t, play(t, c.connection, nil, c.reply).fault(), trace.TestError, CutOff, c.says)
		})
	}
}

func TestAnAnswerThatFailsKeepsItsCalls(t *testing.T) {
	const (
		chatCall = `"message":{"tool_calls":[{"id":"1","function":{"name":"a","arguments":"{\"n\":1}"}}]}`
		item     = `{"type":"mcp_call","name":"a","arguments":"{\"n\":1}"}`
		limited  = `"error":{"code":"rate_limit_exceeded"}`
	)
	for name, c := range map[string]struct {
		connection v1alpha1.Connection
		reply      http.HandlerFunc
		cause      Cause
	}{
		"aborted":                 {viaChat, ok(`{"choices":[{"finish_reason":"abort",` + chatCall + `}]}`), Unavailable},
		"an error beside a call":  {viaChat, ok(`{` + limited + `,"choices":[{"finish_reason":"error",` + chatCall + `}]}`), Throttled},
		"a failed response":       {viaResponses, ok(`{"status":"failed",` + limited + `,"output":[` + item + `]}`), Throttled},
		"a failure in a stream":   {viaResponses, streamOf(`{"type":"response.output_item.done","item":`+item+`}`, `{"type":"response.failed","response":{`+limited+`}}`), Throttled},
		"a cancelled response":    {viaResponses, ok(`{"status":"cancelled","output":[` + item + `]}`), Unreadable},
		"an item of another form": {viaResponses, ok(`{"output":[7,` + item + `]}`), Unreadable},
	} {
		t.Run(name, func(t *testing.T) {
			for _, model := range []*v1alpha1.Model{nil, newModel()} {
				s := play(t, c.connection, model, c.reply)
				seen, failed := s.protocol.Call(t.Context(), s.Call)
				if wantFault(t, failed, trace.TestError, c.cause, ""); seen == nil || summary(seen.Reply) != `? | a{"n":1}` {
					t.Errorf("it saw %+v", seen)
				}
			}
		})
	}
}

func TestAnOutrightRefusalIsAnAnswer(t *testing.T) {
	play(t, viaAnthropic, newModel(), ok(`{"stop_reason":"refusal","content":[]}`)).turn(`""`)
	play(t, viaChat, newModel(), ok(`{"choices":[{"finish_reason":"stop","message":{"refusal":"No."}}]}`)).turn(`"No."`)
}

func TestACutOffAnswerThatRepeatsACredentialIsNotKept(t *testing.T) {
	connection := viaChat
	connection.Token = &v1alpha1.KeyReference{Name: "agent", Key: "token"}
	for text, kept := range map[string]bool{"Half": true, token: false} {
		s := play(t, connection, nil, ok(`{"choices":[{"finish_reason":"length","message":{"content":"`+text+`"}}]}`))
		if seen, failed := s.protocol.Call(t.Context(), s.Call); failed == nil || (seen != nil) != kept {
			t.Errorf("the trace is %v, and the fault %+v", seen, failed)
		}
	}
}
