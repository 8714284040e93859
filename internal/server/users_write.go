package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/label"
)

const (
	maxLabelsBytes = 16 << 20
	// MaxScoresBytes is the largest that one call's scores may be. They take many times that in memory.
	MaxScoresBytes = 4 << 20
)

var errNotExpert = fmt.Errorf("%w: an expert's label goes to expertlabels, which takes a right of its own", ErrForbidden)

// stored is the answer to a batch. Nothing else is an acknowledgement.
type stored struct {
	Stored *int `json:"stored"`
}

// readBatch counts while it reads, because a list of empty objects is a hundred times its size in memory.
func readBatch[T any](c *userCall, limit int64) (items []T, err error) {
	if _, err := c.query(); err != nil {
		return nil, err
	}
	decoder := jsontext.NewDecoder(http.MaxBytesReader(c.w, c.Body, limit))
	start, err := decoder.ReadToken()
	if errors.Is(err, io.EOF) || (err == nil && start.Kind() != '[') {
		return nil, badRequest("the body must be a JSON list")
	}
	for err == nil && decoder.PeekKind() != ']' {
		if len(items) == label.MaxBatch {
			return nil, statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("the list is over the limit of %d items; send it in parts", label.MaxBatch)}
		}
		items = append(items, *new(T))
		err = json.UnmarshalDecode(decoder, &items[len(items)-1], json.RejectUnknownMembers(true))
	}
	if err == nil {
		_, _ = decoder.ReadToken() // the end of the list
		if _, err = decoder.ReadToken(); errors.Is(err, io.EOF) {
			return items, nil
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d MiB; send it in parts", limit>>20)}
	}
	return nil, badRequest("the body cannot be read: %.300s", cmp.Or(err, errors.New("something follows the list")))
}

func acknowledge(c *userCall, count int, err error) error {
	if err == nil {
		respond(c.w, http.StatusOK, stored{&count})
	}
	return err
}

func (api *UserAPI) changed(c *userCall, count int, err error) error {
	if err == nil && api.OnChange != nil {
		api.OnChange(c.namespace)
	}
	return acknowledge(c, count, err)
}

func (api *UserAPI) addLabels(mayBeExpert bool) func(*userCall) error {
	return func(c *userCall) error {
		labels, err := readBatch[label.Label](c, maxLabelsBytes)
		if err != nil {
			return err
		}
		for i := range labels {
			l := &labels[i]
			if l.Expert && !mayBeExpert {
				return errNotExpert
			}
			l.Account, l.User = c.account, cmp.Or(l.User, c.account)
		}
		return api.changed(c, len(labels), c.archive.AddLabels(c.Context(), labels))
	}
}

func (api *UserAPI) removeLabels(mayBeExpert bool) func(*userCall) error {
	return func(c *userCall) error {
		removals, err := readBatch[label.Removal](c, maxLabelsBytes)
		if err != nil {
			return err
		}
		for i := range removals {
			r := &removals[i]
			if r.Expert && !mayBeExpert {
				return errNotExpert
			}
			if !r.Everyone {
				r.User = cmp.Or(r.User, c.account)
			}
		}
		if err := c.archive.RemoveLabels(c.Context(), removals); err != nil {
			return err
		}
		// The store keeps nothing of them.
		for _, r := range removals {
			api.Log.Info("a label was removed", "namespace", c.namespace, "account", c.account, "trace", r.Trace, "user", r.User, "expert", r.Expert, "everyone", r.Everyone)
		}
		return api.changed(c, len(removals), nil)
	}
}

func (api *UserAPI) addJudgments(c *userCall) error {
	judgments, err := readBatch[label.Judgment](c, maxLabelsBytes)
	if err != nil {
		return err
	}
	return api.changed(c, len(judgments), c.archive.AddJudgments(c.Context(), judgments))
}

func addScores(c *userCall) error {
	scores, err := readBatch[label.OutsideScore](c, MaxScoresBytes)
	if err != nil {
		return err
	}
	for i := range scores {
		scores[i].Account = c.account
	}
	return acknowledge(c, len(scores), c.archive.AddScores(c.Context(), scores))
}
