package demo

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

func TestAnEndpointWithoutAHostIsNotCalled(t *testing.T) {
	for _, endpoint := range []string{"http://", "https://", "http://:4318", " ", "/"} {
		if err := export(canceled(t), endpoint, ptrace.NewTraces()); err == nil || !strings.Contains(err.Error(), "names no host") {
			t.Errorf("%q gave %v", endpoint, err)
		}
	}
}

// canceled keeps a failing test from calling anything.
func canceled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}
