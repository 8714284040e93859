package pattern

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/trace"
)

// kind is a kind of sign. The earlier says more about a failure.
type kind int

const (
	failedCheck kind = iota
	toolError
	loop
	diversion
	cause
	ending
	route
	// A detail describes a cluster, and never makes one.
	detail
)

// sign is one thing that can be said of a trace. Its words go into a cluster's id, so rewording them changes ids.
type sign struct {
	kind  kind
	words string
}

const (
	// leastRepeats makes a loop. Twice is a retry.
	leastRepeats = 3
	// maxSigns bounds what a trace with thousands of events costs.
	maxSigns        = 200
	maxNameBytes    = 80
	maxMessageBytes = 100
	maxRoute        = 5
)

// LooksFailed is true of a trace that people found fault with. If nobody has judged it, a failed evaluation, a thumbs-down or a tool's error is enough.
func LooksFailed(t *production.Summary, labels []label.Label) bool {
	if standing := label.Standing(labels); standing != nil {
		return standing.Faults()
	}
	return t.Outcome == trace.Fail || t.Feedback == spans.FeedbackDown || t.Errors > 0
}

type signs []sign

func (s *signs) add(k kind, words string) {
	if next := (sign{k, words}); len(*s) < maxSigns && !slices.Contains(*s, next) {
		*s = append(*s, next)
	}
}

func signsOf(t *production.Trace, labels []label.Label) (s signs) {
	for _, evaluation := range t.Evaluations {
		for _, score := range evaluation.Scores {
			if score.Outcome == trace.Fail {
				s.add(failedCheck, "fails "+score.Name()+" of the evaluator "+evaluation.Evaluator)
			}
		}
	}
	if standing := label.Standing(labels); standing != nil && standing.Cause != "" {
		s.add(cause, "is labelled "+string(standing.Cause))
	}
	s.addShape(t.Reply.Events)
	s.addTrouble(t.Reply.Events)
	if t.Feedback == spans.FeedbackDown {
		s.add(detail, "got a thumbs-down")
	}
	if t.Version != "" {
		s.add(detail, "is of version "+t.Version)
	}
	if t.Feature != "" {
		s.add(detail, "is of the feature "+t.Feature)
	}
	for _, tool := range t.Tools {
		s.add(detail, "calls "+short(tool))
	}
	return s
}

func short(name string) string { return v1alpha1.Truncate(name, maxNameBytes) }

func (s *signs) addTrouble(events []trace.ReplyEvent) {
	repeats := map[[2]string]int{}
	for i := range events {
		switch event := &events[i]; {
		case event.Handoff != "":
			s.add(diversion, "hands off to "+short(event.Handoff))
		case event.Guardrail != "":
			s.add(diversion, "trips the guardrail "+short(event.Guardrail))
		case event.Tool != "":
			if event.Failed() {
				s.add(toolError, fmt.Sprintf("gets the error %q from %s", masked(event), short(event.Tool)))
			}
			// Calls whose arguments were not captured may all differ.
			call := [2]string{event.Tool, string(event.Args)}
			if repeats[call]++; repeats[call] == leastRepeats && event.Args != nil {
				s.add(loop, "repeats a call of "+short(event.Tool))
			}
		}
	}
}

func (s *signs) addShape(events []trace.ReplyEvent) {
	var acts, steps []string
	previous := ""
	for i := range events {
		event := &events[i]
		if event.Tool == "" {
			continue
		}
		name := short(event.Tool)
		if !event.Failed() && production.Acts(event.Tool) {
			if acts = append(acts, name); previous == "" {
				steps = append(steps, "starts with "+name)
			} else if previous != name {
				steps = append(steps, "calls "+name+" right after "+previous)
			}
		}
		previous = name
	}
	switch acts = slices.Compact(acts); {
	case events == nil:
		s.add(ending, "does not show its calls")
	case previous == "":
		s.add(ending, "calls no tool")
	case acts == nil:
		s.add(ending, "changes nothing")
		s.add(route, "stops after "+previous)
	default:
		s.add(ending, "acts last with "+acts[len(acts)-1])
	}
	if len(acts) > 1 && len(acts) <= maxRoute {
		s.add(route, "acts with "+strings.Join(acts, ", then "))
	}
	for _, step := range steps[:min(len(steps), maxSigns/4)] {
		s.add(route, step)
	}
}

const mask = "…"

// masked is an error's first line without its particulars: the call's own arguments, what stands in quotes, and words with a digit or of an address.
func masked(event *trace.ReplyEvent) string {
	var message string
	if json.Unmarshal(event.Error, &message, jsontext.AllowInvalidUTF8(true)) != nil {
		message = strings.NewReplacer(`"`, "", ":", ": ", ",", ", ").Replace(string(event.Error)) // the quotes of an object hold no particulars
	}
	message, _, _ = strings.Cut(strings.TrimSpace(message), "\n")
	message = v1alpha1.Truncate(message, 10*maxMessageBytes)
	var words []string
	var closing string
	for word := range strings.FieldsSeq(message) {
		bare := strings.TrimFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if closing == "" && strings.ContainsAny(word[:1], "\"'`") {
			closing, word = word[:1], word[1:]
		}
		switch {
		case closing != "":
			if strings.Contains(word, closing) {
				closing = ""
			}
			word = mask
		case strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxLatin1 && unicode.IsLetter(r) }): // it may be a whole sentence
			word = withoutNumbers(word)
		case strings.ContainsAny(word, "0123456789@/"), len(bare) > 2 && strings.Contains(string(event.Args), `:"`+bare+`"`):
			word = mask
		}
		words = append(words, word)
	}
	return v1alpha1.Truncate(strings.Join(slices.Compact(words), " "), maxMessageBytes)
}

func withoutNumbers(text string) string {
	return strings.TrimSpace(strings.Join(strings.FieldsFunc(" "+text+" ", unicode.IsDigit), mask))
}
