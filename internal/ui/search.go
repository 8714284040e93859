package ui

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/store"
)

const (
	pageItems = 50
	// Words have no index, so one call reads scanPage traces at a time and stops after maxScanned.
	scanPage   = 250
	maxScanned = 5000
)

type found struct {
	Items []production.Summary `json:"items"`
	Next  string               `json:"next,omitzero"`
	// Scanned counts the traces that were read.
	Scanned int `json:"scanned"`
}

// search takes the filter of `trace list`, and words that must all be in the trace.
func (s *server) search(r *http.Request) (result found, err error) {
	asked := r.URL.Query()
	filter, problems := production.ParseFilter(asked, time.Now())
	if len(problems) > 0 {
		return result, problems
	}
	words := strings.Fields(fold(asked.Get("q")))
	query := store.TraceQuery{Filter: filter, Whole: len(words) > 0, Paging: store.Paging{After: asked.Get("after"), Limit: pageItems}}
	if query.Whole {
		query.Limit = scanPage
	}
	for {
		page, err := s.Archive.Traces(r.Context(), query)
		if err != nil {
			return result, err
		}
		for i := range page.Items {
			if t := &page.Items[i]; !query.Whole || holdsAll(t, words) {
				result.Items = append(result.Items, t.Summary)
			}
		}
		result.Scanned, result.Next, query.After = result.Scanned+len(page.Items), page.Next, page.Next
		if page.Next == "" || len(result.Items) >= pageItems || result.Scanned >= maxScanned {
			return result, nil
		}
	}
}

func fold(text string) string { return cases.Fold().String(norm.NFKC.String(text)) }

func holdsAll(t *production.Trace, words []string) bool {
	var all strings.Builder
	say := func(text string) { all.WriteString(text); all.WriteByte('\n') }
	// The decoder takes out escapes, behind which a word would not be found.
	sayJSON := func(values ...jsontext.Value) {
		for _, value := range values {
			decoder := jsontext.NewDecoder(strings.NewReader(string(value)), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
			for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
				say(token.String())
			}
		}
	}
	if say(t.ID); t.Input != nil {
		say(*t.Input)
	}
	sayJSON(t.Reply.Output)
	for _, turn := range t.Reply.Turns {
		say(turn.Input)
		sayJSON(turn.Output)
	}
	for _, event := range t.Reply.Events {
		_, name, _ := event.One() // the trace was read before it was stored
		say(name)
		sayJSON(event.Args, event.Result, event.Error)
	}
	text := fold(all.String())
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
