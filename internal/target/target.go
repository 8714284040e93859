// Package target puts one trial to an agent and turns the answer into a trace.
package target

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// Protocol is one way of talking to an agent.
type Protocol interface {
	// Call returns a trace or a fault, or a fault with the beginning of the turn's trace. It sends no request twice.
	Call(ctx context.Context, call Call) (*trace.Trace, *Fault)
}

// For returns what speaks to an agent or, if model is not nil, drives that model. Its errors name the field at fault.
// The model's prompt is in System by now.
func For(connection *v1alpha1.Connection, model *v1alpha1.Model, client *Client) (Protocol, error) {
	if err := client.fits(connection); err != nil {
		return nil, err
	}
	protocol, err := choose(connection, model, client)
	if err != nil || len(client.secrets) == 0 {
		return protocol, err
	}
	return discreet{protocol, client.secrets}, nil
}

func (c *Client) fits(connection *v1alpha1.Connection) error {
	tokenHeader := "Authorization"
	if connection.Protocol == v1alpha1.ProtocolAnthropic {
		tokenHeader = headerAPIKey
	}
	if c.token != "" && c.header[tokenHeader] != nil {
		return fmt.Errorf("headers: token is sent as %s; set one or the other", tokenHeader)
	}
	return nil
}

func choose(connection *v1alpha1.Connection, model *v1alpha1.Model, client *Client) (Protocol, error) {
	if speech := dialectOf(connection); speech != nil {
		at := endpoint{client, speech, connection.Stream}
		if model != nil {
			return modelLoop{at, model}, validateTools(model.Tools)
		}
		return chatAgent{at, connection.ModelName}, nil
	}
	if model != nil {
		return nil, errors.New("protocol: a model needs openai or anthropic")
	}
	switch connection.Protocol {
	case v1alpha1.ProtocolNative, "":
		return native{client}, nil
	case v1alpha1.ProtocolA2A:
		return a2a{client: client, legacy: connection.API == "v0.3", stream: connection.Stream, tenant: connection.Tenant}, nil
	case v1alpha1.ProtocolCustom:
		return newCustom(connection.Custom, client)
	default:
		return nil, fmt.Errorf("protocol: this evalatch does not speak %q", connection.Protocol)
	}
}

func dialectOf(connection *v1alpha1.Connection) dialect {
	switch {
	case connection.Protocol == v1alpha1.ProtocolAnthropic:
		return anthropic{}
	case connection.Protocol != v1alpha1.ProtocolOpenAI:
		return nil
	case connection.API == "responses":
		return openAIResponses{}
	default:
		return openAIChat{}
	}
}

// discreet keeps credentials out of whatever a protocol returns.
type discreet struct {
	protocol Protocol
	secrets  secrets
}

func (d discreet) Call(ctx context.Context, call Call) (*trace.Trace, *Fault) {
	seen, failed := d.protocol.Call(ctx, call)
	if failed = d.secrets.scrub(failed); seen == nil {
		return nil, failed
	}
	if repeated := d.secrets.refuse(seen.Native); repeated != nil {
		return nil, cmp.Or(failed, repeated)
	}
	return seen, failed
}

// Call is one turn of an attempt. It has no room for the scenario's checks, so the agent cannot see them.
type Call struct {
	URL      string
	Timeout  time.Duration
	Session  Session
	Run      string
	Scenario string
	Trial    int32
	Turn     int32
	Input    string
	Context  []byte
	// Approval answers an agent that waits for one.
	Approval *v1alpha1.Approval
	// Step asks for one decision after a frozen prompt.
	Step *v1alpha1.Step
	// Thread is the same for all turns of an attempt. It is nil if there is only one.
	Thread *Thread
	// Tools is nil for a scenario that has none.
	Tools Toolbox
}

func (c *Call) toolURLs() ToolURLs {
	if c.Tools == nil {
		return ToolURLs{}
	}
	return c.Tools.URLs()
}

