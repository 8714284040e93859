package check

import "github.com/evalatch/evalatch/internal/trace"

// exchangesOf is empty unless the trace is of a whole thread.
func exchangesOf(t *trace.Trace) []trace.Exchange {
	if t.Reply == nil {
		return nil
	}
	return t.Reply.Turns
}
