package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/otlp"
	"github.com/evalatch/evalatch/internal/spans"
)

var aTurn = otlp.Request{TraceID: "4bf92f3577b34da6a3ce929d0e0e4736", Parent: "00f067aa0ba902b7"}

// spanOperator answers a Client without a network, so that the tests can run on a fake clock.
type spanOperator struct {
	t        *testing.T
	config   ClientConfig
	receiver *otlp.Receiver
}

func withSpanOperator(t *testing.T, test func(*testing.T, *spanOperator)) {
	config := configFor(t, serveTLS(t, nil))
	synctest.Test(t, func(t *testing.T) { test(t, &spanOperator{t, config, otlp.NewReceiver()}) })
}

func (o *spanOperator) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	WithTraces(http.NotFoundHandler(), tokens{}, runs{"a": &engine.Coordinator{}, "b": &engine.Coordinator{}}, o.receiver, quiet).ServeHTTP(answer, request)
	if request.Context().Err() != nil {
		o.t.Error("a call outlasted its timeout")
	}
	return answer.Result(), nil
}

func (o *spanOperator) client(run, token string) *Client {
	config := o.config
	config.RunUID, config.TokenFile = run, config.TokenFile+run+token
	must(o.t, os.WriteFile(config.TokenFile, []byte("run:"+token), 0o600))
	client := newClient(o.t, config)
	client.transport = o
	return client
}

func (o *spanOperator) export(id, parent string) {
	request := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/v1/traces", strings.NewReader(fmt.Sprintf(
		`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": %q, "spanId": %q, "parentSpanId": %q, "kind": 2,
			"attributes": [{"key": "order", "value": {"intValue": "9007199254740993"}}]}]}]}]}`, aTurn.TraceID, id, parent)))
	request.Header.Set("Content-Type", "application/json")
	o.receiver.ServeHTTP(httptest.NewRecorder(), request)
}

const topSpan = "0000000000000001"

func TestSpansReachAShardAfterSeveralPolls(t *testing.T) {
	withSpanOperator(t, func(t *testing.T, operator *spanOperator) {
		shard, start := operator.client("a", "a"), time.Now()
		must(t, shard.Expect(t.Context(), aTurn.TraceID))
		time.AfterFunc(17*time.Second, func() { operator.export(topSpan, aTurn.Parent) })
		request := aTurn
		request.Settle = 12 * time.Second
		got, err := shard.Await(t.Context(), request)
		must(t, err)
		if len(got) != 1 || got[0].Kind != spans.Server || got[0].Attributes["order"] != json.Number("9007199254740993") || time.Since(start) != 29*time.Second {
			t.Errorf("after %s: %+v", time.Since(start), got)
		}
		shard.Forget(aTurn.TraceID)
		if _, err := shard.Await(t.Context(), aTurn); !errors.Is(err, otlp.ErrLost) {
			t.Errorf("a forgotten trace gives %v", err)
		}
	})
}

func TestAShardLearnsWhatIsMissing(t *testing.T) {
	withSpanOperator(t, func(t *testing.T, operator *spanOperator) {
		shard, start := operator.client("a", "a"), time.Now()
		must(t, shard.Expect(t.Context(), aTurn.TraceID))
		operator.export(topSpan, aTurn.Parent)
		operator.export("0000000000000003", "0000000000000002")
		got, err := shard.Await(t.Context(), aTurn)
		if err == nil || !strings.Contains(err.Error(), "not whole 30s after") || len(got) == 0 || time.Since(start) != otlp.DefaultWait {
			t.Errorf("after %s: %d spans, %v", time.Since(start), len(got), err)
		}
	})
}

func TestARunSeesOnlyItsOwnTraces(t *testing.T) {
	withSpanOperator(t, func(t *testing.T, operator *spanOperator) {
		owner, other := operator.client("a", "a"), operator.client("b", "b")
		must(t, owner.Expect(t.Context(), aTurn.TraceID))
		operator.export(topSpan, aTurn.Parent)
		if other.Expect(t.Context(), aTurn.TraceID) == nil {
			t.Error("two runs expect one trace")
		}
		if got, err := other.Await(t.Context(), aTurn); !errors.Is(err, otlp.ErrLost) || len(got) > 0 {
			t.Errorf("another run gets %v, %v", got, err)
		}
		if _, err := operator.client("a", "b").Await(t.Context(), aTurn); err == nil || !strings.Contains(err.Error(), "for another run") {
			t.Errorf("another run's token gives %v", err)
		}
		other.Forget(aTurn.TraceID)
		if got, err := owner.Await(t.Context(), aTurn); err != nil || len(got) != 1 {
			t.Errorf("the owner gets %v, %v", got, err)
		}
	})
}

func TestARestartLosesTheTraceAndNotAPartOfIt(t *testing.T) {
	withSpanOperator(t, func(t *testing.T, operator *spanOperator) {
		shard := operator.client("a", "a")
		must(t, shard.Expect(t.Context(), aTurn.TraceID))
		operator.export("0000000000000002", topSpan)
		operator.receiver = otlp.NewReceiver()
		operator.export(topSpan, aTurn.Parent)
		if got, err := shard.Await(t.Context(), aTurn); !errors.Is(err, otlp.ErrLost) || len(got) > 0 {
			t.Errorf("after a restart: %v, %v", got, err)
		}
	})
}
