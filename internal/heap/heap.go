// Package heap sets how much garbage may gather between two collections. Go lets the heap double,
// which collects a small heap far too often, and takes twice the memory for a large dataset that is live throughout.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Room is the garbage that a process may hold: some bytes, kept between two percentages of its live heap.
// The upper one bounds how far a heap that grows at once gets before the next adjustment.
type Room struct{ bytes, leastPercent, mostPercent uint64 }

// These fit each process into the memory that docs/performance.md gives for it.
var (
	ForRun      = Room{22 << 20, 40, 200}
	ForShard    = Room{16 << 20, 40, 400}
	ForOperator = Room{16 << 20, 30, 200}
)

// Pace keeps the process to that room from now on, unless GOGC is set.
func Pace(room Room) {
	if os.Getenv("GOGC") == "" {
		adjust(room)
	}
}

// adjust runs again after each collection.
func adjust(room Room) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * room.bytes / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, room.leastPercent), room.mostPercent)))
	runtime.AddCleanup(new(*byte), adjust, room)
}
