package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
)

const maxFilterBytes = 64 << 10

// queueAccess is where a group's queues are managed, which takes the right to label for that group.
func queueAccess(experts bool) (path string, right Right) {
	if experts {
		return "expertqueues", CreateExpertLabels
	}
	return "queues", CreateLabels
}

func (api *UserAPI) handleQueues(mux *http.ServeMux) {
	for _, experts := range []bool{false, true} {
		path, right := queueAccess(experts)
		route := "POST " + namespacePath("{namespace}") + "/" + path + "/{queue}"
		mux.Handle(route, api.guard(right, changeQueue(experts, store.Archive.AddQueue)))
		mux.Handle(route+"/"+removePath, api.guard(right, changeQueue(experts, store.Archive.RemoveQueue)))
	}
	for path, read := range map[string]func(*userCall) error{"": listQueues, "/{queue}": getQueue, "/{queue}/traces": listWaiting} {
		mux.Handle("GET "+namespacePath("{namespace}")+"/queues"+path, api.guard(GetTraces, read))
	}
}

// queueBody leaves the name and the group to the path, which the right was checked for.
type queueBody struct {
	Filter map[string]string `json:"filter,omitempty"`
}

func changeQueue(experts bool, change func(store.Archive, context.Context, production.Queue) error) func(*userCall) error {
	return func(c *userCall) error {
		if _, err := c.query(); err != nil {
			return err
		}
		var body queueBody
		if err := json.UnmarshalRead(http.MaxBytesReader(c.w, c.Body, maxFilterBytes), &body, json.RejectUnknownMembers(true)); err != nil {
			return badRequest(`the body must be like {"filter": {"feedback": "down"}}, or {}: %.300s`, err)
		}
		err := change(c.archive, c.Context(), production.Queue{Name: c.PathValue("queue"), Experts: experts, Filter: body.Filter})
		if errors.Is(err, store.ErrBadQueue) {
			return badRequest("%v", err)
		}
		return acknowledge(c, 1, err)
	}
}

func listQueues(c *userCall) error {
	return answerAll(c, nil, func(url.Values) ([]store.QueueStatus, error) { return c.archive.Queues(c.Context()) })
}

func getQueue(c *userCall) error {
	return answerWith(c, nil, func(url.Values) (*store.QueueStatus, error) {
		return c.archive.Queue(c.Context(), c.PathValue("queue"))
	})
}

func listWaiting(c *userCall) error {
	return answerPage(c, []string{"whole", "after", "limit"}, func(query url.Values) (store.Page[production.Trace], error) {
		whole, err := strconv.ParseBool(cmp.Or(query.Get("whole"), "false"))
		if err != nil {
			return store.Page[production.Trace]{}, badRequest("whole: must be true or false")
		}
		return c.archive.Waiting(c.Context(), store.QueueQuery{Name: c.PathValue("queue"), Whole: whole, Paging: pagingOf(query)})
	})
}

// AddQueue implements store.Archive.
func (c *ArchiveClient) AddQueue(ctx context.Context, queue production.Queue) error {
	body, err := json.Marshal(queueBody{queue.Filter})
	if err != nil {
		return err
	}
	path, right := queueAccess(queue.Experts)
	return c.post(ctx, right, body, 1, path, queue.Name)
}

// RemoveQueue implements store.Archive.
func (c *ArchiveClient) RemoveQueue(ctx context.Context, queue production.Queue) error {
	path, right := queueAccess(queue.Experts)
	return c.post(ctx, right, []byte("{}"), 1, path, queue.Name, removePath)
}

// Queues implements store.Archive.
func (c *ArchiveClient) Queues(ctx context.Context) ([]store.QueueStatus, error) {
	page, err := fetch[store.Page[store.QueueStatus]](ctx, c, nil, "queues")
	return page.Items, err
}

// Queue implements store.Archive.
func (c *ArchiveClient) Queue(ctx context.Context, name string) (*store.QueueStatus, error) {
	return fetch[*store.QueueStatus](ctx, c, nil, "queues", name)
}

// Waiting implements store.Archive.
func (c *ArchiveClient) Waiting(ctx context.Context, query store.QueueQuery) (store.Page[production.Trace], error) {
	return fetch[store.Page[production.Trace]](ctx, c, pageQuery(query.Paging, url.Values{"whole": {strconv.FormatBool(query.Whole)}}), "queues", query.Name, "traces")
}
