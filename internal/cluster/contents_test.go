package cluster

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"runtime"
	"testing"
	"weak"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T) *store.Store {
	records, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, records.Close()) })
	return records
}

func TestContentIsSharedWhileItIsHeldAndNoLonger(t *testing.T) {
	var spec v1alpha1.EvalDatasetSpec
	must(t, json.Unmarshal([]byte(`{"scenarios": [{"id": "a", "input": "a", "expect": {"required": [{"tool": "t"}]}}]}`), &spec))
	built, err := dataset.FromSpec(&spec, nil, trial.NewCompiler())
	must(t, err)
	shared := newContents(openStore(t))
	if _, err := shared.get(t.Context(), built.Digest); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("before it is stored: %v", err)
	}
	must(t, shared.store.Freeze(t.Context(), "shop", v1alpha1.DatasetIdentity{Name: "cases", Version: "v1", Digest: built.Digest}, built))

	first, err := shared.get(t.Context(), built.Digest)
	must(t, err)
	runtime.GC()
	second, err := shared.get(t.Context(), built.Digest)
	if must(t, err); first != second {
		t.Error("a second holder got a copy of its own")
	}
	watched := weak.Make(first)
	if runtime.GC(); watched.Value() != nil {
		t.Error("the content outlasts its holders")
	}
	again, err := shared.get(t.Context(), built.Digest)
	if must(t, err); again.Digest != built.Digest {
		t.Errorf("read again, it is %s", again.Digest)
	}
}
