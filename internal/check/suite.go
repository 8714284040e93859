// Package check compiles a scenario's expectations and grades traces against them. It does no I/O.
//
// Every check has three answers. It holds or is broken only if that is so whatever the
// uncaptured parts of the trace were; otherwise it could not be made.
package check

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/utils/lru"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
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

// Suite is a scenario's compiled checks. It is safe for concurrent use.
type Suite struct{ checks []namedCheck }

const maxReason = 600

// Grade gives one score for each check.
func (s *Suite) Grade(t *trace.Trace) []trace.Score {
	scores := make([]trace.Score, len(s.checks))
	for i, c := range s.checks {
		score := c.grade(t)
		score.Check, score.Source, score.Reason = c.name, trace.CodeCheck, v1alpha1.Truncate(score.Reason, maxReason)
		scores[i] = score
	}
	return scores
}

// Compiler shares compiled expressions, patterns and schemas between scenarios. It is safe for concurrent use.
type Compiler struct{ compiled *lru.Cache }

// NewCompiler returns a Compiler whose memory stays bounded when every scenario differs.
func NewCompiler() *Compiler { return &Compiler{compiled: lru.New(1024)} }

// Validate reports what Compile would refuse.
func (c *Compiler) Validate(scenario *v1alpha1.Scenario) strict.Problems {
	_, problems := c.Compile(scenario)
	return problems
}

// Compile refuses a check that is malformed or could never fail, and a scenario that has none.
func (c *Compiler) Compile(scenario *v1alpha1.Scenario) (*Suite, strict.Problems) {
	b := &builder{Compiler: c}
	expect := &scenario.Expect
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
		b.add("states", onEvents(states(expect.States).grade))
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
	addEach(b, "cel", expect.CEL, func(place, source string) check { return b.expression(place, source, scenario) })

	if len(b.checks) == 0 && len(b.problems) == 0 {
		b.problems.Add("expect", "checks nothing, so it would always pass; add a check such as required, forbidden or output")
	}
	if len(b.problems) > 0 {
		return nil, b.problems
	}
	return &Suite{checks: b.checks}, nil
}

// builder compiles one scenario. After a problem it goes on, to find the others, and its checks are never run.
type builder struct {
	*Compiler
	checks   []namedCheck
	problems strict.Problems
}

func (b *builder) add(name string, c check) { b.checks = append(b.checks, namedCheck{name, c}) }

func (b *builder) refuse(place, format string, args ...any) {
	b.problems.Add("expect."+place, format, args...)
}

func addEach[T any](b *builder, field string, items []T, compile func(place string, item T) check) {
	for i, item := range items {
		place := indexed(field, i)
		b.add(place, compile(place, item))
	}
}

func indexed(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }

type cacheKey struct{ language, source string }

func cached[T any](b *builder, place string, key cacheKey, compile func(source string) (T, error)) T {
	if known, ok := b.compiled.Get(key); ok {
		return known.(T)
	}
	compiled, err := compile(key.source)
	if err == nil {
		b.compiled.Add(key, compiled)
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

// onEvents is a check that cannot be made without a captured trajectory.
type onEvents func(events []trace.Event) trace.Score

func (grade onEvents) grade(t *trace.Trace) trace.Score {
	if t.Events == nil {
		return unknown(trace.Uncaptured("events"))
	}
	return grade(t.Events)
}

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
