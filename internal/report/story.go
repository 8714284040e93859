package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/verdict"
)

const (
	// shortValue and shortSpeech are the bytes of JSON, and of what was said, that a story shows unless it is asked for all.
	shortValue  = 160
	shortSpeech = 1200
	// maxDepth keeps deep nesting from pushing a call off the screen.
	maxDepth = 8
)

// Style says how much of a story to draw, and how.
type Style struct {
	Colour bool
	// Whole cuts no value short, and gives the reasons of the checks that held.
	Whole bool
}

type storyPage struct {
	page
	whole bool
}

// Story draws a trace as a tree, with each broken check under the event that broke it.
// Every line of the agent's text stands behind a mark of ours, so that none can pass for a line of the tree.
func Story(w io.Writer, story *inspect.Story, style Style) error {
	p := &storyPage{page{colour: style.Colour}, style.Whole}
	p.heading(story)
	if len(story.Context) > 0 {
		p.line("\n%s %s", p.dim("context"), p.value(story.Context, false))
	}
	p.earlier(story.Earlier)
	for i := range story.Turns {
		p.turn(&story.Turns[i], story.EventsCaptured)
	}
	if len(story.State) > 0 {
		p.line("\n%s %s", p.dim("state"), p.value(story.State, false))
	}
	p.checks(story)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) dim(text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[2m" + text + "\x1b[0m"
}

// paintOutcome colours text as the verdict that is like the outcome.
func (p *page) paintOutcome(outcome trace.Outcome, text string) string {
	like := map[trace.Outcome]v1alpha1.Verdict{trace.Pass: v1alpha1.VerdictPassed, trace.Fail: v1alpha1.VerdictFailed}
	return p.paint(string(like[outcome]), text)
}

func (p *page) mark(outcome trace.Outcome) string {
	return p.paintOutcome(outcome, cmp.Or(map[trace.Outcome]string{trace.Pass: "✓", trace.Fail: "✗", trace.TestError: "?"}[outcome], "·"))
}

func (p *storyPage) heading(story *inspect.Story) {
	// A production trace has its origin in the place of a scenario.
	title := "from " + story.Scenario
	if story.Run != "" {
		title = fmt.Sprintf("%s, trial %d of run %s", story.Scenario, story.Trial, story.Run)
	}
	outcome := cmp.Or(string(story.Outcome), "ungraded")
	p.line("%s  %s", p.paintOutcome(story.Outcome, strings.ToUpper(v1alpha1.Printable(outcome))), v1alpha1.Printable(title))
	facts := []string{"trace " + v1alpha1.Printable(story.Trace)}
	if story.DurationMicros > 0 {
		facts = append(facts, took(story.DurationMicros))
	}
	if usage := story.Usage; usage.InputTokens != nil && usage.OutputTokens != nil {
		facts = append(facts, fmt.Sprintf("%.0f tokens in, %.0f out", *usage.InputTokens, *usage.OutputTokens))
	}
	if cost := story.Usage.CostUSD; cost != nil {
		facts = append(facts, verdict.USD(*cost))
	}
	p.line("%s", p.dim(strings.Join(facts, " · ")))
}

func took(micros int64) string {
	duration := time.Duration(micros) * time.Microsecond
	if duration >= time.Millisecond {
		duration = duration.Round(time.Millisecond)
	}
	return duration.String()
}

func (p *storyPage) earlier(messages []v1alpha1.Message) {
	if len(messages) > 0 {
		p.line("\n%s", p.dim("earlier"))
	}
	for _, message := range messages {
		said := message.Content
		if message.Tool != "" {
			said = fmt.Sprintf("%s %s → %s", message.Tool, message.Args, message.Result)
		}
		p.line("  %s %s", p.dim(v1alpha1.Printable(message.Role)), v1alpha1.Printable(p.cut(said, shortValue)))
	}
}

func (p *storyPage) turn(turn *inspect.Turn, captured bool) {
	p.line("")
	p.speech(p.dim("user")+"  ", "│     ", turn.Input)
	if !captured {
		p.line("├─ %s", p.dim("the events were not captured"))
	}
	for i := range turn.Steps {
		p.step(&turn.Steps[i])
	}
	if len(turn.Output) == 0 {
		p.line("└─ %s", p.dim("no output"))
		return
	}
	p.speech("└─ "+p.dim("agent")+"  ", "          ", inspect.Text(turn.Output))
}

func (p *storyPage) speech(first, rest, text string) {
	for line := range strings.Lines(cmp.Or(strings.TrimSpace(p.cut(text, shortSpeech)), "\n")) {
		p.line("%s%s %s", first, p.dim("›"), v1alpha1.Printable(strings.TrimRight(line, "\r\n")))
		first = rest
	}
}

func (p *storyPage) step(step *inspect.Step) {
	nesting, broken := strings.Repeat("│  ", min(step.Depth, maxDepth)), step.Broken()
	call, under := v1alpha1.Printable(p.cut(nameOf(step), shortValue)), nesting+"│    "
	if broken {
		call = p.paintOutcome(trace.Fail, "✗ "+call)
	}
	if len(step.Args) > 0 {
		call += " " + p.value(step.Args, broken)
	}
	if step.Agent != "" {
		call += p.dim(" by " + v1alpha1.Printable(p.cut(step.Agent, shortValue)))
	}
	if step.DurationMicros > 0 {
		call += p.dim(" " + took(step.DurationMicros))
	}
	p.line("%s├─ %s %s", nesting, p.dim(fmt.Sprint(step.Index)), call)
	if len(step.Result) > 0 {
		p.line("%s%s", under, p.dim("→ "+p.value(step.Result, false)))
	}
	if step.Error != "" {
		p.line("%s%s %s", under, p.paintOutcome(trace.TestError, "error"), v1alpha1.Printable(p.cut(step.Error, shortValue)))
	}
	for i := range step.Scores {
		if score := &step.Scores[i]; score.Outcome != trace.Pass {
			p.score(under, score)
		}
	}
}

func nameOf(step *inspect.Step) string {
	if step.Kind == trace.Tool {
		return step.Name
	}
	return string(step.Kind) + ": " + step.Name
}

func (p *storyPage) score(indent string, score *trace.Score) {
	name := score.Name()
	if score.User != "" {
		name += " by " + score.User
	}
	reason := score.Reason
	if score.Cause != "" {
		reason += " (cause: " + string(score.Cause) + ")"
	}
	p.line("%s%s %s %s", indent, p.mark(score.Outcome), p.paintOutcome(score.Outcome, v1alpha1.Printable(name)+":"), v1alpha1.Printable(reason))
}

// checks comes last and repeats what broke, since a long trace has scrolled it away.
func (p *storyPage) checks(story *inspect.Story) {
	var scores []trace.Score
	for _, step := range story.Steps() {
		scores = append(scores, step.Scores...)
	}
	scores = append(scores, story.Scores...)
	p.line("")
	var held []string
	for i := range scores {
		if score := &scores[i]; score.Outcome != trace.Pass || score.Source != trace.CodeCheck || p.whole {
			p.score("", score)
		} else {
			held = append(held, score.Name())
		}
	}
	if concluded, deciding := trace.Conclude(scores); story.Message != "" && (concluded != story.Outcome || len(deciding) == 0) {
		p.line("%s %s", p.mark(story.Outcome), v1alpha1.Printable(story.Message))
	}
	if held != nil {
		p.line("%s %s", p.mark(trace.Pass), v1alpha1.Printable(strings.Join(held, ", ")))
	}
}

// value gives the arguments of a broken call more room, since the fault is in them.
func (p *storyPage) value(value jsontext.Value, broken bool) string {
	if broken {
		return v1alpha1.Printable(p.cut(compact(value), shortSpeech))
	}
	return v1alpha1.Printable(p.cut(compact(value), shortValue))
}

func compact(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Compact() // what cannot be compacted is shown as it is
	return string(value)
}

func (p *storyPage) cut(text string, limit int) string {
	if p.whole {
		return text
	}
	return v1alpha1.Truncate(text, limit)
}
