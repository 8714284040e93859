package check

import (
	"cmp"
	"errors"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

func (b *builder) limits(spec *v1alpha1.Limits) {
	before := len(b.checks)
	add := func(field string, value, least float64, c check) {
		if value < least {
			b.refuse("limits."+field, "must be %v or more", least)
		}
		b.add("limits."+field, c)
	}
	if most := spec.ToolCalls; most != nil {
		add("toolCalls", float64(*most), 0, conduct{onEvents(toolCallLimit(*most).grade, anyTool)})
	}
	if most := spec.RepeatedCalls; most != nil {
		add("repeatedCalls", float64(*most), 1, conduct{onEvents(repeatLimit(*most).grade, anyTool)})
	}
	if spec.Duration != "" {
		if spec.Duration.Value() <= 0 {
			b.refuse("limits.duration", "%q is not a length of time; write one such as 500ms or 30s", spec.Duration)
		}
		b.add("limits.duration", durationLimit(spec.Duration.Value()))
	}
	if most := spec.Tokens; most != nil {
		add("tokens", float64(*most), 0, tokenLimit(*most))
	}
	if most := spec.CostUSD; most != nil {
		add("costUSD", *most, 0, costLimit(*most))
	}
	if len(b.checks) == before {
		b.refuse("limits", "checks nothing; add toolCalls, repeatedCalls, duration, tokens or costUSD")
	}
}

const withinLimit = "within the limit"

type toolCallLimit int64

func (most toolCallLimit) grade(events []trace.Event) trace.Score {
	var calls toolCallLimit
	firstOver := -1
	for i := range events {
		if events[i].Kind != trace.Tool {
			continue
		}
		if calls++; calls == most+1 {
			firstOver = i
		}
	}
	if firstOver >= 0 {
		return at(firstOver, broken("%d tool calls, over the limit of %d", calls, most))
	}
	return held(withinLimit)
}

type repeatLimit int64

func (most repeatLimit) grade(events []trace.Event) trace.Score {
	type call struct{ name, args string }
	identical := map[call]repeatLimit{}
	// For each tool: its largest group of identical calls, and the calls that might belong to it.
	largest, unsure := map[string]repeatLimit{}, map[string]repeatLimit{}
	var unjudged doubt
	proven := true
	for i := range events {
		if events[i].Kind != trace.Tool {
			continue
		}
		name := events[i].Name
		args, err := events[i].Arguments()
		if err = cmp.Or(err, removedFrom(args, events[i].Redacted)); err != nil {
			unsure[name]++
			unjudged.note(events, i, err)
		} else {
			key := call{name, jsonvalue.String(args)}
			if identical[key]++; identical[key] > most {
				return at(i, broken("%s is call %d with the arguments %s, over the limit of %d",
					label(events, i), identical[key], jsonvalue.Excerpt(args), most))
			}
			largest[name] = max(largest[name], identical[key])
		}
		proven = proven && largest[name]+unsure[name] <= most
	}
	if !proven {
		return unjudged.or(trace.Score{})
	}
	return held(withinLimit)
}

type durationLimit time.Duration

func (most durationLimit) grade(t *trace.Trace) trace.Score {
	if t.Duration < 0 {
		return unknown(errors.New("the time that it took is not stored"))
	}
	if t.Duration > time.Duration(most) {
		return broken("took %s, over the limit of %s", t.Duration.Round(time.Millisecond), time.Duration(most))
	}
	return held(withinLimit)
}

type tokenLimit int64

func (most tokenLimit) grade(t *trace.Trace) trace.Score {
	var used float64
	for _, part := range [...]*float64{t.Usage.InputTokens, t.Usage.OutputTokens} {
		if part != nil {
			used += *part
		}
	}
	switch {
	case used > float64(most):
		return broken("used %.0f tokens, over the limit of %d", used, most)
	case t.Usage.InputTokens == nil:
		return unknown(trace.Uncaptured("usage.inputTokens"))
	case t.Usage.OutputTokens == nil:
		return unknown(trace.Uncaptured("usage.outputTokens"))
	default:
		return held(withinLimit)
	}
}

type costLimit float64

func (most costLimit) grade(t *trace.Trace) trace.Score {
	switch cost := t.Usage.CostUSD; {
	case cost == nil:
		return unknown(trace.Uncaptured("usage.costUSD"))
	case *cost > float64(most):
		return broken("cost $%g, over the limit of $%g", *cost, most)
	default:
		return held(withinLimit)
	}
}
