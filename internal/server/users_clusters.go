package server

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/internal/store"
)

const (
	clustersPath = "clusters"
	// membershipsPerCall keeps a call short, since each rewrites its trace.
	membershipsPerCall = 1000
)

func setClusters(c *userCall) error {
	memberships, err := readBatch[store.Membership](c, maxLabelsBytes)
	if err != nil {
		return err
	}
	if err = c.archive.SetClusters(c.Context(), memberships); errors.Is(err, store.ErrBadCluster) {
		return badRequest("%v", err)
	}
	return acknowledge(c, len(memberships), err)
}

// SetClusters implements store.Archive.
func (c *ArchiveClient) SetClusters(ctx context.Context, memberships []store.Membership) error {
	for part := range slices.Chunk(memberships, membershipsPerCall) {
		body, err := json.Marshal(part)
		if err == nil {
			err = c.post(ctx, CreateLabels, body, len(part), clustersPath)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
