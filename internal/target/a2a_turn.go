package target

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// a2aCall is a tool call, put together from its parts.
type a2aCall struct {
	adkFunction
	canonicalArgs string
	// called and answered are places among the turn's parts, from 1.
	called, answered int
	// held means announced, and waiting for approval.
	held         bool
	reportedLate bool
}

// a2aTurn is what a task has gained in one turn.
type a2aTurn struct {
	thread *a2aThread
	denied bool
	// status is the task's last message, if it has one.
	status *a2aPiece
	place  int
	calls  []*a2aCall
	// usages has one entry for each answer of the model, and nil if that of any call is unknown.
	usages map[*a2aUsage]bool
	// said holds the pieces with their parts since the latest tool part, or before it if there are none.
	said  []*a2aPiece
	stale bool
	// counted is whether what was said came with its usage.
	counted bool
}

// advance makes the reply of this turn alone.
func (t *a2aThread) advance(task *a2aReader, call *Call, start time.Time) (*trace.Reply, *Fault) {
	if t.waiting == nil || task.taskID != t.taskID {
		t.parts, t.calls, t.spent = map[string][]a2aPart{}, nil, trace.Usage{}
	}
	t.taskID, t.contextID, t.waiting = task.taskID, cmp.Or(task.contextID, t.contextID), nil
	t.showsCalls = t.showsCalls || (task.fromADK && task.sawHistory)

	turn := a2aTurn{thread: t, status: task.status, denied: call.Approval != nil && !call.granted(), usages: map[*a2aUsage]bool{}}
	pieces := task.inOrder()
	for _, piece := range pieces {
		if failed := turn.add(piece); failed != nil {
			return nil, failed
		}
	}
	for _, piece := range pieces {
		t.parts[piece.key] = piece.Parts
	}
	if task.state == stateInputRequired {
		t.waiting = cmp.Or(task.status, new(a2aPiece))
		turn.hold(heldCalls(t.waiting))
	}
	seen := &trace.Reply{Output: turn.output(task), Events: turn.events(start), Usage: turn.usage(task), Sight: toolsOnly()}
	// An approved call without a result may or may not have been made.
	if call.granted() && t.waiting == nil && slices.ContainsFunc(t.calls, func(c *a2aCall) bool { return c.held }) {
		seen.Events = nil
	}
	return seen, nil
}

func (t *a2aTurn) add(piece *a2aPiece) *Fault {
	if piece.fromUser() {
		return nil
	}
	parts := piece.Parts
	if old := t.thread.parts[piece.key]; len(old) <= len(parts) && slices.EqualFunc(old, parts[:len(old)], sameContent) {
		parts = parts[len(old):]
	}
	for _, part := range parts {
		kind := part.Metadata.partType()
		if part.usage != nil || kind == partCall {
			t.usages[part.usage] = true
		}
		if kind == "" {
			t.say(piece, part)
		} else if failed := t.addToolPart(kind, part, piece == t.status && part.Metadata.longRunning()); failed != nil {
			return failed
		}
	}
	return nil
}

func (t *a2aTurn) say(piece *a2aPiece, part a2aPart) {
	if t.stale {
		t.said, t.stale, t.counted = nil, false, false
	}
	t.counted = t.counted || part.usage != nil
	if len(t.said) == 0 || t.said[len(t.said)-1].key != piece.key {
		t.said = append(t.said, &a2aPiece{key: piece.key, artifact: piece.artifact})
	}
	last := t.said[len(t.said)-1]
	last.Parts = append(last.Parts, part)
}

func (t *a2aTurn) addToolPart(kind string, part a2aPart, reportedLate bool) *Fault {
	var function adkFunction
	switch kind {
	case partCode:
		function = adkFunction{Name: partCode, Args: part.Data}
	case partCall, partResponse:
		if decode(part.Data, &function) != nil || function.Name+function.ID == "" {
			return fault(Unreadable, "a %s part cannot be read: %s", kind, excerpt(string(part.Data)))
		}
	default:
		return nil
	}
	if t.place++; len(t.thread.calls) > trace.MaxEvents {
		return fault(Unreadable, "the task has over %d tool calls", trace.MaxEvents)
	}
	t.thread.showsCalls = true
	switch {
	case function.Name == adkConfirmation:
	case kind == partResponse:
		t.addResponse(function)
	default:
		t.addCall(function, reportedLate)
	}
	return nil
}

// addCall merges by id, but only equal calls: some models use one id for all.
func (t *a2aTurn) addCall(function adkFunction, reportedLate bool) {
	if !present(function.Args) {
		function.Args = jsontext.Value("{}") // ADK leaves empty arguments out
	}
	call := &a2aCall{adkFunction: function, canonicalArgs: canonical(function.Args), reportedLate: reportedLate}
	if call.ID == "" || !slices.ContainsFunc(t.thread.calls, func(earlier *a2aCall) bool {
		return earlier.ID == call.ID && earlier.Name == call.Name && earlier.canonicalArgs == call.canonicalArgs
	}) {
		t.thread.calls = append(t.thread.calls, call)
		t.record(call)
	}
}

