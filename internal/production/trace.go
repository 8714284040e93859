// Package production is what is kept of traces that no scenario asked for: how they are graded, redacted and found. It does no I/O.
package production

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/trace"
)

// Origin is how a trace came into the store.
type Origin string

// The origins.
const (
	FromOTLP       Origin = "otlp"
	FromImport     Origin = "import"
	FromSimulation Origin = "simulation"
)

// Origins lists them.
var Origins = []Origin{FromOTLP, FromImport, FromSimulation}

const (
	maxFacetBytes   = 200
	maxPreviewBytes = 200
	maxListedTools  = 100
)

// Summary is what a list shows of a trace, and all that it can be found by.
type Summary struct {
	ID             string    `json:"id"`
	Origin         Origin    `json:"origin"`
	Time           time.Time `json:"time"`
	DurationMicros int64     `json:"durationMicros,omitzero"`
	Thread         string    `json:"thread,omitzero"`
	Service        string    `json:"service,omitzero"`
	Version        string    `json:"version,omitzero"`
	Feature        string    `json:"feature,omitzero"`
	// Feedback is spans.FeedbackUp or spans.FeedbackDown.
	Feedback string `json:"feedback,omitzero"`
	// Incomplete says what is visibly missing.
	Incomplete string `json:"incomplete,omitzero"`
	// Cluster is that of the last clustering that was saved.
	Cluster string `json:"cluster,omitzero"`

	// The rest follows from the trace. Steps counts its tool calls, and Errors those that returned one.
	Preview string   `json:"preview,omitzero"`
	Tools   []string `json:"tools,omitempty"`
	Steps   int32    `json:"steps"`
	Errors  int32    `json:"errors"`
	// Outcome is the worst of the evaluations, if any has one, and FailedBy names the evaluators that failed it.
	Outcome  trace.Outcome `json:"outcome,omitzero"`
	FailedBy []string      `json:"failedBy,omitempty"`
	// Score is the share of its checks and rubrics that held, of those that could be made.
	Score *float64 `json:"score,omitzero"`
}

// Counts says whether the trace feeds metrics. One from a file says nothing of production as it is now.
func (s *Summary) Counts() bool { return s.Origin == FromOTLP }

// Trace is one request to an agent, or a whole conversation that was imported as one.
type Trace struct {
	Summary
	// Input is the user's last message, if that was captured, and Earlier the conversation before this trace.
	Input   *string            `json:"input,omitzero"`
	Earlier []v1alpha1.Message `json:"earlier,omitempty"`
	Context jsontext.Value     `json:"context,omitzero"`
	Prompts []spans.Prompt     `json:"prompts,omitempty"`
	// Reply has Turns if the trace holds several.
	Reply       trace.Reply  `json:"reply"`
	Evaluations []Evaluation `json:"evaluations,omitempty"`
}

// Evaluation is what one online evaluator made of a trace.
type Evaluation struct {
	Gate      string `json:"gate,omitzero"`
	Evaluator string `json:"evaluator"`
	// Outcome is NotRun while it waits for the judge.
	Outcome trace.Outcome `json:"outcome"`
	Scores  []trace.Score `json:"scores,omitempty"`
	// Expect is the evaluator's, as it was then. A scenario made of the trace starts from it.
	Expect jsontext.Value `json:"expect,omitzero"`
}

