//go:build e2e

package e2e

import "testing"

// TestUninstall leaves no chart for another test, which is why its file sorts last.
func TestUninstall(t *testing.T) {
	connect(t)
	installArgo(t)
	installChart(t)
	t.Run("a shard image that cannot be pulled is named", func(t *testing.T) { badShardImage(newNamespace(t)) })
	t.Run("install.yaml takes over the store", func(t *testing.T) { manifestsTakeOver(newNamespace(t)) })
}
