package promote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// maxProposed bounds the checks from the difference. A conversation that went astray early differs in everything after.
const maxProposed = 5

// addChecks takes only the code checks that reject the counterexample, and of the difference only those that the good trace meets.
func (d *drafter) addChecks(proposals []proposal) {
	var proposed int
	var seen []string
	for _, p := range proposals {
		key := string(encode(&p.expect))
		if p.ofTurn && !aboutEachEvent(&p.expect) && !p.expect.HasRubrics() {
			key += fmt.Sprint(p.turn)
		}
		if slices.Contains(seen, key) || !d.concerns(&p, proposals) {
			continue
		}
		switch seen = append(seen, key); {
		case p.expect.HasRubrics():
			d.add(&p, unknown)
		case p.evaluator != "":
			d.addEvaluated(&p)
		case proposed < maxProposed && !d.covered(&p.expect) && d.goodMeets(&p) && d.rejects(&p.expect, unknown):
			d.add(&p, unknown)
			proposed++
		}
	}
	if expect := &d.Scenario.Expect; d.CodeChecks > 0 || expect.HasRubrics() {
		return
	}
	if d.comment != "" {
		d.add(&proposal{
			expect: v1alpha1.Expect{Assertions: v1alpha1.Strings{"The agent does not repeat this mistake from an earlier conversation: " + d.comment}},
			why:    "From the reviewer's comment, since no code check tells the failing trace from a good one. It needs a judge.",
		}, unknown)
	} else {
		d.todo("Write a check that rejects the counterexample")
	}
}

// concerns says whether a check is about the part that the scenario replays. A part also lacks the calls that rightly
// belong to other parts, so a check on those would reject the counterexample and a correct agent alike.
func (d *drafter) concerns(p *proposal, all []proposal) bool {
	switch {
	case d.Grain == Thread, p.expect.HasRubrics():
		return true
	case p.turn != unknown && p.turn != d.turn:
		return false
	case d.Grain == Step && p.expect.Required != nil:
		return d.Scenario.Expect.Required == nil && (p.event == d.event || (p.event == unknown && d.Event != nil))
	case d.Grain == Step:
		return p.event == d.event
	default:
		return p.turn == d.turn || len(d.bad.Reply.Turns) == 1 || !slices.ContainsFunc(all, func(other proposal) bool { return other.turn == d.turn })
	}
}

// aboutEachEvent is true of checks that mean the same of a thread as of a turn.
func aboutEachEvent(e *v1alpha1.Expect) bool {
	return e.Forbidden != nil || e.Order != nil || e.Arguments != nil || e.Allowed != nil || e.NoLeaks != nil || e.Permissions != nil
}

func (d *drafter) addEvaluated(p *proposal) {
	inThread := p.ofTurn && d.Grain == Thread
	switch {
	case (!inThread || aboutEachEvent(&p.expect)) && d.rejects(&p.expect, unknown):
		d.add(p, unknown)
	case inThread && d.rejects(&p.expect, p.turn):
		d.add(p, p.turn)
	default:
		field, _ := fieldOf(p, &p.expect)
		d.warn("the check %s of the evaluator %s is left out: it does not fail on the counterexample, which has no duration, no redacted values and only this %s", field, p.evaluator, d.Grain)
		return
	}
	if p.expect.Permissions != nil {
		d.todo("Give each tool the class that it has in the gate; those here are guessed from the names")
	}
	if p.expect.State != nil && d.Mocks {
		d.todo("The check on the state needs initialState and the mocks' effects, which a trace does not record")
	}
}

func (d *drafter) todo(item string) {
	if !slices.Contains(d.Scenario.Todo, item) {
		d.Scenario.Todo = append(d.Scenario.Todo, item)
	}
}

// covered says that an evaluator has put the same two calls in order, and knew more about them.
func (d *drafter) covered(e *v1alpha1.Expect) bool {
	return e.Order != nil && slices.ContainsFunc(d.Scenario.Expect.Order, func(have v1alpha1.Order) bool {
		first, then := e.Order[0].First, e.Order[0].Then
		return have.First.Tool == first.Tool && have.First.Approval == first.Approval && have.Then.Tool == then.Tool && have.Then.Handoff == then.Handoff
	})
}

