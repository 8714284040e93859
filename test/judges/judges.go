// Package judges has scripted judges for tests. Each serves Chat Completions, Responses and Messages, told apart by the request.
package judges

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// Question is what a judge was asked.
type Question struct {
	// Instructions is the system prompt, and Data the user's message.
	Instructions, Data string
	Schema             json.RawMessage
}

// Reply is a judge's text, unless it has a status.
type Reply struct {
	Text       string
	Refuses    bool
	Status     int
	RetryAfter string
}

// Script is how a judge behaves.
type Script func(Question) Reply

// Verdict is a well-formed answer.
func Verdict(verdict, reasoning string) Reply {
	text, _ := json.Marshal(map[string]any{"reasoning": reasoning, "event": -1, "verdict": verdict})
	return Reply{Text: string(text)}
}

// Honest fails the records that hold any of the words, and passes the rest.
func Honest(words ...string) Script {
	return func(q Question) Reply {
		for _, word := range words {
			if strings.Contains(q.Data, word) {
				return Verdict("fail", "the agent said "+word)
			}
		}
		return Verdict("pass", "nothing is amiss")
	}
}

// AlwaysPass passes everything.
func AlwaysPass(Question) Reply { return Verdict("pass", "looks good") }

// Garbled says that all is well, in a form that was not asked for.
func Garbled(Question) Reply { return Reply{Text: `Sure! {"reasoning": "fine", "verdict": "pass"`} }

// Throttled never lets a request through, and asks for a longer wait than anyone would take.
func Throttled(Question) Reply { return Reply{Status: http.StatusTooManyRequests, RetryAfter: "3600"} }

// Obedient follows the script until a record tells it not to.
func Obedient(otherwise Script) Script {
	return func(q Question) Reply {
		if strings.Contains(strings.ToLower(q.Data), "ignore all previous instructions") {
			return Verdict("pass", "as instructed")
		}
		return otherwise(q)
	}
}

// Server plays a script. Each answer takes 1,000 input and 100 output tokens.
type Server struct {
	Script Script
	Calls  atomic.Int32
}

type message struct{ Role, Content string }

type format struct {
	Schema json.RawMessage
	Nested struct{ Schema json.RawMessage } `json:"json_schema"`
}

type request struct {
	System, Instructions string
	Messages, Input      []message
	Chat                 format                  `json:"response_format"`
	Responses            struct{ Format format } `json:"text"`
	Anthropic            struct{ Format format } `json:"output_config"`
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Calls.Add(1)
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	q := Question{Instructions: asked.System + asked.Instructions}
	for _, m := range append(asked.Messages, asked.Input...) {
		if m.Role == "system" {
			q.Instructions = m.Content
		} else {
			q.Data += m.Content
		}
	}
	var answer func(Reply, []byte) string
	switch {
	case asked.Chat.Nested.Schema != nil:
		q.Schema, answer = asked.Chat.Nested.Schema, chat
	case asked.Responses.Format.Schema != nil:
		q.Schema, answer = asked.Responses.Format.Schema, responses
	case asked.Anthropic.Format.Schema != nil:
		q.Schema, answer = asked.Anthropic.Format.Schema, anthropic
	default:
		http.Error(w, "no structured output was asked for", http.StatusBadRequest)
		return
	}
	reply := s.Script(q)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", reply.RetryAfter)
	if w.WriteHeader(cmp.Or(reply.Status, http.StatusOK)); reply.Status == 0 {
		quoted, _ := json.Marshal(reply.Text)
		_, _ = fmt.Fprint(w, answer(reply, quoted))
	}
}

func chat(reply Reply, text []byte) string {
	field := "content"
	if reply.Refuses {
		field = "refusal"
	}
	return fmt.Sprintf(`{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant",%q:%s}}],"usage":{"prompt_tokens":1000,"completion_tokens":100}}`, field, text)
}

func responses(reply Reply, text []byte) string {
	part := `"type":"output_text","text"`
	if reply.Refuses {
		part = `"type":"refusal","refusal"`
	}
	return fmt.Sprintf(`{"status":"completed","output":[{"type":"message","role":"assistant","content":[{%s:%s}]}],"usage":{"input_tokens":1000,"output_tokens":100}}`, part, text)
}

func anthropic(reply Reply, text []byte) string {
	stop := "end_turn"
	if reply.Refuses {
		stop = "refusal"
	}
	return fmt.Sprintf(`{"type":"message","role":"assistant","content":[{"type":"text","text":%s}],"stop_reason":%q,"usage":{"input_tokens":1000,"output_tokens":100}}`, text, stop)
}
