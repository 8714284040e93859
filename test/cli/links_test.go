package cli_test

import (
	"strings"
	"testing"
)

// Each linked package costs start-up time and memory, in the CLI and in every shard.
func TestEvalatchLinksNoKubernetesClient(t *testing.T) {
	t.Parallel()
	must(t, build())
	linked, err := goCommand("list", "-deps", "./cmd/evalatch")
	must(t, err)
	contains(t, linked, "github.com/evalatch/evalatch/internal/engine\n")
	for path := range strings.Lines(linked) {
		if strings.HasPrefix(path, "sigs.k8s.io/controller-runtime") || strings.HasPrefix(path, "k8s.io/client-go/kubernetes") {
			t.Errorf("cmd/evalatch links %s", strings.TrimSpace(path))
		}
	}
}
