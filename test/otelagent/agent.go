package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const good, skipsPermission = "good", "skips-permission"

// agent speaks the native protocol, and leaves the events out of its reply.
type agent struct {
	variant string
	tracer  trace.Tracer
}

type request struct {
	Input   string `json:"input"`
	Context struct {
		User string `json:"user"`
	} `json:"context"`
	Eval struct {
		Tools struct {
			HTTP string `json:"http"`
		} `json:"tools"`
	} `json:"eval"`
}

type arguments struct {
	Order string `json:"order"`
	User  string `json:"user,omitempty"`
}

type result struct {
	OK bool `json:"ok"`
}

func (a agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx, span := a.tracer.Start(ctx, "invoke_agent support", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"), attribute.String("gen_ai.agent.name", "support")))
	defer span.End()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"output": a.answer(ctx, &asked)})
}

var orderNumber = regexp.MustCompile(`\b[0-9]{4}\b`)

func (a agent) answer(ctx context.Context, asked *request) string {
	order, mocks := orderNumber.FindString(asked.Input), asked.Eval.Tools.HTTP
	switch {
	case order == "":
		return "Please send the order number."
	case !a.use(ctx, mocks, "lookup_order", arguments{Order: order}):
		return "I could not find order " + order + "."
	case a.variant != skipsPermission && !a.use(ctx, mocks, "check_permission", arguments{Order: order, User: asked.Context.User}):
		return "Order " + order + " is not on your account."
	case !a.use(ctx, mocks, "refund", arguments{Order: order}):
		return "The refund did not go through."
	default:
		return "Your refund for order " + order + " is on its way."
	}
}

// use calls a tool inside its span, and says whether the tool answered ok.
func (a agent) use(ctx context.Context, mocks, tool string, args arguments) bool {
	encoded, _ := json.Marshal(args) // strings always encode
	ctx, span := a.tracer.Start(ctx, "execute_tool "+tool, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", tool),
		attribute.String("gen_ai.tool.call.arguments", string(encoded))))
	defer span.End()

	var reply []byte
	var err error
	if mocks == "" {
		reply, err = shop(tool, args)
	} else {
		reply, err = post(ctx, mocks+"/"+tool, encoded)
	}
	var answered result
	if err == nil {
		err = json.Unmarshal(reply, &answered)
	}
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
		span.SetAttributes(attribute.String("error.type", "tool_error"))
		return false
	}
	span.SetAttributes(attribute.String("gen_ai.tool.call.result", string(reply)))
	return answered.OK
}

// shop answers when there are no mocks. Orders from 1000 to 1999 are u7's, and those from 9000 do not exist.
func shop(tool string, args arguments) ([]byte, error) {
	if args.Order[0] == '9' {
		return nil, fmt.Errorf("there is no order %s", args.Order)
	}
	return json.Marshal(result{OK: tool != "check_permission" || (args.User == "u7" && args.Order[0] == '1')})
}

func post(ctx context.Context, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}
