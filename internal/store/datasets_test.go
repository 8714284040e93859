package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestAVersionNamesOneContent(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	first, edited := contentOf(t, "a", "b"), contentOf(t, "a", "c")
	must(t, s.Freeze(ctx, "shop", identify("v9", first), first))
	must(t, s.Freeze(ctx, "shop", identify("v9", first), first))

	refusal, _ := errors.AsType[*FrozenError](s.Freeze(ctx, "shop", identify("v9", edited), edited))
	equal(t, "refusal", &FrozenError{Version: "v9", Frozen: first.Digest, Now: edited.Digest}, refusal)
	if _, err := s.Content(ctx, edited.Digest); !errors.Is(err, ErrNotFound) {
		t.Errorf("the refused content was kept: %v", err)
	}

	must(t, s.Freeze(ctx, "bank", identify("v9", edited), edited))
	must(t, s.Freeze(ctx, "shop", identify("v10", edited), edited))
	versions, err := s.Versions(ctx, "shop", "support")
	must(t, err)
	equal(t, "versions", []v1alpha1.FrozenVersion{{Version: "v9", Digest: first.Digest}, {Version: "v10", Digest: edited.Digest}}, versions)

	digest, err := s.Version(ctx, "shop", v1alpha1.DatasetReference{Name: "support", Version: "v9"})
	must(t, err)
	stored, err := s.Content(ctx, digest)
	must(t, err)
	equal(t, "the earlier version", first, stored)
	if _, err := s.Version(ctx, "bank", v1alpha1.DatasetReference{Name: "support", Version: "v10"}); !errors.Is(err, ErrNotFound) {
		t.Errorf("another namespace's version: %v", err)
	}
}

func TestDamagedContentIsNotRun(t *testing.T) {
	for name, damage := range map[string]string{
		"cut short":     `substr(scenarios, 1, 30)`,
		"other content": `(SELECT scenarios FROM contents WHERE digest <> $1)`,
	} {
		t.Run(name, func(t *testing.T) {
			s, whole, part := newStore(t), contentOf(t, "a", "b"), contentOf(t, "a")
			must(t, s.Freeze(t.Context(), "shop", identify("v1", whole), whole))
			must(t, s.Freeze(t.Context(), "shop", identify("v2", part), part))
			_, err := s.writer.Exec(`UPDATE contents SET scenarios = `+damage+` WHERE digest = $1`, whole.Digest)
			must(t, err)
			if _, err := s.Content(t.Context(), whole.Digest); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("error = %v", err)
			}
		})
	}
}