// Toolbox is the tools of one attempt.
type Toolbox interface {
	// URLs are where an agent reaches the mocks. Both are empty if no tool is one.
	URLs() ToolURLs
	// Schemas describes the tools to a model.
	Schemas() []v1alpha1.ToolSchema
	// Invoke calls a mock as an agent would. failure is the tool's error, for the model to read.
	Invoke(ctx context.Context, name string, args []byte) (result []byte, failure string)
}

// ToolURLs lead to the mocks of one attempt, and of no other.
type ToolURLs struct {
	MCP string `json:"mcp"`
	// HTTP takes a POST of the arguments to HTTP/NAME.
	HTTP string `json:"http"`
}

// Session identifies one attempt, both to the agent and in its telemetry.
type Session uuid.UUID

// NewSession returns a session that has never been used.
func NewSession() Session { return Session(uuid.New()) }

// ID is the session's id as the agent gets it.
func (s Session) ID() string { return uuid.UUID(s).String() }

// TraceID is the same id as a W3C trace id.
func (s Session) TraceID() string { return hex.EncodeToString(s[:]) }

// SpanID is the parent of the agent's spans in one turn.
func (s Session) SpanID(turn int32) string {
	// The UUID's variant bits keep it from being all zeros, which is invalid.
	id := [8]byte(s[8:])
	id[7] ^= byte(turn)
	return hex.EncodeToString(id[:])
}

// IsTurn says whether an id is the SpanID of one of the session's turns.
func (s Session) IsTurn(spanID string) bool {
	const shared = 14
	return len(spanID) == 16 && spanID[:shared] == s.SpanID(0)[:shared]
}

func (s Session) traceparent(turn int32) string {
	return "00-" + s.TraceID() + "-" + s.SpanID(turn) + "-01"
}

// Cause is why the scores alone did not decide an attempt.
type Cause string

// The causes.
const (
	// AgentError is a 500, a failed task, or a model that cannot finish its turn.
	AgentError Cause = "AgentError"
	// TimedOut means that the agent took the request and did not answer in time.
	TimedOut Cause = "TimedOut"
	// Crashed means that the agent's container ended while it had the request.
	Crashed Cause = "Crashed"

	// NoConnection means that the request never left.
	NoConnection Cause = "NoConnection"
	// Dropped means that the connection broke after the request had left.
	Dropped Cause = "Dropped"
	// Unavailable is a 502, 503 or 504, or a 408.
	Unavailable Cause = "Unavailable"
	// SpansLost means that the operator was replaced while it held the trial's spans.
	SpansLost Cause = "SpansLost"
	// Throttled is a 429 or a 529.
	Throttled Cause = "Throttled"
	// CutOff means that a token limit or a filter stopped the answer.
	CutOff Cause = "CutOff"
	// Unreadable is any other status, or a body that is no reply.
	Unreadable Cause = "Unreadable"

	// AwaitingExpert means that the agent answered, and nothing is lacking but a domain expert's label.
	AwaitingExpert Cause = "AwaitingExpert"
	// JudgeError marks the record of a judge's error that another try got past.
	JudgeError Cause = "JudgeError"
)

// Outcome is Fail where the agent is to blame, since breaking down must not score better than answering wrongly.
func (c Cause) Outcome() trace.Outcome {
	if c == AgentError || c == TimedOut || c == Crashed {
		return trace.Fail
	}
	return trace.TestError
}

// Transport says whether the way to the agent failed, so that another try may work.
func (c Cause) Transport() bool {
	return c == NoConnection || c == Dropped || c == Unavailable || c == SpansLost
}

// Fault is an attempt that gave no whole trace.
type Fault struct {
	Cause   Cause
	Message string
	// RetryAfter is how long the agent asked us to wait.
	RetryAfter time.Duration
	// Rejected says that the request itself is at fault, as with a wrong key, so that sending it again is no use.
	Rejected bool
	// Denied says that any other request would be rejected too: the key, the address or the quota is at fault.
	Denied bool
}

func fault(cause Cause, format string, args ...any) *Fault {
	return &Fault{Cause: cause, Message: fmt.Sprintf(format, args...)}
}
