package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// a2aResult has the members of a task, a message and both kinds of update. Version 1.0 wraps them, and 0.3 has kind.
type a2aResult struct {
	Task           *a2aResult `json:"task"`
	Message        *a2aResult `json:"message"`
	StatusUpdate   *a2aResult `json:"statusUpdate"`
	ArtifactUpdate *a2aResult `json:"artifactUpdate"`
	Kind           string     `json:"kind"`

	a2aPiece
	ID        string `json:"id"`
	TaskID    string `json:"taskId"`
	ContextID string `json:"contextId"`
	Status    struct {
		State   string    `json:"state"`
		Message *a2aPiece `json:"message"`
	} `json:"status"`
	History   []a2aPiece `json:"history"`
	Artifacts []a2aPiece `json:"artifacts"`
	Artifact  a2aPiece   `json:"artifact"`
	Append    bool       `json:"append"`
	Final     *bool      `json:"final"`
}

// a2aPiece is a message or an artifact.
type a2aPiece struct {
	MessageID  string      `json:"messageId"`
	ArtifactID string      `json:"artifactId"`
	Role       string      `json:"role"`
	Parts      []a2aPart   `json:"parts"`
	Metadata   a2aMetadata `json:"metadata"`

	key      string
	artifact bool
}

type a2aPart struct {
	Text     *string        `json:"text"`
	Data     jsontext.Value `json:"data"`
	Metadata a2aMetadata    `json:"metadata"`

	// usage is that of the model's answer that the part came in. The parts of one answer share it.
	usage *a2aUsage
}

func (p *a2aPiece) fromUser() bool { return p.Role == "user" || p.Role == "ROLE_USER" }

// The states of a task that matter here, as version 0.3 spells them.
const (
	stateCompleted     = "completed"
	stateInputRequired = "input-required"
	stateRejected      = "rejected"
	stateFailed        = "failed"
	stateCanceled      = "canceled"
	stateAuthRequired  = "auth-required"
)

// a2aReader rebuilds the task from one reply or from a stream of updates.
type a2aReader struct {
	taskID, contextID, state string
	// status is the message of the latest status, and resumed the one that this turn answers.
	status, resumed *a2aPiece
	pieces          []*a2aPiece
	byKey           map[string]*a2aPiece
	// closing is the metadata of the task, or of its last status.
	closing a2aMetadata
	// fromADK is whether the producer is one that reports calls, and sawHistory whether we would have been shown them.
	fromADK, sawHistory bool
	// stream is whether one was asked for, and streamed whether one came.
	stream, streamed bool
	// final is how version 0.3 says whether the latest status ends the stream, whatever its state.
	final *bool
}

func (r *a2aReader) complete() bool { return r.settled() }

func (r *a2aReader) settled() bool {
	return slices.Contains([]string{stateCompleted, stateInputRequired, stateRejected, stateFailed, stateCanceled, stateAuthRequired}, r.state)
}

func (r *a2aReader) whole(body []byte) *Fault {
	_, failed := r.read(body)
	return failed
}

func (r *a2aReader) event(data []byte) (bool, *Fault) {
	kind, failed := r.read(data)
	r.streamed = true
	r.sawHistory = r.sawHistory || (kind == "status-update" && !r.settled())
	// A task that is taken up again may first be shown as it stood, still waiting.
	if kind == "task" && r.state == stateInputRequired && r.resumed != nil && orZero(r.status).MessageID == r.resumed.MessageID {
		r.state = ""
	}
	// An agent that waits for credentials keeps its stream open, and none will come.
	if r.final != nil && r.state != stateAuthRequired {
		return *r.final, failed
	}
	return r.settled(), failed
}

func (r *a2aReader) read(data []byte) (kind string, failed *Fault) {
	var response struct {
		Result *a2aResult `json:"result"`
		Error  *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if failed := decode(data, &response); failed != nil {
		return "", failed
	}
	if response.Error != nil {
		return "", r.rpcFault(response.Error.Code, response.Error.Message)
	}
	kind, result := response.Result.unwrap()
	switch kind {
	case "message":
		// A message is the whole answer only where there is no task.
		if r.taskID == "" {
			r.state = stateCompleted
		}
		r.status = r.put(result.a2aPiece, false, nil)
	case "task":
		r.taskID, r.sawHistory = result.ID, r.sawHistory || len(result.History) > 0
		for _, message := range result.History {
			r.put(message, false, nil)
		}
		for _, artifact := range result.Artifacts {
			r.put(artifact, true, nil)
		}
		r.setStatus(result, false)
	case "status-update":
		r.setStatus(result, true)
	case "artifact-update":
		r.put(result.Artifact, true, result)
	default:
		return "", unreadable(errors.New("it is neither an A2A task nor a message; check the URL and api"))
	}
	r.taskID, r.contextID = cmp.Or(result.TaskID, r.taskID), cmp.Or(result.ContextID, r.contextID)
	r.fromADK = r.fromADK || result.Metadata.fromADK()
	return kind, nil
}

func (r *a2aResult) unwrap() (string, *a2aResult) {
	switch {
	case r == nil:
		return "", nil
	case r.Task != nil:
		return "task", r.Task
	case r.Message != nil:
		return "message", r.Message
	case r.StatusUpdate != nil:
		return "status-update", r.StatusUpdate
	case r.ArtifactUpdate != nil:
		return "artifact-update", r.ArtifactUpdate
	default:
		return r.Kind, r
	}
}

func (r *a2aReader) rpcFault(code int, message string) *Fault {
	const internalError, noSuchMethod, unsupportedOperation, invalidAgentResponse, unsupportedVersion = -32603, -32601, -32004, -32006, -32009
	failed := fault(Unreadable, "the agent answered with the JSON-RPC error %d: %s", code, excerpt(message))
	switch code {
	case internalError, invalidAgentResponse:
		failed.Cause = AgentError
	case unsupportedOperation:
		if r.stream {
			failed.Message += "; if it does not stream, set stream: false"
		}
	case noSuchMethod, unsupportedVersion:
		failed.Message += "; set api to the version that it speaks, v1.0 or v0.3"
	}
	return failed
}

func (r *a2aReader) setStatus(result *a2aResult, isUpdate bool) {
	r.state = strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(result.Status.State, "TASK_STATE_")), "_", "-")
	r.status, r.closing, r.final = nil, result.Metadata, result.Final
	// The metadata of a task or a last status repeats that of an earlier answer.
	update := result
	if !isUpdate || r.settled() {
		update = nil
	}
	if result.Status.Message != nil {
		r.status = r.put(*result.Status.Message, false, update)
	}
}

