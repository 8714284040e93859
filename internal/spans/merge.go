package spans

import (
	"bytes"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// mergeCalls leaves one step for a call that several layers traced: a framework, an MCP client, the server.
func (t *tree) mergeCalls() {
	type key struct{ callID, name string }
	byCallID := map[key]*step{}
	mergedInto := map[*step]*step{}
	// A second span of the same call under one parent is a retry, which ran the tool again.
	wraps := map[*step]bool{}
	outerFirst := slices.SortedStableFunc(slices.Values(t.steps), func(a, b *step) int { return a.depth - b.depth })
	for _, s := range outerFirst {
		if !s.isTool() {
			continue
		}
		twin := byCallID[key{s.callID, s.name}]
		switch {
		case s.host != nil && !wraps[s.host] && s.carriesOut(s.host):
			wraps[s.host], twin = true, s.host
		case twin == nil || wraps[s.host] || !s.isTwinOf(twin):
			if s.callID != "" {
				byCallID[key{s.callID, s.name}] = s
			}
			continue
		}
		if outer := mergedInto[twin]; outer != nil {
			twin = outer
		}
		mergedInto[s] = twin
		twin.absorb(s)
	}
	for s := range mergedInto {
		s.kind = ""
	}
}

func (s *step) remote() bool { return s.mcp || s.Kind == Server }

func (s *step) agrees(other *step) bool {
	return s.args == nil || other.args == nil || bytes.Equal(raw(s.args), raw(other.args))
}

func (s *step) carriesOut(outer *step) bool {
	switch {
	case !outer.isTool(), s.callID != "" && outer.callID != "" && s.callID != outer.callID:
		return false
	case s.name == outer.name:
		return s.remote() || s.agrees(outer)
	default: // frameworks put the server's name before the tool's
		prefix, isSuffix := strings.CutSuffix(outer.name, s.name)
		return s.remote() && isSuffix && strings.TrimRight(prefix, "_-./:") != prefix && s.agrees(outer)
	}
}

// isTwinOf is asked of spans with one call id. Models reuse ids, so that alone does not make one call.
func (s *step) isTwinOf(other *step) bool {
	return s.agrees(other) && (s.overlaps(other.Span) || (s.Kind == Server) != (other.Kind == Server))
}

func (s *step) absorb(inner *step) {
	if inner.args != nil { // the inner span is nearer to what ran
		s.args = inner.args
	}
	s.act(trace.Tool, "", inner.callID, nil, inner.result)
	fill(&s.failure, inner.failure)
}
