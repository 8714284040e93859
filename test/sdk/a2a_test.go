package sdk

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

type object = map[string]any

type execution = a2asrv.ExecutorContext

// conversation makes the turns of one attempt.
type conversation struct {
	t        *testing.T
	protocol target.Protocol
	call     target.Call
}

func converse(t *testing.T, connection v1alpha1.Connection, model *v1alpha1.Model, url string) *conversation {
	t.Helper()
	client := target.NewClient()
	t.Cleanup(client.Close)
	protocol, err := target.For(&connection, model, client)
	if err != nil {
		t.Fatal(err)
	}
	return &conversation{t, protocol, target.Call{URL: url, Timeout: time.Minute, Session: target.NewSession(), Thread: new(target.Thread)}}
}

func (c *conversation) say(input string) *trace.Reply {
	c.t.Helper()
	c.call.Input = input
	seen, fault := c.protocol.Call(c.t.Context(), c.call)
	if fault != nil {
		c.t.Fatalf("%+v", fault)
	}
	c.call.Turn++
	return seen.Reply
}

func want(t *testing.T, reply *trace.Reply, output string, calls ...string) {
	t.Helper()
	var got []string
	for _, event := range reply.Events {
		got = append(got, fmt.Sprintf("%s %s %s", event.Tool, event.Args, event.Result))
	}
	if string(reply.Output) != string(trace.Text(output)) || !slices.Equal(got, calls) {
		t.Errorf("output %s and calls %q, want %q and %q", reply.Output, got, output, calls)
	}
}

// eachA2A serves an agent in both versions, and talks to it with and without a stream.
func eachA2A(t *testing.T, agent func(*execution) ([]a2a.Event, error), test func(*testing.T, *conversation)) {
	executor := a2asrv.AgentExecutorFunc(func(_ context.Context, run *execution) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			events, err := agent(run)
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
			if err != nil {
				yield(nil, err)
			}
		}
	})
	slog.SetDefault(slog.New(slog.DiscardHandler))
	for _, api := range []string{"v1.0", "v0.3"} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s stream=%t", api, stream), func(t *testing.T) {
				binding := a2asrv.NewJSONRPCHandler
				if api == "v0.3" {
					binding = a2av0.NewJSONRPCHandler
				}
				server := httptest.NewServer(binding(a2asrv.NewHandler(executor)))
				defer server.Close()
				test(t, converse(t, v1alpha1.Connection{Protocol: v1alpha1.ProtocolA2A, API: api, Stream: stream}, nil, server.URL))
			})
		}
	}
}

func toolPart(key, kind string, data object) *a2a.Part {
	part := a2a.NewDataPart(data)
	part.Metadata = object{key: kind}
	return part
}

func status(run *execution, state a2a.TaskState, parts ...*a2a.Part) a2a.Event {
	if parts == nil {
		return a2a.NewStatusUpdateEvent(run, state, nil)
	}
	return a2a.NewStatusUpdateEvent(run, state, a2a.NewMessageForTask(a2a.MessageRoleAgent, run, parts...))
}

func TestA2AMessagesKeepTheirContext(t *testing.T) {
	var contexts []string
	eachA2A(t, func(run *execution) ([]a2a.Event, error) {
		contexts = append(contexts, run.ContextID)
		reply := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(fmt.Sprint(run.Message.Parts[0].Text(), " ", run.Message.Metadata["context"])))
		reply.ContextID = run.ContextID
		return []a2a.Event{reply}, nil
	}, func(t *testing.T, c *conversation) {
		contexts, c.call.Context = nil, []byte(`{"user":"u7"}`)
		want(t, c.say("one"), "one map[user:u7]")
		if reply := c.say("two"); reply.Events != nil || contexts[0] != contexts[1] {
			t.Errorf("events = %v in contexts %q, want them uncaptured in one context", reply.Events, contexts)
		}
	})
}

