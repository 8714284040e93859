package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheHeadroomFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Pace(ForOperator)
	for _, c := range []struct{ live, least, most uint64 }{{0, 7, 10}, {16, 30, 36}, {200, 258, 268}, {0, 7, 10}} {
		held := make([]byte, c.live<<20)
		goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
			runtime.GC()
			metrics.Read(goal)
			if got := goal[0].Value.Uint64() >> 20; got >= c.least && got <= c.most {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("with %d MiB live, the next collection is at %d MiB; want %d to %d", c.live, got, c.least, c.most)
			}
		}
		runtime.KeepAlive(held)
	}
}