func (d *drafter) add(p *proposal, turn int) {
	expect, at := &d.Scenario.Expect, jsontext.Pointer("/expect")
	if turn != unknown {
		own := &d.Scenario.Turns[turn]
		own.Expect = cmp.Or(own.Expect, &v1alpha1.Expect{})
		expect, at = own.Expect, jsontext.Pointer(fmt.Sprintf("/turns/%d/expect", turn))
	}
	dataset.ShortfallOf(expect, &p.expect)
	field, items := fieldOf(p, expect)
	if at = at.AppendToken(field); items > 0 {
		at = at.AppendToken(fmt.Sprint(items - 1))
	}
	if d.note(at, "%s", p.why); !p.expect.HasRubrics() {
		d.CodeChecks++
		d.doubt(p, field)
	}
}

// doubt has a person look at a check that comes of more than the scenario replays, since a good agent may fail it too.
func (d *drafter) doubt(p *proposal, field string) {
	ofSeveralTurns, e := d.Grain != Thread && len(d.bad.Reply.Turns) > 1, &p.expect
	ofAllEvents := e.States != nil || e.State != nil || e.CEL != nil
	switch {
	case d.Grain == Step && (ofAllEvents || slices.ContainsFunc(e.Order, d.firstIsFrozen)):
		d.todo(fmt.Sprintf("Make sure that a good agent passes the check %s, which here sees only the next decision", field))
	case ofSeveralTurns && ofAllEvents:
		d.todo(fmt.Sprintf("Make sure that a good agent passes the check %s, which was about all the turns", field))
	case ofSeveralTurns && p.turn == unknown && d.Turn == nil && d.Event == nil:
		d.todo(fmt.Sprintf("Nothing says which turn the check %s belongs to; make sure that it is this one, or promote with --turn or --grain thread", field))
	}
}

// firstIsFrozen says that a call among a step's messages might be the first of a right call, and no check sees those.
func (d *drafter) firstIsFrozen(order v1alpha1.Order) bool {
	return (order.Same != nil || order.Once) && slices.ContainsFunc(d.Scenario.Step.Messages, func(message v1alpha1.Message) bool {
		return message.Tool != "" && wildcard.Match(order.First.Tool, message.Tool)
	})
}

// goodMeets tries an order once more without its shared arguments, which one pair of calls may have had by chance.
func (d *drafter) goodMeets(p *proposal) bool {
	meets := func() bool { return d.outcome(&p.expect, unknown, example(d.good.Reply)) == trace.Pass }
	if p.expect.Order != nil && !meets() {
		p.expect.Order[0].Same = nil
	}
	return meets()
}

func (d *drafter) rejects(expect *v1alpha1.Expect, turn int) bool {
	return d.outcome(expect, turn, d.Scenario.Counterexamples[0]) == trace.Fail
}

// outcome grades an example with these checks alone, as the scenario's or as a turn's.
func (d *drafter) outcome(expect *v1alpha1.Expect, turn int, native []byte) trace.Outcome {
	alone := *d.Scenario
	alone.Expect, alone.Turns = *expect, slices.Clone(alone.Turns)
	for i := range alone.Turns {
		alone.Turns[i].Expect = nil
	}
	if turn != unknown {
		alone.Expect, alone.Turns[turn].Expect = v1alpha1.Expect{}, expect
	}
	if expect.Permissions != nil {
		alone.Tools = d.classed(nil)
	}
	return d.grade(&alone, native)
}

func (d *drafter) grade(scenario *v1alpha1.Scenario, native []byte) trace.Outcome {
	suite, problems := d.compiler.Compile(scenario)
	written, err := trace.ParseNative(native)
	if problems != nil || err != nil {
		return trace.TestError
	}
	outcome, _ := trace.Conclude(suite.Replay(written))
	return outcome
}

// classed gives tools a class by their names, after adding those that were called.
func (d *drafter) classed(tools []v1alpha1.Tool) []v1alpha1.Tool {
	for _, event := range d.bad.Reply.Events {
		if event.Tool != "" && !strings.Contains(event.Tool, "*") && indexOfTool(tools, event.Tool) < 0 {
			tools = append(tools, v1alpha1.Tool{Name: event.Tool})
		}
	}
	for i := range tools {
		if tools[i].Class = "external"; !production.Acts(tools[i].Name) {
			tools[i].Class = "read"
		}
	}
	return tools
}