// put adds a piece, or extends or replaces the one with its id.
func (r *a2aReader) put(piece a2aPiece, artifact bool, update *a2aResult) *a2aPiece {
	piece.artifact, piece.key = artifact, "message "+piece.MessageID
	if artifact {
		piece.key = "artifact " + piece.ArtifactID
	}
	if piece.MessageID+piece.ArtifactID == "" {
		piece.key = uuid.NewString()
	}
	piece.prepare(update)
	r.fromADK = r.fromADK || piece.Metadata.fromADK()
	earlier := r.byKey[piece.key]
	switch {
	case earlier == nil:
		if r.byKey == nil {
			r.byKey = map[string]*a2aPiece{}
		}
		r.byKey[piece.key], r.pieces = &piece, append(r.pieces, &piece)
		return &piece
	case update != nil && update.Append:
		earlier.Parts = append(earlier.Parts, piece.Parts...)
	case !slices.EqualFunc(earlier.Parts, piece.Parts, sameContent):
		// A call that was shown has happened, whatever takes its place.
		calls := slices.DeleteFunc(earlier.Parts, func(part a2aPart) bool {
			return part.Metadata.partType() == "" || slices.ContainsFunc(piece.Parts, func(kept a2aPart) bool { return sameContent(part, kept) })
		})
		earlier.Parts, earlier.Metadata = slices.Concat(calls, piece.Parts), piece.Metadata
	}
	return earlier
}

// prepare drops partial parts, which come again in full, and thoughts.
func (p *a2aPiece) prepare(update *a2aResult) {
	usage, partial := p.Metadata.usage(), p.Metadata.partial()
	if update != nil {
		usage, partial = cmp.Or(usage, update.Metadata.usage()), partial || update.Metadata.partial()
	}
	p.Parts = slices.DeleteFunc(p.Parts, func(part a2aPart) bool { return partial || part.Metadata.partial() || part.Metadata.thought() })
	for i := range p.Parts {
		p.Parts[i].usage = usage
	}
}

func sameContent(a, b a2aPart) bool {
	return orZero(a.Text) == orZero(b.Text) && canonical(a.Data) == canonical(b.Data)
}

// inOrder goes by kagent's timeline where there is one, since a task keeps messages and artifacts apart.
func (r *a2aReader) inOrder() []*a2aPiece {
	times := make(map[*a2aPiece]time.Time, len(r.pieces))
	for _, piece := range r.pieces {
		at, err := time.Parse(time.RFC3339Nano, piece.Metadata.Position)
		if err != nil {
			return r.pieces
		}
		times[piece] = at
	}
	slices.SortStableFunc(r.pieces, func(a, b *a2aPiece) int { return times[a].Compare(times[b]) })
	return r.pieces
}

// verdict is nil if the task's state is an answer. To reject a task is one: it is how an agent refuses.
func (r *a2aReader) verdict() *Fault {
	var says string
	if r.status != nil {
		says = ": " + excerpt(textOf(r.status.Parts))
	}
	switch r.state {
	case stateCompleted, stateInputRequired, stateRejected:
		return nil
	case stateFailed:
		return fault(AgentError, "the agent's task failed%s", says)
	case stateCanceled, stateAuthRequired:
		return fault(Unreadable, "the agent's task ended as %s%s", r.state, says)
	}
	if r.stream || r.streamed {
		return fault(Unreadable, "the agent ended its stream, and the task's state is still %s; it must end the task, and no proxy may end the stream", excerpt(r.state))
	}
	return unreadable(fmt.Errorf("the task's state is still %s; if the agent does not block, set stream: true", excerpt(r.state)))
}

func textOf(parts []a2aPart) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(orZero(part.Text))
	}
	return text.String()
}
