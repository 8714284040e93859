// Package promote turns a reviewed trace into a draft scenario. It does no I/O.
package promote

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// Grain is how much of a conversation a scenario replays.
type Grain string

// The grains.
const (
	// Step is one decision after a frozen prompt.
	Step Grain = "step"
	// Turn is one message and all that the agent does about it.
	Turn Grain = "turn"
	// Thread is every message of the conversation.
	Thread Grain = "thread"
)

// Grains lists them, finest first.
var Grains = []Grain{Step, Turn, Thread}

// Request says what to promote, and how.
type Request struct {
	Trace *production.Trace
	// Labels are the trace's.
	Labels []label.Label
	// Traces are those of its thread, in order and with it among them. Only that grain needs them.
	Traces []*production.Trace
	Good   *Good

	ID    string
	Grain Grain
	Risk  v1alpha1.Risk
	// Turn and Event count from 0. Without them it is the first place that a check points to.
	Turn, Event *int
	Mocks       bool
}

// Draft is a scenario for a person to read and commit.
type Draft struct {
	Scenario *v1alpha1.Scenario
	// Comments say where its parts came from.
	Comments map[jsontext.Pointer][]string
	Warnings []string
	// CodeChecks counts those that it was given. Each rejects the counterexample.
	CodeChecks int
	// Mocked says that a tool has replies.
	Mocked bool
}

type drafter struct {
	*Request
	Draft
	compiler *check.Compiler
	bad      conversation
	good     *exemplar
	// goodCalls still have their placeholders.
	goodCalls []call
	comment   string
	// turn and event are what the scenario is about. An event that is unknown stands for the turn's answer.
	turn, event int
}

// Reviewed is the label that a promotion rests on. It is an error if there is none that finds fault.
func Reviewed(id string, labels []label.Label) (*label.Label, error) {
	command := fmt.Sprintf("evalatch label add %s --verdict wrong --cause CAUSE --comment WHY", id)
	switch standing := label.Standing(labels); {
	case standing == nil:
		return nil, fmt.Errorf("nobody has said that trace %s is wrong; read it with `evalatch trace get %[1]s`, and label it with `%s`", id, command)
	case !standing.Faults():
		return nil, fmt.Errorf("trace %s is labelled correct, so it is no counterexample; give it to another promotion as --good, or amend the label with `%s`", id, command)
	default:
		return standing, nil
	}
}

// Promote makes the draft. Whoever writes it out must see that it loads, since a trace may be larger than a scenario can be.
func Promote(request *Request) (*Draft, error) {
	review, err := Reviewed(request.Trace.ID, request.Labels)
	if err != nil {
		return nil, err
	}
	d := &drafter{Request: request, compiler: check.NewCompiler(mock.Validate)}
	traces, whole := []*production.Trace{d.Trace}, d.Grain == Thread
	if whole && len(d.Traces) > 0 {
		traces = d.Traces
	}
	var places []place
	d.bad, places = join(traces, whole)
	d.good, d.comment = d.Good.beside(&d.bad, whole), strings.TrimSpace(redactionOf(&d.bad).Begin().Text(review.Comment))
	proposals := slices.Concat(failedChecks(&d.bad, places), differences(&d.bad, d.good))
	if err := d.focus(proposals); err != nil {
		return nil, err
	}
	if d.bad = rewritten(d.bad, standIn); d.good != nil {
		d.goodCalls = succeeded(callsOf(d.good.Reply.Events))
		d.good.conversation = rewritten(d.good.conversation, standIn)
	}

	d.describe(review)
	d.ask(traces)
	if d.addChecks(proposals); d.Mocks {
		d.addTools()
	}
	if d.Scenario.Expect.Permissions != nil {
		d.Scenario.Tools = d.classed(d.Scenario.Tools)
	}
	d.addReference()
	return &d.Draft, nil
}

func (d *drafter) focus(proposals []proposal) error {
	events, turns := d.bad.Reply.Events, len(d.bad.Reply.Turns)
	d.turn, d.event = turns-1, unknown
	switch {
	case d.Grain == Thread && (d.Turn != nil || d.Event != nil):
		return errors.New("a thread has all the turns; leave out --turn and --event, or choose another grain")
	case d.Grain == Thread && turns > v1alpha1.MaxTurns:
		return fmt.Errorf("the thread has %d turns, and a scenario holds %d; promote a turn or a step of it", turns, v1alpha1.MaxTurns)
	case d.Turn != nil && d.Event != nil:
		return errors.New("an event says which turn it is in; give --turn or --event")
	case d.Turn != nil && (*d.Turn < 0 || *d.Turn >= turns):
		return fmt.Errorf("--turn is %d, and the trace's turns are 0 to %d", *d.Turn, turns-1)
	case d.Event != nil && (*d.Event < 0 || *d.Event >= len(events)):
		return fmt.Errorf("--event is %d, and the trace has %d, counted from 0; `evalatch trace get` lists them", *d.Event, len(events))
	case d.Event != nil:
		d.turn, d.event = int(events[*d.Event].TurnIndex), *d.Event
		return nil
	case d.Turn != nil:
		d.turn = *d.Turn
	}
	pointing := slices.DeleteFunc(slices.Clone(proposals), func(p proposal) bool { return p.turn == unknown || (d.Turn != nil && p.turn != d.turn) })
	if len(pointing) > 0 {
		// As unsigned, an unknown event comes after the turn's others.
		first := slices.MinFunc(pointing, func(a, b proposal) int { return cmp.Or(a.turn-b.turn, cmp.Compare(uint(a.event), uint(b.event))) })
		d.turn, d.event = first.turn, first.event
	}
	return nil
}

