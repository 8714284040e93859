package target

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// answerFormat is a JSON Schema that an answer must fit, as both OpenAI APIs take it.
type answerFormat struct {
	Name   string         `json:"name"`
	Schema jsontext.Value `json:"schema"`
	Strict bool           `json:"strict"`
}

const jsonSchemaType = "json_schema"

// Structured asks a model single questions whose answers are JSON.
type Structured struct {
	endpoint
	// Peer is what messages call the model.
	Peer    string
	Model   *v1alpha1.ModelEndpoint
	Timeout time.Duration
}

// NewStructured takes a connection whose protocol is openai or anthropic.
func NewStructured(connection *v1alpha1.Connection, client *Client) (*Structured, error) {
	if err := client.fits(connection); err != nil {
		return nil, err
	}
	return &Structured{endpoint: endpoint{client: client, dialect: dialectOf(connection)}}, nil
}

// Answer is a model's text, which may or may not fit the schema.
type Answer struct {
	Text    string
	Refused bool
	Usage   trace.Usage
}

// Ask sends one request.
func (s *Structured) Ask(ctx context.Context, system, user string, schema jsontext.Value) (Answer, *Fault) {
	out := request{peer: s.Peer, method: http.MethodPost, url: s.Model.URL, header: http.Header{}, timeout: s.Timeout}
	said, _, failed := s.ask(ctx, out, &prompt{
		model: s.Model.Name, system: system, temperature: s.Model.Temperature, maxTokens: s.Model.MaxTokens,
		items: []any{textItem{v1alpha1.RoleUser, user}}, format: &answerFormat{Name: "answer", Schema: schema, Strict: true},
	})
	answer := Answer{Text: said.conclusion(), Refused: said.refused, Usage: said.usage}
	switch {
	case failed == nil:
		failed = s.client.secrets.refuse([]byte(answer.Text))
	case failed.Cause == TimedOut:
		failed = fault(Unavailable, "%s did not answer within its timeout (%s)", s.Peer, s.Timeout)
	}
	return answer, s.client.secrets.scrub(failed)
}
