// Package memo compiles each source once, since the scenarios of a dataset share most of their expressions, schemas and tools.
package memo

import (
	"hash/maphash"
	"sync"
)

// maxBytes bounds the sources in one cache.
const maxBytes = 4 << 20

var seed = maphash.MakeSeed()

// Cache starts afresh when it is full, and from then on keeps a source only if it comes again soon.
// Where every source differs, the garbage collector would otherwise spend longer on them than compiling took.
// It is safe for concurrent use. What it returns is shared, and must not be changed.
type Cache[T any] struct {
	compile func(source string) (T, error)
	most    int

	mu      sync.RWMutex
	entries map[string]entry[T]
	bytes   int
	// seen holds the hashes of recent sources. It is nil until the cache has been full.
	seen map[uint64]bool
}

type entry[T any] struct {
	value T
	err   error
}

// New returns a cache of at most that many sources.
func New[T any](most int, compile func(source string) (T, error)) *Cache[T] {
	return &Cache[T]{compile: compile, most: most, entries: map[string]entry[T]{}}
}

// Get returns what compiling the source gave, be it an error.
func (c *Cache[T]) Get(source string) (T, error) {
	c.mu.RLock()
	found, known := c.entries[source]
	c.mu.RUnlock()
	if !known {
		found.value, found.err = c.compile(source)
		c.put(source, found)
	}
	return found.value, found.err
}

func (c *Cache[T]) put(source string, compiled entry[T]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) >= c.most || c.bytes >= maxBytes {
		c.entries, c.bytes, c.seen = map[string]entry[T]{}, 0, map[uint64]bool{}
	}
	if hash := maphash.String(seed, source); c.seen != nil && !c.seen[hash] {
		if len(c.seen) >= c.most {
			clear(c.seen)
		}
		c.seen[hash] = true
		return
	}
	c.entries[source] = compiled
	c.bytes += len(source)
}
