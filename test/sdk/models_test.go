package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/google/go-cmp/cmp"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
)

// answer is what a client makes of a reply.
type answer struct {
	Text                  string
	Calls                 []string
	Input, Output, Cached int64
}

func (a *answer) call(id, name, args string) {
	a.Calls = append(a.Calls, id+" "+name+" "+strings.Join(strings.Fields(args), ""))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// provider plays replies from the testdata of internal/target in turn, and repeats the last.
func provider(t *testing.T, requests chan<- []byte, files ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); requests != nil {
			requests <- body
		}
		reply, err := os.ReadFile("../../internal/target/testdata/" + files[0])
		if err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(files[0], ".sse") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		files = files[min(1, len(files)-1):]
		_, _ = w.Write(reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func readChat(t *testing.T, url string, stream bool) (got answer) {
	service := openai.NewChatCompletionService(option.WithBaseURL(url), option.WithAPIKey("none"), option.WithMaxRetries(0))
	var joined openai.ChatCompletionAccumulator
	completion, params := &joined.ChatCompletion, openai.ChatCompletionNewParams{Model: "m"}
	var err error
	if stream {
		chunks := service.NewStreaming(t.Context(), params)
		for chunks.Next() {
			joined.AddChunk(chunks.Current())
		}
		err = chunks.Err()
	} else {
		completion, err = service.New(t.Context(), params)
	}
	must(t, err)
	message, usage := completion.Choices[0].Message, completion.Usage
	got = answer{message.Content, nil, usage.PromptTokens, usage.CompletionTokens, usage.PromptTokensDetails.CachedTokens}
	for _, call := range message.ToolCalls {
		got.call(call.ID, call.Function.Name, call.Function.Arguments)
	}
	return got
}

func readResponse(t *testing.T, url string, stream bool) (got answer) {
	service := responses.NewResponseService(option.WithBaseURL(url), option.WithAPIKey("none"), option.WithMaxRetries(0))
	response, params := new(responses.Response), responses.ResponseNewParams{Model: "m"}
	var err error
	if stream {
		events := service.NewStreaming(t.Context(), params)
		for events.Next() {
			if event := events.Current(); event.Type == "response.completed" {
				*response = event.AsResponseCompleted().Response
			}
		}
		err = events.Err()
	} else {
		response, err = service.New(t.Context(), params)
	}
	must(t, err)
	usage := response.Usage
	got = answer{response.OutputText(), nil, usage.InputTokens, usage.OutputTokens, usage.InputTokensDetails.CachedTokens}
	for _, item := range response.Output {
		if item.Type == "function_call" {
			call := item.AsFunctionCall()
			got.call(call.CallID, call.Name, call.Arguments)
		}
	}
	return got
}

func readMessage(t *testing.T, url string, stream bool) (got answer) {
	client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("none"), anthropicoption.WithMaxRetries(0))
	message, params := new(anthropic.Message), anthropic.MessageNewParams{Model: "m", MaxTokens: 100}
	var err error
	if stream {
		events := client.Messages.NewStreaming(t.Context(), params)
		for events.Next() {
			must(t, message.Accumulate(events.Current()))
		}
		err = events.Err()
	} else {
		message, err = client.Messages.New(t.Context(), params)
	}
	must(t, err)
	usage := message.Usage
	got = answer{"", nil, usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens, usage.OutputTokens, usage.CacheReadInputTokens}
	for _, block := range message.Content {
		got.Text += block.Text
		if block.Type == "tool_use" {
			got.call(block.ID, block.Name, string(block.Input))
		}
	}
	return got
}

var apis = []struct {
	name       string
	connection v1alpha1.Connection
	read       func(t *testing.T, url string, stream bool) answer
	params     func() any
}{
	{"chat", v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI}, readChat, func() any { return new(openai.ChatCompletionNewParams) }},
	{"responses", v1alpha1.Connection{Protocol: v1alpha1.ProtocolOpenAI, API: "responses"}, readResponse, func() any { return new(responses.ResponseNewParams) }},
	{"anthropic", v1alpha1.Connection{Protocol: v1alpha1.ProtocolAnthropic}, readMessage, func() any { return new(anthropic.MessageNewParams) }},
}

var forms = map[string]bool{".json": false, ".sse": true}

func TestOfficialClientsReadTheSame(t *testing.T) {
	for _, api := range apis {
		for form, stream := range forms {
			t.Run(api.name+form, func(t *testing.T) {
				url := provider(t, nil, api.name+"-calls"+form)
				api.connection.Stream = stream
				reply := converse(t, api.connection, nil, url).say("Refund 1042.")
				usage := reply.Usage
				got := answer{Input: int64(*usage.InputTokens), Output: int64(*usage.OutputTokens), Cached: int64(*usage.CacheReadTokens)}
				must(t, json.Unmarshal(reply.Output, &got.Text))
				for _, event := range reply.Events {
					got.call(event.CallID, event.Tool, string(event.Args))
				}
				if diff := cmp.Diff(api.read(t, url, stream), got); diff != "" || len(got.Calls) != 2 {
					t.Errorf("%+v differs from what the official client read:\n%s", got, diff)
				}
			})
		}
	}
}

