package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/store"
)

// CreateUploads has an account of its own, so that a pipeline which pushes scenarios can neither read traces nor label them.
var CreateUploads = Right{"create", "uploads", "evalatch-pusher"}

const uploadPath = "/uploads/{digest}"

func addUpload(c *userCall) error {
	if _, err := c.query(); err != nil {
		return err
	}
	packed, err := io.ReadAll(http.MaxBytesReader(c.w, c.Body, store.MaxUploadBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d MiB; push it in parts", store.MaxUploadBytes>>20)}
	} else if err != nil {
		return badRequest("the body cannot be read: %v", err)
	}
	switch err = c.archive.AddUpload(c.Context(), store.Upload{Digest: v1alpha1.Digest(c.PathValue("digest")), Packed: packed}); {
	case errors.Is(err, store.ErrBadUpload):
		return badRequest("%v", err)
	case errors.Is(err, store.ErrUploadsFull):
		return statusError{http.StatusRequestEntityTooLarge, err.Error()}
	}
	return acknowledge(c, 1, err)
}

func getUpload(c *userCall) error {
	if _, err := c.query(); err != nil {
		return err
	}
	upload, err := c.archive.Upload(c.Context(), v1alpha1.Digest(c.PathValue("digest")))
	if err == nil {
		c.w.Header().Set("Content-Type", "application/zstd")
		_, _ = c.w.Write(upload.Packed) // the digest tells the client of a reply that was cut short
	}
	return err
}

// AddUpload implements store.Archive.
func (c *ArchiveClient) AddUpload(ctx context.Context, upload store.Upload) error {
	return c.post(ctx, CreateUploads, upload.Packed, 1, CreateUploads.Resource, string(upload.Digest))
}

// Upload implements store.Archive.
func (c *ArchiveClient) Upload(ctx context.Context, digest v1alpha1.Digest) (store.Upload, error) {
	packed, _, err := c.exchange(ctx, GetTraces, nil, nil, CreateUploads.Resource, string(digest))
	return store.Upload{Digest: digest, Packed: packed}, err
}
