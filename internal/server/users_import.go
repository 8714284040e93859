package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/redact"
)

const (
	maxImportBytes = 16 << 20
	// A client starts a new call at these sizes.
	importCallBytes, importCallTraces = 2 << 20, 1000
)

// Importer grades, redacts and stores traces, and returns those that were new.
type Importer interface {
	Import(ctx context.Context, namespace string, traces []*production.Trace, more *v1alpha1.Redaction) ([]production.Summary, error)
}

type importRequest struct {
	Redact *v1alpha1.Redaction `json:"redact,omitzero"`
	Traces []jsontext.Value    `json:"traces"`
}

type importReply struct {
	Added []production.Summary `json:"added"`
}

func (api *UserAPI) importTraces(c *userCall) error {
	if _, err := c.query(); err != nil {
		return err
	}
	var request importRequest
	err := json.UnmarshalRead(http.MaxBytesReader(c.w, c.Body, maxImportBytes), &request, json.RejectUnknownMembers(true))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || len(request.Traces) > importCallTraces {
		return statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("a call takes up to %d traces and %d MiB", importCallTraces, maxImportBytes>>20)}
	}
	if err == nil {
		_, err = redact.New(request.Redact)
	}
	traces := make([]*production.Trace, len(request.Traces))
	for i := 0; err == nil && i < len(traces); i++ {
		traces[i] = &production.Trace{}
		if err = json.Unmarshal(request.Traces[i], traces[i], json.RejectUnknownMembers(true)); err == nil {
			err = traces[i].Check()
		}
	}
	if err != nil {
		return badRequest("the body cannot be read: %.300s", err)
	}
	added, err := api.Importer.Import(c.Context(), c.namespace, traces, request.Redact)
	if refused, ok := errors.AsType[*production.RulesError](err); ok {
		return statusError{http.StatusConflict, refused.Error()}
	} else if err == nil {
		respond(c.w, http.StatusOK, importReply{added})
	}
	return err
}

// ImportTraces sends traces as they are, for the operator to grade and redact. With an error it returns those stored so far.
func (c *ArchiveClient) ImportTraces(ctx context.Context, traces []*production.Trace, more *v1alpha1.Redaction) (added []production.Summary, err error) {
	for len(traces) > 0 {
		request := importRequest{Redact: more}
		for size := 0; len(traces) > 0 && size < importCallBytes && len(request.Traces) < importCallTraces; traces = traces[1:] {
			encoded, err := json.Marshal(traces[0], jsontext.AllowInvalidUTF8(true))
			if err != nil {
				return added, err
			}
			request.Traces, size = append(request.Traces, encoded), size+len(encoded)
		}
		body, err := json.Marshal(request)
		if err == nil {
			body, _, err = c.exchange(ctx, CreateTraces, nil, body, "production")
		}
		var reply importReply
		if err == nil {
			err = json.Unmarshal(body, &reply)
		}
		if err != nil {
			return added, err
		}
		added = append(added, reply.Added...)
	}
	return added, nil
}
