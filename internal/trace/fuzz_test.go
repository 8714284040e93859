package trace_test

import (
	stdjson "encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

var reading = seeded.Property{
	Examples: []string{
		`{"output": "done", "events": [{"tool": "refund", "args": {"id": 1}, "result": [], "error": "no", "startMicros": 1}, {"state": "closed", "error": false}], "state": {"a": 1}, "usage": {"inputTokens": 5, "costUSD": 0.1}}`,
		`{"events": [], "sight": {"kinds": ["tool"], "tools": []}, "turns": [{"input": "hi", "output": {"a": null}}], "unknown": 1}`,
	},
	Holds: func(t rapid.TB, text string) {
		read, err := trace.ParseNative([]byte(text))
		if err != nil {
			return
		}
		var plain map[string]any
		dec := stdjson.NewDecoder(strings.NewReader(text))
		if dec.UseNumber(); dec.Decode(&plain) != nil {
			t.Fatalf("it is not JSON")
		}
		if events, captured := plain["events"].([]any); captured != (read.Events != nil) || len(events) != len(read.Events) {
			t.Fatalf("%d events of %v", len(read.Events), plain["events"])
		}
		stored, err := read.Reply.Trace()
		if err != nil {
			t.Fatalf("it cannot be stored: %v", err)
		}
		again, err := trace.ParseNative(stored.Native)
		if err != nil || !reflect.DeepEqual(outline(again), outline(read)) {
			t.Fatalf("it is stored as %s: %v", stored.Native, err)
		}
	},
}

func outline(of *trace.Trace) []any {
	value := func(v trace.Value) any { parsed, _ := v.Get(""); return parsed }
	parts := []any{value(of.Output), value(of.State), of.Usage, of.Sight, of.Events == nil}
	for _, event := range of.Events {
		parts = append(parts, event.Kind, event.Name, value(event.Args), value(event.Result), event.Error != "", event.Origin)
	}
	return parts
}

func FuzzParseNative(f *testing.F) { reading.Fuzz(f) }

func TestAReplyKeepsItsEventsAndIsStoredAsItWasRead(t *testing.T) { reading.Check(t) }
