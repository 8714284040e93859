package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// Call is one greeting of an agent, and what came of it.
type Call struct {
	// Object is the run or the gate, and Field leads to its target.
	Object, Field string
	Target        *v1alpha1.Target
	Trace         *trace.Trace
	Fault         *target.Fault
}

// Target checks that the agent answers, and reports all that the scenarios' checks read.
func Target(report *Report, call Call, scenarios []dataset.Entry) {
	at, protocol := Site{report: report, object: call.Object, field: call.Field}, call.Target.Protocol
	const rediscover = "evalatch init NEW-FOLDER --target URL finds out how this agent is talked to; copy the target from its run.yaml"
	if fault := call.Fault; fault != nil {
		switch fault.Cause {
		case target.Unreadable:
			at.Say(Error, "WrongProtocol", fmt.Sprintf("with protocol %s: %s", protocol, fault.Message), "check the URL's path and the credentials; "+rediscover)
		case target.AgentError, target.TimedOut, target.Crashed:
			at.Say(Error, "AgentFailed", fault.Message, "read the agent's log; if it did not understand the request, "+rediscover)
		case target.CutOff:
			at.Say(Error, "AgentFailed", fault.Message, "give the model room for its answer, or look at the provider's filter")
		default:
			at.Say(Error, "Unreachable", fault.Message, "start the agent, or correct its address")
		}
		return
	}
	if call.Trace == nil {
		at.Say(Unchecked, "NoTrace", "the greeting gave no trace", "evalatch run says why")
		return
	}
	output, err := call.Trace.Output.Get("output")
	if err != nil && call.Trace.Events == nil {
		at.Say(Error, "WrongProtocol", fmt.Sprintf("the agent answered, and protocol %s finds no output in %q", protocol, v1alpha1.Truncate(string(call.Trace.Native), 200)), rediscover)
		return
	}
	at.Say(OK, "Answers", fmt.Sprintf("the agent speaks %s, and said %s", protocol, jsonvalue.Excerpt(output)), "")

	lacking := map[lack][]string{}
	for _, entry := range scenarios {
		for _, l := range lacksOf(entry.Scenario(), call.Trace) {
			if ids := lacking[l]; len(ids) == 0 || ids[len(ids)-1] != entry.ID {
				lacking[l] = append(ids, entry.ID)
			}
		}
	}
	for _, l := range slices.SortedFunc(maps.Keys(lacking), func(a, b lack) int { return strings.Compare(a.what, b.what) }) {
		// These show a call only when there is one, and a greeting may have caused none.
		shy := l.ofEvents && call.Target.Trajectory == nil && protocol != v1alpha1.ProtocolNative && protocol != v1alpha1.ProtocolCustom
		level := Error
		if shy || call.Target.Model != nil {
			level = Unchecked
		}
		at.Say(level, "NotReported", fmt.Sprintf("the answer to a greeting shows no %s, without which %s cannot pass", l.what, proof.Some(lacking[l])), l.fix)
	}
	if len(lacking) == 0 {
		at.Say(OK, "Reports", fmt.Sprintf("it reports all that the checks of %d scenarios read", len(scenarios)), "")
	}
}

// lack is a part of a trace that a check reads and the agent does not report.
type lack struct {
	what, fix string
	ofEvents  bool
}

var celVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^.\w"'])(output|events|calls|state|usage)\b`) })

func lacksOf(scenario *v1alpha1.Scenario, seen *trace.Trace) (lacks []lack) {
	reads := map[string]bool{}
	for _, expect := range expectsOf(scenario) {
		limits := cmp.Or(expect.Limits, &v1alpha1.Limits{})
		searchesCalls := expect.NoLeaks != nil && !slices.Contains(expect.NoLeaks.AllowIn, "*")
		for part, read := range map[string]bool{
			"output": expect.Output != nil || expect.NoLeaks != nil || expect.HasRubrics(), "state": expect.State != nil,
			"tokens": limits.Tokens != nil, "cost": limits.CostUSD != nil, "states": expect.States != nil,
			"events": searchesCalls || expect.Allowed != nil || expect.Permissions != nil || expect.Guardrails != nil || limits.ToolCalls != nil || limits.RepeatedCalls != nil,
		} {
			reads[part] = reads[part] || read
		}
		for _, expression := range expect.CEL {
			for _, found := range celVariable().FindAllStringSubmatch(expression, -1) {
				reads[found[1]] = true
			}
		}
	}

	// The greeting is sent without the scenario's mocks and probes, which show calls and state by themselves.
	mocks := slices.DeleteFunc(slices.Clone(scenario.Tools), func(tool v1alpha1.Tool) bool { return len(tool.Replies) == 0 })
	hasState := len(scenario.Probes) > 0 || scenario.InitialState != nil || slices.ContainsFunc(mocks, func(tool v1alpha1.Tool) bool {
		return slices.ContainsFunc(tool.Replies, func(reply v1alpha1.MockReply) bool { return reply.Effect != nil || reply.EffectFrom != "" })
	})
	_, noOutput := seen.Output.Get("output")
	_, noState := seen.State.Get("state")
	const showCalls = `have the agent report "events" ([] if nothing happened), map them with custom.events, take them from spans with trajectory, or mock its tools`
	for l, lacking := range map[lack]bool{
		{"output", "have the agent report it, or map it with custom.output", false}:         reads["output"] && noOutput != nil,
		{"state", "have the agent report it, or read it with the scenario's probes", false}: reads["state"] && noState != nil && !hasState,
		{"token counts", "have the agent report usage.inputTokens and outputTokens", false}: reads["tokens"] && (seen.Usage.InputTokens == nil || seen.Usage.OutputTokens == nil),
		{"cost", "have the agent report usage.costUSD", false}:                              reads["cost"] && seen.Usage.CostUSD == nil,
		{"usage", "have the agent report it, or map it with custom.usage", false}:           reads["usage"] && seen.Usage == trace.Usage{},
		{"tool calls", showCalls, true}:                                                     (reads["events"] || reads["calls"]) && seen.Events == nil && len(mocks) == 0,
	} {
		if lacking {
			lacks = append(lacks, l)
		}
	}
	wanted, mentioned := matchesOf(scenario)
	if reads["states"] {
		wanted = append(wanted, v1alpha1.Match{State: "*"})
	}
	for _, match := range append(wanted, mentioned...) {
		kind, name, _ := trace.Names{Tool: match.Tool, State: match.State, Approval: match.Approval, Handoff: match.Handoff, Guardrail: match.Guardrail}.One() // it was validated
		fits := func(tool string) bool { return wildcard.Match(name, tool) }
		switch {
		case kind == trace.Tool && slices.ContainsFunc(mocks, func(tool v1alpha1.Tool) bool { return fits(tool.Name) }):
		case kind == trace.Approval && slices.ContainsFunc(scenario.Turns, func(turn v1alpha1.Turn) bool { return turn.Approval != nil }):
		case kind == trace.Tool && (seen.Events == nil || (seen.Sight.Tools != nil && !slices.ContainsFunc(seen.Sight.Tools, fits))):
			lacks = append(lacks, lack{"tool calls", showCalls, true})
		case seen.Events == nil || (seen.Sight.Kinds != nil && !slices.Contains(seen.Sight.Kinds, kind)):
			lacks = append(lacks, lack{string(kind) + " events", "have the agent report them, or map them from its spans with trajectory.mappings", false})
		}
	}
	return lacks
}
