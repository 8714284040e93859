package intake

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/evalatch/evalatch/internal/spans"
)

const (
	maxHeldBytes      = 128 << 20
	maxNamespaceBytes = 64 << 20
	maxTraceBytes     = 16 << 20
	// bytesPerSecond is what one namespace may send, after decompression, and burstBytes the most of that at once.
	bytesPerSecond = 8 << 20
	burstBytes     = 32 << 20

	// A trace is due when no span has come for so long: settle if its outermost span is there, and otherwise patience.
	// linger is for an agent's span whose parent is absent: that may be a caller's, or a workflow's that has more agents to run.
	settle   = 6 * time.Second
	linger   = time.Minute
	patience = 5 * time.Minute
	// All are cut by this factor while the room is over half full.
	haste = 10
	// oldest ends a trace that never falls silent, and the tries to store one.
	oldest = time.Hour
)

// pending is a trace whose spans are still coming.
type pending struct {
	spans       []spans.Span
	bytes       int
	first, last time.Time
	// silence is how long these spans are left before they are stored. It is zero until that has been worked out.
	silence  time.Duration
	cutShort string
}

type tenant struct {
	traces map[string]*pending
	// held also counts the traces that are being stored.
	held int
	pace *rate.Limiter
}

// waitingRoom holds each namespace's spans apart. The zero value is empty.
type waitingRoom struct {
	mu      sync.Mutex
	tenants map[string]*tenant
	held    int
	closed  bool
}

func (w *waitingRoom) tenant(namespace string) *tenant {
	if w.tenants == nil {
		w.tenants = map[string]*tenant{}
	}
	if w.tenants[namespace] == nil {
		w.tenants[namespace] = &tenant{traces: map[string]*pending{}, pace: rate.NewLimiter(bytesPerSecond, burstBytes)}
	}
	return w.tenants[namespace]
}

// hasRoom gives a namespace no more than is still free, so that those which flood cannot take it all. One batch may go over.
func (w *waitingRoom) hasRoom(t *tenant) bool {
	return !w.closed && t.held < min(maxNamespaceBytes, maxHeldBytes-w.held)
}

func (w *waitingRoom) admit(namespace string, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tenant(namespace)
	return w.hasRoom(t) && t.pace.TokensAt(now) > 0
}

func (w *waitingRoom) add(namespace string, batch []spans.Span, size int, now time.Time) bool {
	sizes := make([]int, len(batch))
	for i := range batch {
		sizes[i] = batch[i].Size()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tenant(namespace)
	if t.pace.ReserveN(now, min(size, burstBytes)); !w.hasRoom(t) {
		return false
	}
	for i := range batch {
		p := t.traces[batch[i].TraceID]
		if p == nil {
			p = &pending{first: now}
			t.traces[batch[i].TraceID] = p
		}
		if p.last, p.silence = now, 0; p.bytes+sizes[i] > maxTraceBytes && len(p.spans) > 0 {
			p.cutShort = fmt.Sprintf("its spans take more than %d MiB, and the rest were dropped", maxTraceBytes>>20)
			continue
		}
		p.spans, p.bytes = append(p.spans, batch[i]), p.bytes+sizes[i]
		t.held, w.held = t.held+sizes[i], w.held+sizes[i]
	}
	return true
}

// due takes out the traces that have waited long enough. They stay charged until they are released.
func (w *waitingRoom) due(now time.Time) map[string][]*pending {
	w.mu.Lock()
	defer w.mu.Unlock()
	due := map[string][]*pending{}
	for namespace, t := range w.tenants {
		pressed := 2*t.held > min(maxNamespaceBytes, maxHeldBytes-w.held)
		for id, p := range t.traces {
			if w.closed || p.isDue(now, pressed) {
				due[namespace] = append(due[namespace], p)
				delete(t.traces, id)
			}
		}
		if t.held == 0 && t.pace.TokensAt(now) >= burstBytes {
			delete(w.tenants, namespace)
		}
	}
	for _, traces := range due {
		for _, p := range traces {
			if p.awaits() == patience && p.cutShort == "" {
				p.cutShort = "its outermost span never came"
			}
		}
	}
	return due
}

func (p *pending) isDue(now time.Time, pressed bool) bool {
	quiet := now.Sub(p.last)
	if pressed {
		quiet *= haste
	}
	return now.Sub(p.first) >= oldest || (quiet >= settle && (quiet >= p.awaits() || spans.FeedbackOnly(p.spans)))
}

func (p *pending) awaits() time.Duration {
	if p.silence != 0 {
		return p.silence
	}
	switch top := spans.Outermost(p.spans); {
	case top == nil:
		p.silence = patience
	case top.ParentID == "" || top.Kind == spans.Server:
		p.silence = settle
	default:
		p.silence = linger
	}
	return p.silence
}

func (w *waitingRoom) release(namespace string, traces []*pending) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range traces {
		w.tenants[namespace].held -= p.bytes
		w.held -= p.bytes
	}
}

// close admits no more, and gives up all that wait.
func (w *waitingRoom) close() map[string][]*pending {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	return w.due(time.Now())
}