// FromStory is not yet graded or redacted. A conversation without an id gets one from its content, so that importing it twice stores it once.
func FromStory(story *spans.Story, origin Origin, now time.Time) *Trace {
	t := &Trace{
		Summary: Summary{
			ID: label.ParseTraceID(story.TraceID), Origin: origin, Time: now.UTC().Truncate(time.Microsecond),
			Thread: story.Thread, Service: story.Service, Version: story.Version, Feature: story.Feature, Feedback: story.Feedback,
		},
		Input: story.Input, Earlier: story.Earlier, Context: story.Context, Prompts: story.Prompts, Reply: *story.Reply,
	}
	if story.StartNanos > 0 {
		t.Time, t.DurationMicros = time.UnixMicro(story.StartNanos/1e3).UTC(), max(story.EndNanos-story.StartNanos, 0)/1e3
	}
	if story.Incomplete != nil {
		t.Incomplete = story.Incomplete.Error()
	}
	if t.ID == "" {
		content, _ := json.Marshal(t.Prompts, jsontext.AllowInvalidUTF8(true)) // it was read from JSON
		t.ID = strings.TrimPrefix(string(v1alpha1.DigestOf("", content)), "sha256:")[:32]
	}
	return t
}

// Summarize brings the summary up to date with the rest.
func (t *Trace) Summarize() {
	facet := func(text string) string { return v1alpha1.Printable(v1alpha1.Truncate(text, maxFacetBytes)) }
	t.Thread, t.Service, t.Version, t.Feature, t.Incomplete = facet(t.Thread), facet(t.Service), facet(t.Version), facet(t.Feature), facet(t.Incomplete)
	first := cmp.Or(t.Input, new(""))
	if len(t.Reply.Turns) > 0 {
		first = &t.Reply.Turns[0].Input
	}
	t.Preview, t.Tools, t.Steps, t.Errors = v1alpha1.Printable(v1alpha1.Truncate(*first, maxPreviewBytes)), nil, 0, 0
	for i := range t.Reply.Events {
		event := &t.Reply.Events[i]
		if event.Tool == "" {
			continue
		}
		if t.Steps++; event.Failed() {
			t.Errors++
		}
		if name := facet(event.Tool); len(t.Tools) < maxListedTools && !slices.Contains(t.Tools, name) {
			t.Tools = append(t.Tools, name)
		}
	}
	t.summarizeEvaluations()
}

func (t *Trace) summarizeEvaluations() {
	rank := []trace.Outcome{"", trace.Pass, trace.NotRun, trace.TestError, trace.Fail}
	t.Outcome, t.FailedBy, t.Score = "", nil, nil
	counts := map[trace.Outcome]float64{}
	for _, evaluation := range t.Evaluations {
		if slices.Index(rank, evaluation.Outcome) > slices.Index(rank, t.Outcome) {
			t.Outcome = evaluation.Outcome
		}
		if evaluation.Outcome == trace.Fail && !slices.Contains(t.FailedBy, evaluation.Evaluator) {
			t.FailedBy = append(t.FailedBy, evaluation.Evaluator)
		}
		for _, score := range evaluation.Scores {
			counts[score.Outcome]++
		}
	}
	if made := counts[trace.Pass] + counts[trace.Fail]; made > 0 {
		t.Score = new(stats.Round(counts[trace.Pass] / made))
	}
}

// Scenario is what the agent was asked, with checks, in the shape that a judge and a label sheet read.
func (t *Trace) Scenario(id string, expect v1alpha1.Expect) *v1alpha1.Scenario {
	scenario := &v1alpha1.Scenario{ID: id, Context: []byte(t.Context), Expect: expect}
	for _, turn := range t.Reply.Turns[max(len(t.Reply.Turns)-v1alpha1.MaxTurns, 0):] {
		scenario.Turns = append(scenario.Turns, v1alpha1.Turn{Input: &turn.Input})
	}
	if scenario.Turns == nil {
		if scenario.Input = cmp.Or(t.Input, new("")); t.Earlier != nil {
			scenario.Step = &v1alpha1.Step{Messages: t.Earlier}
		}
	}
	return scenario
}

// Covers says whether the trace has all the events of another reading of it, as when an exporter sends a batch twice.
func (t *Trace) Covers(again *Trace) bool {
	have := map[string]bool{}
	for _, event := range t.Reply.Events {
		have[event.SpanID] = true
	}
	return !slices.ContainsFunc(again.Reply.Events, func(event trace.ReplyEvent) bool { return !have[event.SpanID] })
}