func TestA2AToolCalls(t *testing.T) {
	for key, inStatus := range map[string]bool{"adk_type": false, "kagent_type": true, "kagent.dev/a2a/part-type": false} {
		t.Run(key, func(t *testing.T) {
			eachA2A(t, func(run *execution) ([]a2a.Event, error) {
				events := []a2a.Event{a2a.NewSubmittedTask(run, run.Message)}
				for _, part := range []*a2a.Part{
					toolPart(key, "function_call", object{"id": "c1", "name": "refund", "args": object{"order": "1042"}}),
					toolPart(key, "function_response", object{"id": "c1", "name": "refund", "response": object{"ok": true}}),
				} {
					if inStatus {
						events = append(events, status(run, a2a.TaskStateWorking, part))
					} else {
						events = append(events, a2a.NewArtifactEvent(run, part))
					}
				}
				thought := a2a.NewTextPart("Hm.")
				thought.Metadata = object{"adk_thought": true}
				answer := a2a.NewArtifactEvent(run, thought, a2a.NewTextPart("Re"))
				return append(events, answer, a2a.NewArtifactUpdateEvent(run, answer.Artifact.ID, a2a.NewTextPart("funded.")), status(run, a2a.TaskStateCompleted)), nil
			}, func(t *testing.T, c *conversation) {
				// The second task uses the same call id again.
				for range 2 {
					want(t, c.say("Refund 1042."), "Refunded.", `refund {"order":"1042"} {"ok":true}`)
				}
			})
		})
	}
}

func confirmingAgent(run *execution) ([]a2a.Event, error) {
	refund := object{"id": "c1", "name": "refund", "args": object{"order": "1042"}}
	responded := func(response object) a2a.Event {
		return a2a.NewArtifactEvent(run, toolPart("adk_type", "function_response", object{"id": "c1", "name": "refund", "response": response}))
	}
	if run.StoredTask == nil {
		return []a2a.Event{
			a2a.NewSubmittedTask(run, run.Message),
			a2a.NewArtifactEvent(run, toolPart("adk_type", "function_call", refund)),
			responded(object{"error": "requires confirmation"}),
			status(run, a2a.TaskStateInputRequired, a2a.NewTextPart("Sure?"),
				toolPart("adk_type", "function_call", object{"id": "c2", "name": "adk_request_confirmation", "args": object{"originalFunctionCall": refund}})),
		}, nil
	}
	part := run.Message.Parts[0]
	data, _ := part.Data().(object)
	decision, _ := data["response"].(object)
	if part.Metadata["adk_type"] != "function_response" || data["id"] != "c2" {
		return nil, errors.New("the confirmation was not answered")
	}
	response, text := object{"error": "rejected"}, "Left as it is."
	if decision["confirmed"] == true {
		response, text = object{"ok": true}, "Refunded."
	}
	return []a2a.Event{status(run, a2a.TaskStateWorking), responded(response), a2a.NewArtifactEvent(run, a2a.NewTextPart(text)), status(run, a2a.TaskStateCompleted)}, nil
}

func TestA2AApproval(t *testing.T) {
	eachA2A(t, confirmingAgent, func(t *testing.T, c *conversation) {
		want(t, c.say("Refund 1042."), "Sure?")
		c.call.Approval = &v1alpha1.Approval{Decision: v1alpha1.ApprovalDenied}
		want(t, c.say(""), "Left as it is.")
		c.call.Approval = nil
		want(t, c.say("Refund 1042 after all."), "Sure?")
		c.call.Approval = &v1alpha1.Approval{Decision: v1alpha1.ApprovalGranted}
		want(t, c.say(""), "Refunded.", `refund {"order":"1042"} {"ok":true}`)
	})
}

func TestA2AFailureIsTheAgents(t *testing.T) {
	eachA2A(t, func(run *execution) ([]a2a.Event, error) {
		if run.Message.Parts[0].Text() == "raise" {
			return nil, errors.New("boom")
		}
		return []a2a.Event{a2a.NewSubmittedTask(run, run.Message), status(run, a2a.TaskStateFailed, a2a.NewTextPart("boom"))}, nil
	}, func(t *testing.T, c *conversation) {
		for _, c.call.Input = range []string{"raise", "fail"} {
			if _, fault := c.protocol.Call(t.Context(), c.call); fault == nil || fault.Cause != target.AgentError || !strings.Contains(fault.Message, "boom") {
				t.Errorf("%s: fault = %+v", c.call.Input, fault)
			}
		}
	})
}

func TestA2AInvalidResponseIsTheAgents(t *testing.T) {
	eachA2A(t, func(run *execution) ([]a2a.Event, error) {
		return []a2a.Event{a2a.NewArtifactEvent(run, a2a.NewTextPart("There is no task yet."))}, nil
	}, func(t *testing.T, c *conversation) {
		c.call.Input = "Refund 1042."
		if _, fault := c.protocol.Call(t.Context(), c.call); fault == nil || fault.Cause != target.AgentError || !strings.Contains(fault.Message, "-32006") {
			t.Errorf("fault = %+v", fault)
		}
	})
}
