package store

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

func uploadOf(t testing.TB, lines string) Upload {
	upload, err := NewUpload([]byte(lines))
	must(t, err)
	return upload
}

func TestAnUploadIsItsNamespacesAlone(t *testing.T) {
	s, upload := newStore(t), uploadOf(t, "{}\n")
	for range 2 {
		must(t, s.Archive("shop").AddUpload(t.Context(), upload))
	}
	stored, err := s.Archive("shop").Upload(t.Context(), upload.Digest)
	must(t, err)
	lines, err := stored.Lines()
	must(t, err)
	equal(t, "lines", "{}\n", string(lines))
	found, err := s.HasUpload(t.Context(), "bank", upload.Digest)
	must(t, err)
	if _, err := s.Archive("bank").Upload(t.Context(), upload.Digest); found || !errors.Is(err, ErrNotFound) {
		t.Errorf("another namespace got %v, %v", found, err)
	}
}

func TestABadUploadIsRefused(t *testing.T) {
	s, good := newStore(t), uploadOf(t, "{}\n")
	flood, err := compress(func(w io.Writer) error {
		_, err := w.Write(make([]byte, dataset.MaxSourceBytes+1))
		return err
	})
	must(t, err)
	for want, packed := range map[string][]byte{
		"its digest is": uploadOf(t, "[]\n").Packed, "cannot be read as zstd": good.Packed[:len(good.Packed)-1],
		"limit of 128 MiB": flood, "limit of 32 MiB": make([]byte, MaxUploadBytes+1),
	} {
		if err := s.Archive("shop").AddUpload(t.Context(), Upload{good.Digest, packed}); !errors.Is(err, ErrBadUpload) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	equal(t, "uploads", nil, column(t, s, "digest", "uploads"))
}

func TestAFullNamespaceTakesOnlyWhatItHas(t *testing.T) {
	s, first, second := newStore(t), uploadOf(t, "1"), uploadOf(t, "2")
	must(t, s.Archive("shop").AddUpload(t.Context(), first))
	_, err := s.writer.ExecContext(t.Context(), `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO uploads SELECT 'shop', i, 0, '' FROM n`, maxNamespaceUploads)
	must(t, err)
	if err := s.Archive("shop").AddUpload(t.Context(), second); !errors.Is(err, ErrUploadsFull) {
		t.Errorf("got %v", err)
	}
	must(t, s.Archive("shop").AddUpload(t.Context(), first))
	must(t, s.Archive("bank").AddUpload(t.Context(), second))
}

func TestAnUploadIsSweptOnceNothingHasNamedItForAWhile(t *testing.T) {
	s, upload := newStore(t), uploadOf(t, "1")
	for _, namespace := range []string{"named", "unnamed"} {
		must(t, s.Archive(namespace).AddUpload(t.Context(), upload))
	}
	sweepAfter(t, s, UploadGrace-time.Hour, Census{})
	equal(t, "within the grace", []string{"named", "unnamed"}, column(t, s, "namespace", "uploads"))
	sweepAfter(t, s, 2*UploadGrace, Census{Uploads: map[UploadKey]bool{{"named", upload.Digest}: true}})
	sweepAfter(t, s, 3*UploadGrace-time.Hour, Census{})
	equal(t, "since it was last named", []string{"named"}, column(t, s, "namespace", "uploads"))
	sweepAfter(t, s, 3*UploadGrace+time.Hour, Census{})
	equal(t, "in the end", nil, column(t, s, "namespace", "uploads"))
}

func FuzzUploadLines(f *testing.F) {
	seed := uploadOf(f, "{}\n")
	f.Add(string(seed.Digest), seed.Packed)
	f.Fuzz(func(t *testing.T, digest string, packed []byte) {
		if lines, err := (Upload{v1alpha1.Digest(digest), packed}).Lines(); err == nil {
			equal(t, "digest", digest, string(uploadOf(t, string(lines)).Digest))
		}
	})
}
