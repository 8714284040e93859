package mock

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/localschema"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// The limits of one trial. maxTrialBytes covers arguments, results and effects together.
const (
	maxCalls      = 1000
	maxTrialBytes = 16 << 20
)

// The errors of calls whose answer the agent never had, and so cannot have acted on.
const (
	stillInFlight = "the mock had not answered yet when the turn ended"
	abandoned     = "the caller left before the mock answered"
)

// Trial is the mocks of one attempt. It is safe for concurrent use.
type Trial struct {
	server *Server
	tools  *Tools
	urls   target.ToolURLs
	keys   []key
	closed chan struct{}

	mu    sync.Mutex
	state map[string]any
	used  map[*reply]int32
	// unread holds the calls that Calls has not returned yet. One in flight has no end.
	unread       []*trace.ReplyEvent
	calls, bytes int
	lastMicros   int64
	doubt        error
}

var _ target.Toolbox = (*Trial)(nil)

// answer is a result or a failure, with its status in plain HTTP.
type answer struct {
	status  int
	result  jsontext.Value
	failure string
}

func failed(status int, failure string) answer { return answer{status: status, failure: failure} }

var trialEnded = failed(http.StatusGone, "this call belongs to a trial that has ended; each trial has its own session and tool URLs")

// URLs implements target.Toolbox.
func (t *Trial) URLs() target.ToolURLs { return t.urls }

// Schemas implements target.Toolbox. A name with a wildcard only gives tools a class, and is left out.
func (t *Trial) Schemas() []v1alpha1.ToolSchema {
	var described []v1alpha1.ToolSchema
	for _, tool := range t.tools.all {
		if !strings.Contains(tool.name, "*") {
			described = append(described, tool.describe())
		}
	}
	return described
}

// Invoke implements target.Toolbox.
func (t *Trial) Invoke(ctx context.Context, name string, args []byte) (result []byte, failure string) {
	answer := t.call(ctx, name, args)
	return bytes.Clone(answer.result), answer.failure
}

// Mocked names the tools that have replies.
func (t *Trial) Mocked() []string {
	var names []string
	for _, tool := range t.tools.mocks {
		names = append(names, tool.name)
	}
	return names
}

// Calls returns the calls that arrived since it was last called, in order. One still in flight has an error that says so.
func (t *Trial) Calls() []trace.ReplyEvent {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.tick()
	calls := make([]trace.ReplyEvent, len(t.unread))
	for i, event := range t.unread {
		calls[i] = *event
		if event.EndMicros == 0 {
			calls[i].Error, calls[i].EndMicros = trace.Text(stillInFlight), now
		}
	}
	t.unread = nil
	return calls
}

// State is nil if the scenario has neither an initial state nor an effect.
func (t *Trial) State() jsontext.Value {
	if t.tools.initial == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return jsonvalue.Append(nil, t.state)
}

// Doubt is the first reason why the record cannot be trusted, or nil.
func (t *Trial) Doubt() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.doubt
}

// Close refuses further calls and ends those in flight. The record can still be read.
func (t *Trial) Close() {
	if t.server.forget(t) {
		close(t.closed)
	}
}

func (t *Trial) distrust(reason error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.doubt = cmp.Or(t.doubt, reason)
}

// tick never repeats or goes back, so calls that followed each other do not seem to overlap.
func (t *Trial) tick() int64 {
	t.lastMicros = max(t.lastMicros+1, time.Now().UnixMicro())
	return t.lastMicros
}

