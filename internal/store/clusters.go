package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrBadCluster is the refusal of an id that could not be searched for.
var ErrBadCluster = errors.New("a cluster's id is at most 40 lower-case letters, digits and hyphens")

// Membership puts a production trace in a cluster, or with none takes it out of the one that it is in.
type Membership struct {
	Trace   string `json:"trace"`
	Cluster string `json:"cluster"`
}

func (a archive) SetClusters(ctx context.Context, memberships []Membership) error {
	clusters, ids := make(map[string]string, len(memberships)), make([]string, len(memberships))
	for i, m := range memberships {
		if len(m.Cluster) > 40 || strings.Trim(m.Cluster, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return fmt.Errorf("%.60q: %w", m.Cluster, ErrBadCluster)
		}
		clusters[m.Trace], ids[i] = m.Cluster, m.Trace
	}
	_, err := a.store.rewriteTraces(ctx, a.namespace, ids, func(_ *traceLedger, row traceRow) (traceRow, error) {
		// ChangeTraces would unpack and pack the body too, which takes most of its time.
		t, _, err := (&traceRow{id: row.id, summary: row.summary}).unpack()
		if err == nil {
			t.Cluster = clusters[row.id]
			err = row.describe(a.namespace, &t.Summary)
		}
		return row, err
	})
	return err
}
