package server

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
)

func listTraces(c *userCall) error {
	return answerPage(c, append(production.Parameters(), "whole", "after", "limit"), func(query url.Values) (store.Page[production.Trace], error) {
		filter, problems := production.ParseFilter(query, time.Now())
		whole, err := strconv.ParseBool(query.Get("whole"))
		if err != nil && query.Has("whole") {
			problems.Add("whole", "must be true or false")
		}
		if problems != nil {
			return store.Page[production.Trace]{}, badRequest("%v", problems)
		}
		return c.archive.Traces(c.Context(), store.TraceQuery{Filter: filter, Whole: whole, Paging: pagingOf(query)})
	})
}

func getTrace(c *userCall) error {
	return answerWith(c, nil, func(url.Values) (*production.Trace, error) { return c.archive.Trace(c.Context(), c.PathValue("trace")) })
}

// Traces implements store.Archive.
func (c *ArchiveClient) Traces(ctx context.Context, query store.TraceQuery) (store.Page[production.Trace], error) {
	values := query.Query()
	values.Set("whole", strconv.FormatBool(query.Whole))
	return fetch[store.Page[production.Trace]](ctx, c, pageQuery(query.Paging, values), "production")
}

// Trace implements store.Archive.
func (c *ArchiveClient) Trace(ctx context.Context, id string) (*production.Trace, error) {
	return fetch[*production.Trace](ctx, c, nil, "production", id)
}
