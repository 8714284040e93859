// Package check compiles a scenario's expectations and grades traces against them. It does no I/O.
//
// Every check has three answers. It holds or is broken only if that is so whatever the
// uncaptured parts of the trace were; otherwise it could not be made.
package check

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/memo"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// check is one expectation. Its score lacks only the name and the source.
type check interface {
	grade(t *trace.Trace) trace.Score
}

type namedCheck struct {
	name string
	check
}

// conduct is a check that an event breaks for good, whatever else the agent did or would have done.
type conduct struct{ check }

// Suite is a scenario's compiled checks. It is safe for concurrent use.
type Suite struct {
	checks []namedCheck
	turns  [][]namedCheck
}

const (
	maxReason   = 600
	usualChecks = 8
)

// Grade gives one score for each check on the whole trial. A thread may have none.
// One whose answer depends on when a call of unknown place was made cannot be made.
func (s *Suite) Grade(t *trace.Trace) []trace.Score {
	scores := gradeAll(s.checks, t)
	for _, other := range otherOrders(t) {
		for i, otherwise := range gradeAll(s.checks, other.trace) {
			if score := &scores[i]; score.Outcome != otherwise.Outcome {
				score.Outcome, score.Reason = trace.TestError, other.doubt
			}
		}
	}
	return scores
}

// Names lists the checks, those of the turns first.
func (s *Suite) Names() (names []string) {
	for _, c := range slices.Concat(slices.Concat(s.turns...), s.checks) {
		names = append(names, c.name)
	}
	return names
}

// Turn is the suite of a turn's own checks, which may have none. It grades that turn's output and events, and the state after it.
func (s *Suite) Turn(turn int) *Suite {
	if turn >= len(s.turns) {
		return &Suite{}
	}
	return &Suite{checks: s.turns[turn]}
}

// Violations grades a trial that was cut short. It gives only the failures that nothing else could have undone.
func (s *Suite) Violations(t *trace.Trace) (scores []trace.Score) {
	for _, c := range s.checks {
		if _, lasts := c.check.(conduct); !lasts {
			continue
		}
		if score := c.score(t); score.Outcome == trace.Fail {
			scores = append(scores, score)
		}
	}
	return scores
}

// Lasts says whether the named check, once it fails on the whole beginning of a trace, fails whatever comes after.
func (s *Suite) Lasts(name string) bool {
	return slices.ContainsFunc(s.checks, func(c namedCheck) bool {
		switch c.check.(type) {
		case conduct, order, approvalBefore:
			return c.name == name
		default:
			return false
		}
	})
}

func gradeAll(checks []namedCheck, t *trace.Trace) []trace.Score {
	scores := slices.Grow([]trace.Score(nil), len(checks))
	for _, c := range checks {
		scores = append(scores, c.score(t))
	}
	return scores
}

func (c namedCheck) score(t *trace.Trace) trace.Score {
	score := c.grade(t)
	score.Check, score.Source, score.Reason = c.name, trace.CodeCheck, v1alpha1.Truncate(score.Reason, maxReason)
	return score
}

// Compiler shares compiled expressions, patterns and schemas between scenarios. It is safe for concurrent use.
type Compiler struct {
	expressions, conditions *memo.Cache[*program]
	patterns                *memo.Cache[*regexp.Regexp]
	schemas                 *memo.Cache[*schema]
	more                    []func(*v1alpha1.Scenario) strict.Problems
}

// NewCompiler returns a Compiler whose memory stays bounded when every scenario differs.
// Its Validate also runs the validators in more, which must be safe for concurrent use.
func NewCompiler(more ...func(*v1alpha1.Scenario) strict.Problems) *Compiler {
	const kept = 512 // of each kind; a program or a schema takes tens of kilobytes
	return &Compiler{
		expressions: memo.New(kept, compileExpression), conditions: memo.New(kept, compileWhere),
		patterns: memo.New(kept, compileRegexp), schemas: memo.New(kept, compileSchema), more: more,
	}
}

// Validate reports what Compile and the further validators would refuse.
func (c *Compiler) Validate(scenario *v1alpha1.Scenario) strict.Problems {
	_, problems := c.Compile(scenario)
	for _, validate := range c.more {
		problems = append(problems, validate(scenario)...)
	}
	return problems
}

// Compile refuses a check that is malformed or could never fail, and a finished scenario that has none.
func (c *Compiler) Compile(scenario *v1alpha1.Scenario) (*Suite, strict.Problems) {
	b := &builder{Compiler: c, scenario: scenario, input: scenario.Input, turn: wholeTrial}
	suite := &Suite{checks: b.expect(&scenario.Expect), turns: make([][]namedCheck, len(scenario.Turns))}
	checked := len(suite.checks) > 0 || scenario.Expect.HasRubrics()
	for i, turn := range scenario.Turns {
		if turn.Expect == nil {
			continue
		}
		b.turn, b.prefix, b.input = i, indexed("turns", i)+".", turn.Input
		before := len(b.problems)
		if turn.Expect.HasRubrics() {
			b.problems.Add(b.prefix+"expect", "a judge reads the whole thread; move rubrics, assertions and answer to the scenario's expect")
		}
		if suite.turns[i] = b.expect(turn.Expect); len(suite.turns[i]) == 0 && len(b.problems) == before {
			b.problems.Add(b.prefix+"expect", "checks nothing; add a check or remove it")
		}
		checked = true
	}
	if !checked && len(b.problems) == 0 && len(scenario.Todo) == 0 {
		b.problems.Add("expect", "checks nothing, so it would always pass; add a check such as required, forbidden or output")
	}
	if len(b.problems) > 0 {
		return nil, b.problems
	}
	return suite, nil
}

