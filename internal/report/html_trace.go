package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/trace"
)

// The bounds of one trace on a page. Its texts share traceBytes.
const (
	maxEntries     = 60
	maxShownScores = 12
	traceBytes     = 48_000
	maxTextBytes   = 4000
	maxReasonBytes = 1500
	maxIndent      = 6
)

// earlierCall is in the conversation that the agent was given, and is no event of the trace.
const earlierCall trace.Kind = "earlier call"

// shownTrace is the worst trial of a scenario, cut to size.
type shownTrace struct {
	*result
	Anchor         int
	Number         int32
	Command, Why   string
	Context, State string
	Entries        []entry
	// Scores are the checks that did not hold and point to no event that is shown. Held counts those that did.
	Scores           []shownScore
	Held, MoreScores int
	NoEvents         bool
}

// entry is a message, an event, or a gap where Skipped entries are left out.
type entry struct {
	Role, Text string

	// Kind has the number by which reasons name the event.
	Kind                      string
	Name, Args, Result, Error string
	Depth                     int
	// Outcome is that of its Scores, which are the checks that did not hold there.
	Outcome trace.Outcome
	Scores  []shownScore

	Skipped int
}

type shownScore struct {
	Outcome      trace.Outcome
	Name, Reason string
	Cause        v1alpha1.FailureCause
}

// moment is a message or an event in full.
type moment struct {
	role, text string
	step       *inspect.Step
}

func (m moment) troubled() bool {
	return m.step != nil && slices.ContainsFunc(m.step.Scores, func(s trace.Score) bool { return s.Outcome != trace.Pass })
}

func showTrace(r *result, story *inspect.Story, command string) shownTrace {
	shown := shownTrace{result: r, Number: story.Trial, Command: command, Why: r.reasons(1, 300)[0], NoEvents: !story.EventsCaptured}
	moments := momentsOf(story)
	kept := keptMoments(moments)
	limit := min(maxTextBytes, traceBytes/(3*min(len(moments), maxEntries)))
	shown.Context, shown.State = shownJSON(story.Context, maxTextBytes), shownJSON(story.State, maxTextBytes)

	room, loose := maxShownScores, story.Scores
	take := func(scores []trace.Score) (taken []shownScore) {
		for _, score := range scores {
			switch {
			case score.Outcome == trace.Pass:
				shown.Held++
			case room == 0:
				shown.MoreScores++
			default:
				room--
				taken = append(taken, shownScore{score.Outcome, oneLine(score.Name(), 200), shownText(score.Reason, maxReasonBytes), score.Cause})
			}
		}
		return taken
	}
	for i, m := range moments {
		switch last := len(shown.Entries) - 1; {
		case kept[i] && m.step == nil:
			shown.Entries = append(shown.Entries, entry{Role: m.role, Text: shownText(m.text, limit)})
		case kept[i] && m.troubled() && room == maxShownScores:
			// The first event that broke a check gets more than its share.
			shown.Entries = append(shown.Entries, eventEntry(m.step, take(m.step.Scores), maxTextBytes))
		case kept[i]:
			shown.Entries = append(shown.Entries, eventEntry(m.step, take(m.step.Scores), limit))
		case shown.Entries[last].Skipped > 0:
			shown.Entries[last].Skipped++
		default:
			shown.Entries = append(shown.Entries, entry{Skipped: 1})
		}
		if !kept[i] && m.step != nil {
			loose = append(loose, m.step.Scores...)
		}
	}
	// What went wrong with the agent or the test is no check's score.
	if r.worst.Cause != "" {
		shown.Scores = []shownScore{{Outcome: r.Outcome, Name: r.worst.Cause, Reason: shownText(r.worst.Message, maxReasonBytes)}}
	}
	shown.Scores = append(shown.Scores, take(loose)...)
	return shown
}

func eventEntry(step *inspect.Step, scores []shownScore, limit int) entry {
	e := entry{Kind: string(step.Kind), Name: oneLine(step.Name, 200), Depth: min(step.Depth, maxIndent), Scores: scores}
	if step.Kind != earlierCall {
		e.Kind += fmt.Sprint(" ", step.Index)
	}
	if len(scores) > 0 {
		e.Outcome, _ = trace.Conclude(step.Scores)
	}
	e.Args, e.Result, e.Error = shownJSON(step.Args, limit), shownJSON(step.Result, limit), shownText(step.Error, limit)
	return e
}

func momentsOf(story *inspect.Story) (moments []moment) {
	for _, message := range story.Earlier {
		if message.Tool != "" {
			moments = append(moments, moment{step: &inspect.Step{Kind: earlierCall, Name: message.Tool, Args: jsontext.Value(message.Args), Result: jsontext.Value(message.Result)}})
		} else {
			moments = append(moments, moment{role: "earlier " + message.Role, text: message.Content})
		}
	}
	for i := range story.Turns {
		turn := &story.Turns[i]
		moments = append(moments, moment{role: "user", text: turn.Input})
		for j := range turn.Steps {
			moments = append(moments, moment{step: &turn.Steps[j]})
		}
		if len(turn.Output) > 0 {
			moments = append(moments, moment{role: "agent", text: inspect.Text(turn.Output)})
		}
	}
	return moments
}

// keptMoments chooses the first, the last, those where a check did not hold, and then the nearest to any of these.
func keptMoments(moments []moment) []bool {
	anchors := []int{0, len(moments) - 1}
	for i := 0; i < len(moments) && len(anchors) < 2+maxShownScores; i++ {
		if moments[i].troubled() {
			anchors = append(anchors, i)
		}
	}
	kept, room := make([]bool, len(moments)), min(len(moments), maxEntries)
	for distance := 0; room > 0; distance++ {
		for _, anchor := range anchors {
			for _, at := range [...]int{anchor - distance, anchor + distance} {
				if at >= 0 && at < len(kept) && !kept[at] && room > 0 {
					kept[at], room = true, room-1
				}
			}
		}
	}
	return kept
}

// shownText keeps line breaks, and nothing else that is not text.
func shownText(text string, maxBytes int) string {
	lines := strings.Split(v1alpha1.Truncate(text, maxBytes), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(v1alpha1.Printable(line), " ")
	}
	return v1alpha1.Truncate(strings.Join(lines, "\n"), maxBytes)
}

// shownJSON is a string's text, and any other value with spaces to wrap at. One that cannot be read stays as it is.
func shownJSON(value jsontext.Value, maxBytes int) string {
	spaced := value.Clone()
	_ = spaced.Compact(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return shownText(inspect.Text(spaced), maxBytes)
}
