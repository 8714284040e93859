package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
)

// LabelPage goes by what at most one standing label has, so one that is amended between two pages comes once.
func (a archive) LabelPage(ctx context.Context, paging Paging) (Page[label.Label], error) {
	var at struct {
		Trace, Person string
		Expert        bool
	}
	return decodePage[label.Label](ctx, a.store, paging, &at, []any{&at.Trace, &at.Person, &at.Expert},
		`SELECT trace_id, person, expert, label FROM labels WHERE (trace_id, person, expert) > ($1, $2, $3) AND trace_id >= $1
		AND namespace = $4 AND NOT replaced ORDER BY trace_id, person, expert LIMIT $5`, a.namespace)
}

func (a archive) JudgmentPage(ctx context.Context, judge v1alpha1.Digest, paging Paging) (Page[label.Judgment], error) {
	var at struct {
		Trace, Version string
		Probe          bool
	}
	return decodePage[label.Judgment](ctx, a.store, paging, &at, []any{&at.Trace, &at.Version, &at.Probe},
		`SELECT trace_id, version, probe, judgment FROM judgments WHERE (trace_id, version, probe) > ($1, $2, $3)
		AND namespace = $4 AND judge = $5 ORDER BY trace_id, version, probe LIMIT $6`, a.namespace, judge)
}

// decodePage runs a query for the fields of a position and one column of JSON. Its parameters are those fields, args and the limit.
func decodePage[T, K any](ctx context.Context, s *Store, paging Paging, at *K, fields []any, query string, args ...any) (Page[T], error) {
	page, err := startPage[T](paging, at)
	if err != nil {
		return Page[T]{}, err
	}
	var encoded []byte
	return page.finish(s.eachRow(ctx, query, slices.Concat(fields, args, []any{page.limit}), append(fields, &encoded), func() error {
		var item T
		if err := json.Unmarshal(encoded, &item); err != nil {
			return err
		}
		return page.add(item, len(encoded))
	}))
}
