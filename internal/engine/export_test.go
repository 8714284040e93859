package engine

import (
	"github.com/evalatch/evalatch/internal/target"
)

const (
	CrashGrace       = crashGrace
	OutageGrace      = outageGrace
	MaxDeliveryBytes = maxDeliveryBytes
)

// Speak puts an agent in place of the network, where a socket would keep a fake clock from moving.
func (r *Runner) Speak(agent target.Protocol) { r.agent = agent }

var Printable = printable

// Reports returns the requests in which a worker delivers these attempts.
func Reports(finished []Attempt) (requests []*SyncRequest) {
	for w := (&worker{finished: finished}); len(w.finished) > 0; {
		requests = append(requests, w.report())
	}
	return requests
}