func (d *drafter) describe(review *label.Label) {
	t := d.Trace
	d.Scenario = &v1alpha1.Scenario{
		ID: cmp.Or(d.ID, fmt.Sprintf("%s-%.12s", d.Grain, t.ID)), Risk: d.Risk, Provenance: "production", Cause: review.Cause,
		Source: &v1alpha1.TraceSource{Trace: t.ID, Thread: t.Thread, Service: t.Service, Version: t.Version},
	}
	if t.Origin == production.FromSimulation {
		d.Scenario.Provenance = "synthetic"
	}
	if d.event != unknown && d.Grain != Thread {
		d.Scenario.Source.Span = d.bad.Reply.Events[d.event].SpanID
	}
	if d.comment != "" {
		d.note("", "The reviewer: %s", v1alpha1.Truncate(d.comment, 500))
	}
	if d.good != nil {
		d.note("", "The good trace is %s, of %s request.", d.good.Name, map[bool]string{true: "the same", false: "another"}[d.good.sameRequest])
	}
	if t.Incomplete != "" {
		d.warn("the trace is not whole (%s), so a call that seems missing may have been made", t.Incomplete)
	}
}

// ask gives the scenario what the agent was asked, and what it did as the counterexample.
func (d *drafter) ask(traces []*production.Trace) {
	s, turns, reply := d.Scenario, d.bad.Reply.Turns, d.bad.Reply
	if slices.ContainsFunc(traces, func(t *production.Trace) bool { return t.Input == nil && len(t.Reply.Turns) == 0 }) {
		d.todo("Write what the user said, which the trace did not capture")
	}
	if s.Context = []byte(d.bad.Context); d.Grain != Thread {
		s.Input, reply = &turns[d.turn].Input, d.bad.turn(d.turn)
	}
	if d.Grain != Thread && len(turns) > 1 {
		d.note("/input", "Turn %d of the trace's 0 to %d.", d.turn, len(turns)-1)
	}
	switch d.Grain {
	case Thread:
		for i := range turns {
			s.Turns = append(s.Turns, v1alpha1.Turn{Input: &turns[i].Input})
		}
	case Step:
		d.freeze(&reply)
	case Turn:
		if d.turn > 0 || len(d.bad.Earlier) > 0 {
			d.todo("Make the input stand without what was said before this turn, or promote with --grain step or thread")
		}
	}
	s.Counterexamples = []json.RawMessage{example(reply)}
}

// freeze cuts the turn's reply down to the one decision.
func (d *drafter) freeze(reply *trace.Reply) {
	step, upTo, agent := &v1alpha1.Step{}, len(d.bad.Reply.Events), ""
	if reply.Events, reply.Usage = reply.Events[:0], (trace.Usage{}); d.event != unknown {
		decision := d.bad.Reply.Events[d.event]
		decision.TurnIndex = 0
		upTo, agent, reply.Events, reply.Output, reply.State = d.event, decision.AgentName, []trace.ReplyEvent{decision}, trace.Text(""), nil
	}
	for _, prompt := range d.bad.Prompts {
		if step.System == "" || (agent != "" && prompt.Agent == agent) {
			step.System = prompt.System
		}
	}
	step.Messages = d.bad.before(d.turn, upTo)
	if own := len(d.bad.before(d.turn, 0)); own < len(step.Messages) {
		d.note(jsontext.Pointer(fmt.Sprintf("/step/messages/%d", own)), "The calls from here on came after the input, which a step must end with.")
	}
	d.Scenario.Step = step
}

// addReference needs a good trace of just what the scenario asks.
func (d *drafter) addReference() {
	if d.good == nil || !d.good.sameRequest || d.Grain == Step || (d.Grain == Turn && !d.good.sameTurns) {
		return
	}
	reply := d.good.Reply
	if d.Grain == Turn {
		reply = d.good.turn(d.turn)
	} else if !d.good.sameTurns {
		reply.Turns = nil
	}
	if native := example(reply); d.CodeChecks == 0 || d.grade(d.Scenario, native) == trace.Pass {
		d.Scenario.Reference = native
	} else {
		d.warn("the good trace is not the reference, since it does not pass all the checks")
	}
}

func (d *Draft) note(at jsontext.Pointer, format string, args ...any) {
	if d.Comments == nil {
		d.Comments = map[jsontext.Pointer][]string{}
	}
	d.Comments[at] = append(d.Comments[at], fmt.Sprintf(format, args...))
}

func (d *Draft) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}
