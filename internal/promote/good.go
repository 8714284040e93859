package promote

import (
	"slices"
	"strings"
	"unicode"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/words"
)

// Good is work that a failing trace is compared with.
type Good struct {
	// Name is how comments speak of it.
	Name string
	// Traces are stored ones, in the order of their thread. In their place, File is a reply that someone wrote, not yet redacted.
	Traces []*production.Trace
	File   *trace.Reply
	// Guessed says that nobody chose it, so that it may be of a request with another aim.
	Guessed bool
}

// exemplar is a Good beside the failing conversation.
type exemplar struct {
	*Good
	conversation
	// sameRequest says that its values are right for the failing one too, and sameTurns that its events lie in the same turns.
	sameRequest, sameTurns bool
}

func (g *Good) beside(bad *conversation, whole bool) *exemplar {
	if g == nil {
		return nil
	}
	e := &exemplar{Good: g}
	if g.File != nil {
		e.conversation = conversationOf(&production.Trace{Reply: redacted(*g.File, redactionOf(bad))})
		e.sameRequest = true
	} else {
		e.conversation, _ = join(g.Traces, whole)
		// Behind equal placeholders may be different customers.
		asked := e.request()
		e.sameRequest = asked == bad.request() && !redact.Holds(asked)
	}
	e.sameTurns = e.sameRequest && len(e.Reply.Turns) == len(bad.Reply.Turns)
	return e
}

func (c *conversation) request() string {
	said := []string{string(c.Context)}
	for _, message := range c.Earlier {
		said = append(said, message.Content)
	}
	return strings.Join(strings.Fields(strings.Join(append(said, c.inputs()...), " | ")), " ")
}

// leastSimilarity keeps a trace about something else from being taken for the good one.
const leastSimilarity = 0.4

// MostSimilar picks, among traces of the same service, the one that shares most with the failing one: half by the words
// of the request and half by the tools. It is nil if none is close. Of equals it takes the first.
func MostSimilar(bad *production.Trace, candidates []*production.Trace) (best *production.Trace) {
	asked, most := wordsOf(bad), leastSimilarity
	for _, candidate := range candidates {
		said := overlap(asked, wordsOf(candidate))
		if similarity := (said + overlap(bad.Tools, candidate.Tools)) / 2; candidate.Service == bad.Service && candidate.ID != bad.ID &&
			candidate.Incomplete == "" && said > 0 && similarity > most {
			best, most = candidate, similarity
		}
	}
	return best
}

func wordsOf(t *production.Trace) []string {
	c := conversationOf(t)
	// Two requests of one kind differ in their ids.
	return slices.DeleteFunc(words.Of(strings.Join(c.inputs(), " ")), func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
}

// overlap is the Jaccard index of two lists without repeats.
func overlap(a, b []string) float64 {
	either := slices.Concat(a, b)
	slices.Sort(either)
	distinct := len(slices.Compact(either))
	return float64(len(a)+len(b)-distinct) / float64(max(distinct, 1))
}