type toolbox struct{}

func (toolbox) URLs() target.ToolURLs { return target.ToolURLs{} }

func (toolbox) Schemas() []v1alpha1.ToolSchema {
	return []v1alpha1.ToolSchema{{Name: "refund", Description: "Refunds an order."}}
}

func (toolbox) Invoke(_ context.Context, name string, _ []byte) ([]byte, string) {
	if name == "refund" {
		return nil, "bank timeout"
	}
	return []byte(`{"ok":true}`), ""
}

// leaves lists a document's values with their paths. A text is the same as a list of one text block.
func leaves(path string, value any) (all []string) {
	switch value := value.(type) {
	case object:
		for key, member := range value {
			all = append(all, leaves(path+"/"+key, member)...)
		}
	case []any:
		for i, item := range value {
			if block, _ := item.(object); len(value) == 1 && len(block) == 2 && block["type"] == "text" {
				return leaves(path, block["text"])
			}
			all = append(all, leaves(fmt.Sprint(path, "/", i), item)...)
		}
	default:
		all = []string{fmt.Sprint(path, "=", value)}
	}
	return all
}

func convert(t *testing.T, from, into any) {
	t.Helper()
	data, err := json.Marshal(from)
	must(t, err)
	must(t, json.Unmarshal(data, into))
}

// survives fails if the SDK's type drops or changes anything in a request.
func survives(t *testing.T, request, params any) {
	t.Helper()
	var sent, kept object
	convert(t, request, &sent)
	delete(sent, "stream") // the SDKs add it outside their types
	if input, isList := sent["input"].([]any); isList {
		// The SDK's union takes every message for an input message, so the model's own are checked apart.
		sent["input"] = slices.DeleteFunc(input, func(item any) bool {
			fields, _ := item.(object)
			own := fields["type"] == "message" && fields["id"] != nil
			if own {
				survives(t, item, new(responses.ResponseOutputMessageParam))
			}
			return own
		})
	}
	convert(t, sent, params)
	convert(t, params, &kept)
	for _, leaf := range leaves("", sent) {
		if !slices.Contains(leaves("", kept), leaf) {
			t.Errorf("%T loses %s", params, leaf)
		}
	}
}

func TestRequestsFitTheOfficialTypes(t *testing.T) {
	for _, api := range apis {
		for form, stream := range forms {
			t.Run(api.name+form, func(t *testing.T) {
				requests := make(chan []byte, 10)
				url := provider(t, requests, api.name+"-calls"+form, api.name+"-text.json")
				api.connection.Stream = stream
				model := &v1alpha1.Model{ModelEndpoint: v1alpha1.ModelEndpoint{Name: "m", MaxTokens: 100}, System: "Be brief."}
				loop := converse(t, api.connection, model, url)
				loop.call.Tools = toolbox{}
				loop.say("Refund 1042.")
				loop.say("Thanks.")

				agent := converse(t, api.connection, nil, url)
				agent.call.Context = []byte(`{"user":"u7"}`)
				agent.call.Step = &v1alpha1.Step{Messages: []v1alpha1.Message{
					{Role: "user", Content: "Hello."},
					{Role: "assistant", Content: "One moment."},
					{Role: "assistant", Tool: "lookup", Args: []byte(`{"user":"u7"}`), Result: []byte(`{"orders":1}`)},
				}}
				agent.say("Refund it.")
				if len(requests) != 4 {
					t.Fatalf("%d requests, want 4", len(requests))
				}
				for range 4 {
					survives(t, json.RawMessage(<-requests), api.params())
				}
			})
		}
	}
}

func TestAJudgesRequestFitsTheOfficialTypes(t *testing.T) {
	for _, api := range apis {
		t.Run(api.name, func(t *testing.T) {
			requests := make(chan []byte, 1)
			model, err := target.NewStructured(&api.connection, target.NewClient())
			must(t, err)
			model.Model, model.Timeout = &v1alpha1.ModelEndpoint{Name: "m", URL: provider(t, requests, api.name+"-text.json")}, time.Minute
			if _, failed := model.Ask(t.Context(), "Grade it.", "{}", []byte(`{"type":"object","required":["verdict"]}`)); failed != nil {
				t.Fatal(failed.Message)
			}
			request := <-requests
			if !strings.Contains(string(request), `"json_schema"`) || !strings.Contains(string(request), `"verdict"`) {
				t.Errorf("no schema in %s", request)
			}
			survives(t, json.RawMessage(request), api.params())
		})
	}
}
