// Package heap sets how much garbage may gather between two collections.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	leastHeadroom = 16 << 20
	leastPercent  = 30
	// mostPercent bounds how far a heap that grows at once can get before the next adjustment.
	mostPercent = 200
)

// Pace replaces Go's doubling of the heap, unless GOGC is set. It is for a process that runs trials, where doubling
// collects a small heap far too often, and takes twice the memory for a large dataset that is live throughout.
func Pace() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

// adjust runs again after each collection.
func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}

func percentFor(live uint64) int {
	return int(min(max(100*leastHeadroom/max(live, 1), leastPercent), mostPercent))
}
