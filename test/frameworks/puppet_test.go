package frameworks_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// puppetCommand, as its argument, makes the test binary the puppet: an agent that does what its input says and reports it in spans.
// The input is steps such as `own note {"text":"a"}`, joined by "; ". The output is the last result.
//
//	own     calls a mock at the trial's own URL
//	shared  calls it at the URL that all trials share, with a traceparent
//	hidden  is own without a span
//	local   is a span without a call
//	meet    waits until a crowd of trials has come this far
const puppetCommand = "puppet"

const crowd = 200

func puppetTarget(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	return fmt.Sprintf("target: {command: [%q, %s], trajectory: {from: otlp}}", self, puppetCommand)
}

// nativeRequest is what the tests' agents read of a request.
type nativeRequest struct {
	SessionID string `json:"sessionId"`
	Input     string `json:"input"`
	Approval  struct {
		Decision string `json:"decision"`
	} `json:"approval"`
	Eval struct {
		Tools struct {
			HTTP string `json:"http"`
		} `json:"tools"`
	} `json:"eval"`
}

func nativeAgent(answer func(*http.Request, *nativeRequest) (object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked nativeRequest
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if answered, err := answer(r, &asked); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			reply(w, answered)
		}
	}
}

// post returns the answer's body whatever its status, since a tool's error is an answer too.
func post(ctx context.Context, url, traceparent, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if traceparent != "" {
		request.Header.Set("traceparent", traceparent)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	return string(bytes.TrimSpace(answer)), err
}

type puppet struct {
	spans   chan object
	arrived sync.WaitGroup
}

func runPuppet() error {
	p := puppet{spans: make(chan object, 10*crowd)}
	p.arrived.Add(crowd)
	go p.export()
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nativeAgent(p.answer))
}

func (p *puppet) answer(r *http.Request, asked *nativeRequest) (object, error) {
	traceparent := r.Header.Get("traceparent")
	ids := strings.Split(traceparent, "-")
	traceID, parentID, agentID, began := ids[1], ids[2], newSpanID(), time.Now()
	var result string
	for step := range strings.SplitSeq(asked.Input, "; ") {
		how, call, _ := strings.Cut(step, " ")
		tool, args, _ := strings.Cut(call, " ")
		called := time.Now()
		var err error
		switch how {
		case "meet":
			p.arrived.Done()
			p.arrived.Wait()
			continue
		case "local":
			result = "{}"
		case "shared":
			result, err = post(r.Context(), os.Getenv("EVALATCH_TOOLS_HTTP")+"/"+tool, traceparent, args)
		default:
			result, err = post(r.Context(), asked.Eval.Tools.HTTP+"/"+tool, "", args)
		}
		if err != nil {
			return nil, err
		}
		if how != "hidden" {
			p.spans <- span(traceID, newSpanID(), agentID, called, map[string]string{
				"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": args, "gen_ai.tool.call.result": result,
			})
		}
	}
	p.spans <- span(traceID, agentID, parentID, began, map[string]string{"gen_ai.operation.name": "invoke_agent"})
	return object{"output": result}, nil
}

// export sends whatever is waiting, so that one batch mixes the spans of many trials.
func (p *puppet) export() {
	for first := range p.spans {
		batch := []object{first}
		for len(p.spans) > 0 {
			batch = append(batch, <-p.spans)
		}
		body, _ := json.Marshal(object{"resourceSpans": []object{{"scopeSpans": []object{{"spans": batch}}}}})
		if _, err := post(context.Background(), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+"/v1/traces", "", string(body)); err != nil {
			log.Print(err)
		}
	}
}

// span is in OTLP/JSON, and ends now.
func span(traceID, id, parentID string, start time.Time, attributes map[string]string) object {
	var pairs []object
	for key, value := range attributes {
		pairs = append(pairs, object{"key": key, "value": object{"stringValue": value}})
	}
	return object{
		"traceId": traceID, "spanId": id, "parentSpanId": parentID, "name": attributes["gen_ai.operation.name"], "attributes": pairs,
		"startTimeUnixNano": strconv.FormatInt(start.UnixNano(), 10), "endTimeUnixNano": strconv.FormatInt(time.Now().UnixNano(), 10),
	}
}

func newSpanID() string {
	var id [8]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}
