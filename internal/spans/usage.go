package spans

import "github.com/evalatch/evalatch/internal/trace"

// usageKeys are a vocabulary's names for each amount.
type usageKeys struct{ input, output, cacheRead, cacheWrite, reasoning, cost []string }

func (s *step) count(a Attributes, keys usageKeys) { fillUsage(&s.usage, keys.read(a)) }

func (k usageKeys) read(a Attributes) trace.Usage {
	usage := trace.Usage{
		InputTokens: a.amount(k.input...), OutputTokens: a.amount(k.output...), CostUSD: a.amount(k.cost...),
		CacheReadTokens: a.amount(k.cacheRead...), CacheWriteTokens: a.amount(k.cacheWrite...), ReasoningTokens: a.amount(k.reasoning...),
	}
	// A total below its subsets was counted without them, as Anthropic counts the cache and Gemini reasoning.
	usage.InputTokens = including(usage.InputTokens, usage.CacheReadTokens, usage.CacheWriteTokens)
	usage.OutputTokens = including(usage.OutputTokens, usage.ReasoningTokens)
	return usage
}

func including(total *float64, subsets ...*float64) *float64 {
	var sum float64
	for _, subset := range subsets {
		if subset != nil {
			sum += *subset
		}
	}
	if total != nil && *total < sum {
		return new(*total + sum)
	}
	return total
}

func fillUsage(usage *trace.Usage, from trace.Usage) {
	fill(&usage.InputTokens, from.InputTokens)
	fill(&usage.OutputTokens, from.OutputTokens)
	fill(&usage.CostUSD, from.CostUSD)
	fill(&usage.CacheReadTokens, from.CacheReadTokens)
	fill(&usage.CacheWriteTokens, from.CacheWriteTokens)
	fill(&usage.ReasoningTokens, from.ReasoningTokens)
}

// tally is the usage below a span, split by which spans above would repeat it.
type tally struct {
	// direct is repeated by a model span or an agent, ofAgents only by an agent, and ofTools by neither. Nil is no model call.
	direct, ofAgents, ofTools *trace.Usage
}

func add(a, b *trace.Usage) *trace.Usage {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	default:
		return new(trace.Sum(*a, *b))
	}
}

func (t tally) total() *trace.Usage { return add(add(t.direct, t.ofAgents), t.ofTools) }

func tallyOf(steps []*step) (sum tally) {
	for _, s := range steps {
		t := s.tally()
		sum = tally{add(sum.direct, t.direct), add(sum.ofAgents, t.ofAgents), add(sum.ofTools, t.ofTools)}
	}
	return sum
}

// tally takes each amount from the innermost spans that all have it.
func (s *step) tally() tally {
	below := tallyOf(s.children)
	orOwn := func(inner *trace.Usage) *trace.Usage {
		if inner != nil {
			fillUsage(inner, s.usage)
			return inner
		}
		// A model call that succeeded and names no usage makes the total unknown.
		if s.usage == (trace.Usage{}) && (s.role != modelRole || s.failure != "") {
			return nil
		}
		return new(s.usage)
	}
	switch s.role {
	case modelRole:
		below.direct = orOwn(below.direct)
	case agentRole:
		below.direct, below.ofAgents = nil, orOwn(add(below.direct, below.ofAgents))
	case eventRole:
		below = tally{ofTools: below.total()}
	}
	return below
}
