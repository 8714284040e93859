package target_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/evalatch/evalatch/internal/target"
)

func TestAWaitInMillisecondsComesFirst(t *testing.T) {
	for milliseconds, want := range map[string]time.Duration{"250": 250 * time.Millisecond, "1500.0": 1500 * time.Millisecond, "soon": 7 * time.Second, "": 7 * time.Second} {
		if got := target.WaitAskedIn(http.Header{"Retry-After-Ms": {milliseconds}, "Retry-After": {"7"}}); got != want {
			t.Errorf("%q asks for %s, not %s", milliseconds, want, got)
		}
	}
}
