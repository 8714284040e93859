package server

import (
	"bufio"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// query refuses a parameter that the route does not know, since a misspelt filter would select everything.
func (c *userCall) query(known ...string) (url.Values, error) {
	values, err := url.ParseQuery(c.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read: %v", err)
	}
	var problems strict.Problems
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(known) == 0 {
			return nil, badRequest("this route takes no parameter")
		}
		strict.OneOf(&problems, "parameter", name, known...)
	}
	if outcome := trace.Outcome(values.Get("outcome")); outcome != "" {
		strict.OneOf(&problems, "outcome", outcome, trace.Pass, trace.Fail, trace.TestError, trace.NotRun)
	}
	for _, name := range []string{"untraced", "brief"} {
		if value := values.Get(name); value != "" {
			strict.OneOf(&problems, name, value, "true", "false")
		}
	}
	if _, err := strconv.ParseUint(values.Get("limit"), 10, 31); err != nil && values.Has("limit") {
		problems.Add("limit", "must be a number of items")
	}
	if problems != nil {
		return nil, badRequest("%v", problems)
	}
	return values, nil
}

func pagingOf(query url.Values) store.Paging {
	limit, _ := strconv.Atoi(query.Get("limit")) // query has checked it
	return store.Paging{After: query.Get("after"), Limit: limit}
}

// answerWith replies with what read returns for the query.
func answerWith[T any](c *userCall, parameters []string, read func(url.Values) (T, error)) error {
	query, err := c.query(parameters...)
	if err != nil {
		return err
	}
	value, err := read(query)
	if err == nil {
		respond(c.w, http.StatusOK, value, wire())
	}
	return err
}

func answerAll[T any](c *userCall, parameters []string, read func(url.Values) ([]T, error)) error {
	return answerPage(c, parameters, func(query url.Values) (store.Page[T], error) {
		items, err := read(query)
		return store.Page[T]{Items: items}, err
	})
}

func answerPage[T any](c *userCall, parameters []string, read func(url.Values) (store.Page[T], error)) error {
	return answerWith(c, parameters, func(query url.Values) (store.Page[T], error) {
		page, err := read(query)
		if page.Items == nil {
			page.Items = []T{}
		}
		return page, err
	})
}

func answerContent(c *userCall, parameters []string, read func(url.Values) (*dataset.Content, error)) error {
	query, err := c.query(parameters...)
	if err != nil {
		return err
	}
	content, err := read(query)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/jsonl")
	c.w.Header().Set(digestHeader, string(content.Digest))
	// The digest tells the client of a reply that was cut short.
	buffered := bufio.NewWriterSize(c.w, 64<<10)
	_, _ = content.Encode(buffered), buffered.Flush()
	return nil
}

// run is the one that uid names, so that pages stay with it when another of its name starts, or else the latest.
func (c *userCall) run(query url.Values) (*store.RunRecord, error) {
	if uid := query.Get("uid"); uid != "" {
		return &store.RunRecord{Name: c.PathValue("run"), UID: uid}, nil
	}
	return c.archive.Run(c.Context(), c.PathValue("run"))
}

func getRun(c *userCall) error { return answerWith(c, nil, c.run) }

func listRuns(c *userCall) error {
	return answerPage(c, []string{"name", "dataset", "after", "limit"}, func(query url.Values) (store.Page[store.RunRecord], error) {
		return c.archive.Runs(c.Context(), store.RunFilter{Name: query.Get("name"), Dataset: v1alpha1.ObjectName(query.Get("dataset")), Paging: pagingOf(query)})
	})
}

func getContent(c *userCall) error {
	return answerContent(c, []string{"uid"}, func(query url.Values) (*dataset.Content, error) {
		run, err := c.run(query)
		if err != nil {
			return nil, err
		}
		return c.archive.Content(c.Context(), run)
	})
}

func getVersion(c *userCall) error {
	return answerContent(c, nil, func(url.Values) (*dataset.Content, error) {
		return c.archive.Version(c.Context(), v1alpha1.DatasetReference{
			Name: v1alpha1.ObjectName(c.PathValue("dataset")), Version: v1alpha1.VersionName(c.PathValue("version")),
		})
	})
}

func listSubjects(c *userCall) error {
	return answerPage(c, []string{"uid", "scenario", "outcome", "cause", "untraced", "brief", "after", "limit"}, func(query url.Values) (store.Page[label.Subject], error) {
		run, err := c.run(query)
		if err != nil {
			return store.Page[label.Subject]{}, err
		}
		return c.archive.Subjects(c.Context(), run, store.SubjectFilter{
			Scenario: query.Get("scenario"), Outcome: trace.Outcome(query.Get("outcome")), Cause: query.Get("cause"),
			Untraced: query.Get("untraced") == "true", Brief: query.Get("brief") == "true", Paging: pagingOf(query),
		})
	})
}

func getSubject(c *userCall) error {
	return answerWith(c, nil, func(url.Values) (*label.Subject, error) { return c.archive.Subject(c.Context(), c.PathValue("trace")) })
}

func listLabels(c *userCall) error {
	return answerPage(c, []string{"after", "limit"}, func(query url.Values) (store.Page[label.Label], error) {
		return c.archive.LabelPage(c.Context(), pagingOf(query))
	})
}

func listJudgments(c *userCall) error {
	return answerPage(c, []string{"judge", "after", "limit"}, func(query url.Values) (store.Page[label.Judgment], error) {
		if query.Get("judge") == "" {
			return store.Page[label.Judgment]{}, badRequest("judge: is required; give a judge's digest")
		}
		return c.archive.JudgmentPage(c.Context(), v1alpha1.Digest(query.Get("judge")), pagingOf(query))
	})
}

func listScores(c *userCall) error {
	return answerPage(c, []string{"origin", "trace", "outcome", "after", "limit"}, func(query url.Values) (store.Page[label.OutsideScore], error) {
		return c.archive.Scores(c.Context(), store.ScoreFilter{
			Origin: query.Get("origin"), Trace: query.Get("trace"), Outcome: trace.Outcome(query.Get("outcome")), Paging: pagingOf(query),
		})
	})
}
