package production

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/spans"
)

// MaxIDBytes is the longest that a trace's id may be.
const MaxIDBytes = 128

// Pipeline is what a namespace's gates do to a trace before it is stored. It is safe for concurrent use.
type Pipeline struct {
	Watchers []*Watcher
	rules    *redact.Rules
	// converters are by service. That of no service has no mappings.
	converters map[string]*spans.Converter
}

// RulesError means that a gate lists something to take out in a way that cannot be read. Nothing is stored until that is mended.
type RulesError struct {
	Gate string
	err  error
}

func (e *RulesError) Error() string {
	return fmt.Sprintf("no trace is stored while ReleaseGate %s has a rule that cannot be applied: %v", e.Gate, e.err)
}

// NewPipeline takes out of every trace what any of the gates lists, and fails if it cannot. Evaluators and mappings that are not valid are left out.
func NewPipeline(gates []*v1alpha1.ReleaseGate, more *v1alpha1.Redaction) (*Pipeline, error) {
	plain, _ := spans.NewConverter(nil) // there is nothing to refuse
	p, lists := &Pipeline{converters: map[string]*spans.Converter{"": plain}}, []*v1alpha1.Redaction{more}
	for _, gate := range gates {
		run := &gate.Spec.Run
		if _, err := redact.New(run.Redact); err != nil {
			return nil, &RulesError{gate.Name, err}
		}
		if lists = append(lists, run.Redact); gate.Spec.Production != nil {
			watcher, _ := NewWatcher(gate) // the gate's status says what is wrong
			p.Watchers = append(p.Watchers, watcher)
		}
		if run.Target.Trajectory == nil {
			continue
		}
		if converter, err := spans.NewConverter(run.Target.Trajectory.Mappings); err == nil {
			for _, service := range Services(gate) {
				p.converters[service] = converter
			}
		}
	}
	var err error
	p.rules, err = redact.New(lists...)
	return p, err
}

// Read makes a trace of spans, with the mappings of its service's gate. It is nil if no agent had a part in them.
func (p *Pipeline) Read(all []spans.Span, now time.Time) *Trace {
	converter := p.converters[""]
	if len(p.converters) > 1 {
		if service, _ := spans.ServiceOf(all); p.converters[service] != nil {
			converter = p.converters[service]
		}
	}
	story := converter.Story(all)
	if !story.Agentic {
		return nil
	}
	return FromStory(&story, FromOTLP, now)
}

// Stories reads an export, each trace with the mappings of its service's gate. unnamed is the service of those that name none.
func (p *Pipeline) Stories(export []byte, unnamed string) ([]spans.Story, error) {
	if unnamed == "" && len(p.Watchers) == 1 {
		unnamed = p.Watchers[0].services[0]
	}
	stories, err := p.converters[""].Stories(export)
	mapped := map[*spans.Converter][]spans.Story{p.converters[""]: stories}
	for i := 0; err == nil && i < len(stories); i++ {
		converter := cmp.Or(p.converters[cmp.Or(stories[i].Service, unnamed)], p.converters[""])
		if mapped[converter] == nil {
			mapped[converter], err = converter.Stories(export)
		}
		if err == nil {
			stories[i] = mapped[converter][i]
		}
	}
	return stories, err
}

// Prepare grades a trace, and only then redacts it.
func (p *Pipeline) Prepare(t *Trace) {
	for _, watcher := range p.Watchers {
		watcher.Grade(t)
	}
	t.redact(p.rules.Begin())
}

// GatesOf names the gates whose agent the trace is of.
func (p *Pipeline) GatesOf(t *Summary) (gates []string) {
	for _, watcher := range p.Watchers {
		if watcher.Watches(t) {
			gates = append(gates, watcher.Gate)
		}
	}
	return gates
}

// Declares says whether a gate has an evaluator of that name.
func (p *Pipeline) Declares(gate, name string) bool {
	return slices.ContainsFunc(p.Watchers, func(w *Watcher) bool {
		return w.Gate == gate && slices.ContainsFunc(w.evaluators, func(e evaluator) bool { return e.Name == name })
	})
}

// Check refuses a trace that a user brought and that cannot be stored.
func (t *Trace) Check() error {
	if t.ID == "" || t.ID != label.ParseTraceID(t.ID) || len(t.ID) > MaxIDBytes || strings.ContainsFunc(t.ID, func(r rune) bool { return r >= unicode.MaxASCII || r <= ' ' || r == '/' }) {
		return fmt.Errorf("trace %.140q: an id is 1 to %d ASCII characters in lower case, with no space or slash", t.ID, MaxIDBytes)
	}
	if _, err := t.Reply.Trace(); err != nil {
		return fmt.Errorf("trace %s: %w", t.ID, err)
	}
	if !slices.Contains([]string{"", spans.FeedbackUp, spans.FeedbackDown}, t.Feedback) || t.Time.Unix() <= 0 {
		return fmt.Errorf("trace %s: it needs a time, and feedback is %s or %s", t.ID, spans.FeedbackUp, spans.FeedbackDown)
	}
	return nil
}