func (t *a2aTurn) record(call *a2aCall) {
	call.called, t.calls, t.stale = t.place, append(t.calls, call), true
}

func (t *a2aTurn) addResponse(function adkFunction) {
	var call *a2aCall
	for _, earlier := range t.thread.calls {
		// The first that is still open, or else the last.
		if earlier.ID == function.ID && continues(earlier.Name, function.Name) && (call == nil || call.answered > 0) {
			call = earlier
		}
	}
	switch {
	case call == nil:
		// The call was not shown, so its arguments are uncaptured.
		call = &a2aCall{adkFunction: function}
		t.thread.calls = append(t.thread.calls, call)
		t.record(call)
	case call.held && t.denied && function.refusal():
		call.held = false
	case call.held:
		call.held = false
		t.record(call)
	}
	if call.answered == 0 {
		call.answered, t.stale = t.place, true
	}
	call.Response = function.Response
}

// hold takes back the calls that were only announced. Each counts in the turn that brings its result.
func (t *a2aTurn) hold(held []adkFunction) {
	for _, function := range held {
		for _, call := range slices.Backward(t.calls) {
			if call.ID == function.ID && call.Name == function.Name {
				call.held, call.answered = true, 0
				break
			}
		}
	}
	t.calls = slices.DeleteFunc(t.calls, func(call *a2aCall) bool { return call.held })
}

func (t *a2aTurn) events(start time.Time) []trace.ReplyEvent {
	if !t.thread.showsCalls {
		return nil
	}
	all, overlap := make([]trace.ReplyEvent, len(t.calls)), false
	for i, call := range t.calls {
		all[i] = trace.ReplyEvent{
			Names: trace.Names{Tool: call.Name}, Args: call.Args, Result: call.Response, Error: call.failure(),
			Origin: trace.Origin{CallID: call.ID, ReportedLate: call.reportedLate},
		}
		overlap = overlap || (i > 0 && t.calls[i-1].answered > call.called)
	}
	// A call made before another's result came is not after it. A2A has no times, so the parts' places say that.
	for i := 0; overlap && i < len(all); i++ {
		call := t.calls[i]
		all[i].StartMicros, all[i].EndMicros = start.UnixMicro()+int64(call.called), start.UnixMicro()+int64(max(call.called, call.answered))
	}
	return all
}

// output is the artifacts, or else the agent's last message. The question of a task that waits comes after them.
func (t *a2aTurn) output(task *a2aReader) jsontext.Value {
	var answer []*a2aPiece
	for _, piece := range t.said {
		if piece.artifact {
			answer = append(answer, piece)
		}
	}
	if len(t.said) > 0 {
		last := t.said[len(t.said)-1]
		if !last.artifact && (answer == nil || (task.state != stateCompleted && task.status != nil && last.key == task.status.key)) {
			answer = append(answer, last)
		}
	}
	var texts []string
	var data jsontext.Value
	for _, piece := range answer {
		if slices.ContainsFunc(piece.Parts, func(part a2aPart) bool { return part.Text != nil }) {
			texts = append(texts, textOf(piece.Parts))
		}
		for _, part := range piece.Parts {
			if present(part.Data) {
				data = part.Data
			}
		}
	}
	if texts == nil {
		return data
	}
	return trace.Text(strings.Join(texts, "\n"))
}

func (t *a2aTurn) usage(task *a2aReader) trace.Usage {
	if total := task.closing.TaskUsage; total != nil {
		was := t.thread.spent
		t.thread.spent = trace.Usage{InputTokens: total.Input, OutputTokens: total.Output, CacheReadTokens: total.Cached, ReasoningTokens: total.Reasoning}
		return trace.Usage{
			InputTokens: growth(was.InputTokens, total.Input), OutputTokens: growth(was.OutputTokens, total.Output),
			CacheReadTokens: growth(was.CacheReadTokens, total.Cached), ReasoningTokens: growth(was.ReasoningTokens, total.Reasoning),
		}
	}
	// A task keeps only the usage of the model's last answer, which is all of it if no tool was called.
	if len(t.usages) == 0 && t.place == 0 {
		return task.closing.usage().usage()
	}
	if t.said != nil && !t.counted {
		return trace.Usage{}
	}
	var parts []trace.Usage
	for usage := range t.usages {
		parts = append(parts, usage.usage())
	}
	return trace.Sum(parts...)
}

func growth(was, now *float64) *float64 {
	if now == nil || *now < orZero(was) {
		return nil
	}
	return new(*now - orZero(was))
}

func canonical(value jsontext.Value) string {
	if rewritten, err := jsonvalue.Canonical(value); err == nil {
		return string(rewritten)
	}
	return string(value)
}