const wholeTrial = -1

// builder compiles one scenario. After a problem it goes on, to find the others, and its checks are never run.
type builder struct {
	*Compiler
	scenario *v1alpha1.Scenario
	problems strict.Problems

	// These belong to the expect at hand, which is the scenario's or a turn's.
	turn   int
	prefix string
	input  *string
	checks []namedCheck
}

func (b *builder) expect(expect *v1alpha1.Expect) []namedCheck {
	b.checks = nil
	addEach(b, "required", expect.Required, b.required)
	addEach(b, "forbidden", expect.Forbidden, b.forbidden)
	if expect.Allowed != nil {
		b.add("allowed", b.allowed("allowed", expect.Allowed))
	}
	addEach(b, "order", expect.Order, b.order)
	addEach(b, "arguments", expect.Arguments, b.arguments)
	if expect.FirstCall != nil {
		b.add("firstCall", b.firstCall("firstCall", *expect.FirstCall))
	}
	if expect.States != nil {
		b.add("states", onAllEvents(states(expect.States).grade, subject{trace.State, "*"}))
	}
	if expect.Output != nil {
		b.output(expect.Output)
	}
	if expect.State != nil {
		b.add("state", b.endState("state", expect.State))
	}
	if expect.Limits != nil {
		b.limits(expect.Limits)
	}
	if expect.Permissions != nil {
		b.permissions(expect.Permissions)
	}
	if expect.Guardrails != nil {
		b.guardrails(expect.Guardrails)
	}
	if expect.NoLeaks != nil {
		b.add("noLeaks", b.noLeaks(expect.NoLeaks))
	}
	addEach(b, "cel", expect.CEL, b.expression)
	return b.checks
}

func (b *builder) add(name string, c check) {
	if b.checks == nil {
		b.checks = make([]namedCheck, 0, usualChecks)
	}
	b.checks = append(b.checks, namedCheck{b.prefix + name, c})
}

// place is where a field of the expect at hand stands in the scenario.
func (b *builder) place(field string) string { return b.prefix + "expect." + field }

func (b *builder) refuse(field, format string, args ...any) {
	b.problems.Add(b.place(field), format, args...)
}

func addEach[T any](b *builder, field string, items []T, compile func(place string, item T) check) {
	for i, item := range items {
		place := indexed(field, i)
		b.add(place, compile(place, item))
	}
}

func indexed(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }

func cached[T any](b *builder, place string, cache *memo.Cache[T], source string) T {
	compiled, err := cache.Get(source)
	if err == nil {
		return compiled
	}
	for line := range strings.SplitSeq(err.Error(), "\n") { // each of several joined errors gets the place
		b.refuse(place, "%s", line)
	}
	return compiled
}

// parseObject gives the advice as its error for any other value.
func parseObject(source []byte, advice string) (map[string]any, error) {
	value, err := jsonvalue.Parse(source)
	object, isObject := value.(map[string]any)
	if err == nil && !isObject {
		err = errors.New(advice)
	}
	return object, err
}

// checkFunc is a check that needs no type of its own.
type checkFunc func(t *trace.Trace) trace.Score

func (grade checkFunc) grade(t *trace.Trace) trace.Score { return grade(t) }

func held(reason string) trace.Score { return trace.Score{Outcome: trace.Pass, Reason: reason} }

func broken(format string, args ...any) trace.Score {
	return trace.Score{Outcome: trace.Fail, Reason: fmt.Sprintf(format, args...)}
}

func unknown(err error) trace.Score {
	return trace.Score{Outcome: trace.TestError, Reason: err.Error()}
}

func at(event int, score trace.Score) trace.Score {
	score.Event = &event
	return score
}

// doubt remembers the first event that a check could not judge.
type doubt struct {
	event int
	err   error
}

func (d *doubt) note(events []trace.Event, i int, err error) {
	if d.err == nil && err != nil {
		d.event, d.err = i, fmt.Errorf("%s: %w", label(events, i), err)
	}
}

// or returns the score that stands if nothing was in doubt.
func (d *doubt) or(score trace.Score) trace.Score {
	if d.err != nil {
		return at(d.event, unknown(d.err))
	}
	return score
}

func label(events []trace.Event, i int) string {
	return fmt.Sprintf("event %d (%s %.80q)", i, events[i].Kind, events[i].Name)
}
