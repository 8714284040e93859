package proof

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// Reference makes one of a stored trace, without what differs from run to run unless a check needs it.
// It is nil unless every code check holds on the trace.
func Reference(suite *check.Suite, native []byte) jsontext.Value {
	stored := replay(suite, native)
	if !stored.held() {
		return nil
	}
	quiet := *stored.trace.Reply
	quiet.Usage, quiet.Events = trace.Usage{}, slices.Clone(quiet.Events)
	for i := range quiet.Events {
		origin := &quiet.Events[i].Origin
		*origin = trace.Origin{AgentName: origin.AgentName, TurnIndex: origin.TurnIndex}
	}
	metered := quiet
	metered.Usage = stored.trace.Usage
	for _, reply := range []*trace.Reply{&quiet, &metered, stored.trace.Reply} {
		if written, err := reply.Trace(); err == nil && replay(suite, written.Native).held() {
			reference := jsontext.Value(written.Native)
			_ = reference.Format(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(false)) // mends broken characters
			return reference
		}
	}
	return nil
}
