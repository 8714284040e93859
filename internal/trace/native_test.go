package trace_test

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/trace"
)

func parse(t *testing.T, reply string) *trace.Trace {
	t.Helper()
	parsed, err := trace.ParseNative([]byte(reply))
	if err != nil {
		t.Fatalf("%s: %v", reply, err)
	}
	return parsed
}

func TestParseNative(t *testing.T) {
	const reply = "\n" + `{"output":"cut ` + "\xe2" + `","extra":1,"usage":{"inputTokens":812,"costUSD":0},"events":[
		{"state":"check"},{"tool":"refund","state":null,"args":{"order":"1042"},"id":"c1"},{"approval":"granted"},{"handoff":"billing"},{"guardrail":"pii"}]}`
	parsed := parse(t, reply)
	var events []string
	for _, event := range parsed.Events {
		events = append(events, string(event.Kind)+" "+event.Name)
	}
	if got, want := strings.Join(events, ", "), "state check, tool refund, approval granted, handoff billing, guardrail pii"; got != want {
		t.Fatalf("the events are %s, want %s", got, want)
	}
	if args, err := parsed.Events[1].Arguments(); args["order"] != "1042" {
		t.Errorf("the arguments are %v, %v", args, err)
	}
	if output, err := parsed.Output.Get("output"); output != "cut \ufffd" {
		t.Errorf("the output is %q, %v", output, err)
	}
	if usage := parsed.Usage; *usage.InputTokens != 812 || usage.OutputTokens != nil || *usage.CostUSD != 0 {
		t.Errorf("the usage is %+v", usage)
	}
	if string(parsed.Native) != reply {
		t.Errorf("the reply was not kept whole: %s", parsed.Native)
	}
}

func TestEmptyIsCapturedAndNullIsNot(t *testing.T) {
	for reply, want := range map[string]bool{
		`{}`: false,
		`{"output":null,"events":null,"state":null,"usage":null}`: false,
		`{"Output":"a","Events":[],"State":{}}`:                   false,
		`{"output":"","events":[],"state":{}}`:                    true,
	} {
		parsed := parse(t, reply)
		if got := [...]bool{parsed.Output.Captured(), parsed.Events != nil, parsed.State.Captured()}; got != [...]bool{want, want, want} {
			t.Errorf("%s: output, events and state are captured: %v, want %v", reply, got, want)
		}
	}
}

func TestTheErrorOfAnEvent(t *testing.T) {
	for written, want := range map[string]string{
		`null`: "", `false`: "", `""`: "", `"bank timeout"`: "bank timeout", `true`: "true", `{"code":5}`: `{"code":5}`,
	} {
		if got := parse(t, `{"events":[{"tool":"a","error":`+written+`}]}`).Events[0].Error; got != want {
			t.Errorf("%s gave the error %q, want %q", written, got, want)
		}
	}
}

func TestUnreadableReplies(t *testing.T) {
	for reply, want := range map[string]string{
		"\r\n":                                    "it is empty",
		"<html>":                                  `it is not a JSON object: "<html>"`,
		"null":                                    "it is not a JSON object",
		`{"events":[{"tool":"a"}`:                 "EOF",
		`{"events":[]}{"events":[{"tool":"a"}]}`:  "after top-level value",
		`{"events":[{"tool":"a"}],"events":[]}`:   "duplicate",
		`{"events":{}}`:                           "/events has the wrong type",
		`{"events":[{"tool":{"name":"a"}}]}`:      "/events/0/tool has the wrong type",
		`{"events":[null]}`:                       "event 0 needs exactly one of",
		`{"events":[{"tool":"a","state":"b"}]}`:   "event 0 needs exactly one of",
		`{"events":[{"tool":"a"},{"name":"rm"}]}`: "event 1 needs exactly one of",
		`{"usage":{"costUSD":-1}}`:                "its usage is negative",
		`{"events":[` + strings.Repeat(`{"tool":"a"},`, trace.MaxEvents) + `{"tool":"a"}]}`: "the limit is 10000",
	} {
		if _, err := trace.ParseNative([]byte(reply)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %q", reply, err, want)
		}
	}
}
