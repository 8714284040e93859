package mock

import (
	"sync"

	"github.com/evalatch/evalatch/internal/strict"
)

// A cache starts afresh once it holds this many sources, or this many bytes of them.
const (
	maxCached      = 2048
	maxCachedBytes = 4 << 20
)

// cache compiles each source once, since most scenarios of a dataset have the same tools. What it returns is shared, and never changed.
type cache[T any] struct {
	compile func(source string) (T, error)

	mu      sync.RWMutex
	entries map[string]cached[T]
	bytes   int
}

type cached[T any] struct {
	value T
	err   error
}

// get records a source that does not compile as a problem at place.
func (c *cache[T]) get(problems *strict.Problems, place, source string) T {
	c.mu.RLock()
	entry, known := c.entries[source]
	c.mu.RUnlock()
	if !known {
		entry.value, entry.err = c.compile(source)
		c.put(source, entry)
	}
	if entry.err != nil {
		problems.Add(place, "%v", entry.err)
	}
	return entry.value
}

func (c *cache[T]) put(source string, entry cached[T]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxCached || c.bytes >= maxCachedBytes {
		c.entries, c.bytes = map[string]cached[T]{}, 0
	}
	c.entries[source] = entry
	c.bytes += len(source)
}
