package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// memo remembers what is costly to find out again. It is bounded, and safe for concurrent use.
type memo[K comparable, V any] struct {
	entries *cache.LRUExpireCache
	term    time.Duration
}

func newMemo[K comparable, V any](term time.Duration) memo[K, V] {
	return memo[K, V]{cache.NewLRUExpireCache(10_000), term}
}

func (m memo[K, V]) get(key K) (V, bool) {
	entry, _ := m.entries.Get(key)
	value, found := entry.(V)
	return value, found
}

func (m memo[K, V]) put(key K, value V) { m.entries.Add(key, value, m.term) }