func (t *Trial) call(ctx context.Context, name string, args []byte) answer {
	event, answer, delay := t.admit(name, args)
	if delay == 0 {
		return answer
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
		answer = failed(http.StatusRequestTimeout, abandoned)
	case <-t.closed:
		return trialEnded
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finish(event, answer)
	return answer
}

// admit records a call, chooses its answer and applies its effect, all in one step. With a delay, the event is left unfinished.
func (t *Trial) admit(name string, args []byte) (*trace.ReplyEvent, answer, time.Duration) {
	recorded, parsed := readArguments(args)
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-t.closed:
		return nil, trialEnded, 0
	default:
	}
	t.calls++
	t.bytes += len(name) + len(args)
	if t.calls > maxCalls || t.bytes > maxTrialBytes {
		reason := fmt.Errorf("the mocks record at most %d calls and %d MiB in one trial, and the agent went past that", maxCalls, maxTrialBytes>>20)
		t.doubt = cmp.Or(t.doubt, reason)
		return nil, failed(http.StatusForbidden, reason.Error()), 0
	}
	event := &trace.ReplyEvent{
		Names:  trace.Names{Tool: cmp.Or(name, "(no name)")},
		Args:   recorded,
		Origin: trace.Origin{StartMicros: t.tick(), SeenBy: trace.SeenByMock},
	}
	t.unread = append(t.unread, event)
	answer, delay := t.answer(name, parsed)
	if delay == 0 {
		t.finish(event, answer)
	}
	return event, answer, delay
}

func (t *Trial) finish(event *trace.ReplyEvent, answer answer) {
	event.Result, event.EndMicros = answer.result, t.tick()
	if answer.failure != "" {
		event.Error = trace.Text(answer.failure)
	}
}

// readArguments takes none as {}. parsed is nil for anything but an object, and what is not JSON is recorded as text.
func readArguments(args []byte) (recorded jsontext.Value, parsed map[string]any) {
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = []byte("{}")
	}
	value, err := jsonvalue.Parse(args)
	if err != nil {
		return trace.Text(string(args)), nil
	}
	parsed, _ = value.(map[string]any)
	return jsonvalue.Append(nil, value), parsed
}

func (t *Trial) answer(name string, args map[string]any) (answer, time.Duration) {
	tool := t.tools.find(name)
	if tool == nil {
		return failed(http.StatusNotFound, fmt.Sprintf("there is no tool %.200q", name)), 0
	}
	if args == nil {
		return failed(http.StatusBadRequest, "the arguments must be a JSON object"), 0
	}
	if err := tool.schema.check(args); err != nil {
		if errors.Is(err, localschema.ErrTooManySteps) {
			t.doubt = cmp.Or(t.doubt, fmt.Errorf("mock tool %s: %w", name, err))
		}
		return failed(http.StatusBadRequest, err.Error()), 0
	}
	reply, result, err := t.play(tool, args)
	if err != nil {
		t.doubt = cmp.Or(t.doubt, fmt.Errorf("mock tool %s: %w", name, err))
		// The reason would show the agent how the scenario is written.
		return failed(http.StatusNotImplemented, "the mock has no answer to this call"), 0
	}
	if reply.failure != "" {
		return failed(http.StatusUnprocessableEntity, reply.failure), reply.delay
	}
	return answer{status: http.StatusOK, result: result}, reply.delay
}

// play carries out the first reply that fits. After an error nothing has changed.
func (t *Trial) play(tool *tool, args map[string]any) (*reply, jsontext.Value, error) {
	if len(tool.replies) == 0 {
		return nil, nil, errors.New("it was called and has no replies; give it one")
	}
	for i := range tool.replies {
		reply := &tool.replies[i]
		if reply.times > 0 && t.used[reply] >= reply.times {
			continue
		}
		fits, err := reply.fits(args, t.state)
		if err != nil {
			return nil, nil, fmt.Errorf("replies[%d]: %w", i, err)
		}
		if !fits {
			continue
		}
		result, effect, err := reply.evaluate(args, t.state)
		if err != nil {
			return nil, nil, fmt.Errorf("replies[%d]: %w", i, err)
		}
		t.used[reply]++
		t.bytes += len(result)
		if effect != nil {
			t.state = patched(t.state, effect)
			t.bytes += len(jsonvalue.Append(nil, effect))
		}
		return reply, result, nil
	}
	// The arguments are in the trace, and may be something that no message should carry.
	return nil, nil, fmt.Errorf("no reply fits call %d of the trial; add a last reply without args, where and times", t.calls)
}
