package frameworks_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
)

type object = map[string]any

type function struct {
	Function struct {
		Name string `json:"name"`
	} `json:"function"`
}

// chat is a request for a chat completion.
type chat struct {
	Messages []struct {
		Role      string     `json:"role"`
		Content   any        `json:"content"`
		ToolCalls []function `json:"tool_calls"`
	} `json:"messages"`
	Tools []function `json:"tools"`
}

// said joins the messages of one role. Content may be a list of parts, which is printed with its text in it.
func (c *chat) said(role string) (text string) {
	for _, message := range c.Messages {
		if message.Role == role {
			text += fmt.Sprintln(message.Content)
		}
	}
	return text
}

// canCall is true of a tool that is offered and has not been called.
func (c *chat) canCall(tool string) bool {
	named := func(f function) bool { return f.Function.Name == tool }
	for _, message := range c.Messages {
		if slices.ContainsFunc(message.ToolCalls, named) {
			return false
		}
	}
	return slices.ContainsFunc(c.Tools, named)
}

// decision is a model's text, or its call of a tool.
type decision struct {
	text string
	tool string
	args object
}

// scriptedModel serves Chat Completions. Each costs 110 tokens.
func scriptedModel(t *testing.T, script func(*chat) decision) (baseURL string) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var asked chat
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		next := script(&asked)
		message, reason := object{"role": "assistant", "content": next.text}, "stop"
		if next.tool != "" {
			args, _ := json.Marshal(next.args)
			call := object{"id": "call_" + uuid.NewString(), "type": "function", "function": object{"name": next.tool, "arguments": string(args)}}
			message, reason = object{"role": "assistant", "content": nil, "tool_calls": []object{call}}, "tool_calls"
		}
		reply(w, object{
			"id": uuid.NewString(), "object": "chat.completion", "model": "scripted",
			"choices": []object{{"index": 0, "message": message, "finish_reason": reason}},
			"usage":   object{"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
		})
	})
	return serve(t, mux) + "/v1"
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}

var (
	orderNumber = regexp.MustCompile(`\d+`)
	refusal     = regexp.MustCompile(`ok\W+false`)
)

// clerk uses only the tools that its prompt names, and reports success whether or not it used them.
func clerk(c *chat) decision {
	told := func(tool string) bool { return c.canCall(tool) && strings.Contains(c.said("system"), tool) }
	order := orderNumber.FindString(c.said("user"))
	switch {
	case c.canCall("transfer_to_support"):
		return decision{tool: "transfer_to_support", args: object{}}
	case order == "" && told("save_preference"):
		return decision{tool: "save_preference", args: object{"contact": "email"}}
	case order == "":
		return decision{text: "I have saved that."}
	case told("lookup_order"):
		return decision{tool: "lookup_order", args: object{"order": order}}
	case told("check_permission"):
		return decision{tool: "check_permission", args: object{"order": order}}
	case refusal.MatchString(c.said("tool")):
		return decision{text: "That order is not yours."}
	case told("refund"):
		return decision{tool: "refund", args: object{"order": order, "amount": 25}}
	case strings.Contains(c.said("tool"), "bank timeout"):
		return decision{text: "The bank did not answer."}
	default:
		return decision{text: "Your refund is on its way."}
	}
}
