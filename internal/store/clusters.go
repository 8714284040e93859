package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/production"
)

// ErrBadCluster is the refusal of an id that could not be searched for.
var ErrBadCluster = errors.New("a cluster's id is at most 40 lower-case letters, digits and hyphens")

// Membership puts a production trace in a cluster, or with none takes it out of the one that it is in.
type Membership struct {
	Trace   string `json:"trace"`
	Cluster string `json:"cluster"`
}

func (a archive) SetClusters(ctx context.Context, memberships []Membership) error {
	clusters := make(map[string]string, len(memberships))
	for _, m := range memberships {
		if len(m.Cluster) > 40 || strings.Trim(m.Cluster, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return fmt.Errorf("%.60q: %w", m.Cluster, ErrBadCluster)
		}
		clusters[m.Trace] = m.Cluster
	}
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(clusters)), tracesPerCommit) {
		err := a.store.transactBatch(ctx, func(tx *batch) error {
			for _, id := range chunk {
				if err := setCluster(ctx, tx, a.namespace, id, clusters[id]); err != nil && !errors.Is(err, ErrNotFound) {
					return err
				}
			}
			return nil
		}, tracesLock(a.namespace))
		if err != nil {
			return err
		}
	}
	return nil
}

// setCluster leaves the other tags alone. ChangeTraces would write them all again, which takes most of its time.
func setCluster(ctx context.Context, tx *batch, namespace, id, cluster string) error {
	t, err := readTrace(ctx, tx.tx, namespace, id)
	if err != nil {
		return err
	}
	var charged int
	if err := tx.tx.QueryRowContext(ctx, `SELECT bytes FROM traces WHERE namespace = $1 AND trace_id = $2`, namespace, id).Scan(&charged); err != nil {
		return notFound(err)
	}
	former := t.Cluster
	t.Cluster = cluster
	row, err := packTrace(t)
	if err != nil {
		return err
	}
	exec := func(query string, args ...any) {
		if err == nil {
			err = tx.exec(ctx, query, append([]any{namespace, id}, args...)...)
		}
	}
	exec(`UPDATE traces SET bytes = $3, tags = $4, summary = $5 WHERE namespace = $1 AND trace_id = $2`, row.bytes(namespace), row.tagLines(), string(row.summary))
	exec(`UPDATE trace_bodies SET body = $3 WHERE namespace = $1 AND trace_id = $2`, row.body)
	for _, tag := range (&production.Summary{Cluster: former}).Tags() {
		exec(`DELETE FROM trace_tags WHERE namespace = $1 AND trace_id = $2 AND tag = $3 AND started_at = $4`, tag, t.Time.UnixMicro())
	}
	for _, tag := range (&production.Summary{Cluster: cluster}).Tags() {
		exec(`INSERT INTO trace_tags (namespace, trace_id, tag, started_at) VALUES ($1, $2, $3, $4)`, tag, t.Time.UnixMicro())
	}
	if err != nil {
		return err
	}
	return chargeTraces(ctx, tx, namespace, row.bytes(namespace)-charged)
}
