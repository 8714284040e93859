package spans

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Below picks from the spans of one trace those that descend from a request's span, each once, in order of start.
// The error says why they are visibly incomplete; more spans may cure it. otherTurns are the trace's other requests.
func Below(all []Span, parentSpanID string, otherTurns ...string) (below []Span, incomplete error) {
	all = distinct(all)
	children := map[string][]int{}
	for i := range all {
		children[all[i].ParentID] = append(children[all[i].ParentID], i)
	}
	turnOf := map[string]string{}
	turns := append([]string{parentSpanID}, otherTurns...)
	for _, turn := range turns {
		turnOf[turn] = turn
	}
	for queue := turns; len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0]] {
			if _, seen := turnOf[all[child].ID]; !seen {
				turnOf[all[child].ID] = turnOf[queue[0]]
				queue = append(queue, all[child].ID)
			}
		}
	}

	var strays []Span
	for _, span := range all {
		if turn, placed := turnOf[span.ID]; !placed {
			strays = append(strays, span)
		} else if turn == parentSpanID && span.ID != parentSpanID {
			below = append(below, span)
		}
	}
	switch {
	case below == nil && strays == nil:
		return nil, errors.New("no span has arrived")
	case below == nil:
		return nil, fmt.Errorf("%d spans have arrived, but not the one above them that answers the request: it was lost, or never ended", len(strays))
	case strays != nil:
		return below, orphaned(grow(strays).roots[0].Span)
	}
	return below, grow(below).incomplete()
}

func orphaned(span *Span) error {
	if span.ParentID == "" {
		return fmt.Errorf("span %q (%s) is in the trace but not below the request", span.shortName(), span.ID)
	}
	return fmt.Errorf("the parent of span %q (%s) is missing: it was lost, or never ended", span.shortName(), span.ID)
}

// shortName marks where it cuts, since a name may hold a private value, of which redaction must not leave the beginning.
func (s *Span) shortName() string { return v1alpha1.Truncate(s.Name, 60) }

// distinct sorts by start. Of the copies of a span it keeps the fullest, whichever came first.
func distinct(all []Span) []Span {
	at := make(map[string]int, len(all))
	kept := make([]Span, 0, len(all))
	for _, span := range all {
		if i, seen := at[span.ID]; !seen {
			at[span.ID], kept = len(kept), append(kept, span)
		} else if fuller(&span, &kept[i]) {
			kept[i] = span
		}
	}
	slices.SortFunc(kept, func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.StartNanos, b.StartNanos), cmp.Compare(a.EndNanos, b.EndNanos), strings.Compare(a.ID, b.ID))
	})
	return kept
}

func fuller(a, b *Span) bool {
	if order := cmp.Or(cmp.Compare(a.EndNanos, b.EndNanos), cmp.Compare(len(a.Attributes), len(b.Attributes))); order != 0 {
		return order > 0
	}
	return fmt.Sprint(*a) > fmt.Sprint(*b)
}

// tree is the steps of one trace, in order of start.
type tree struct{ steps, roots []*step }

// grow takes distinct spans.
func grow(all []Span) *tree {
	t := &tree{steps: make([]*step, len(all))}
	byID := make(map[string]*step, len(all))
	shared := &history{}
	for i := range all {
		t.steps[i] = readStep(&all[i])
		t.steps[i].history = shared
		byID[all[i].ID] = t.steps[i]
	}
	for _, s := range t.steps {
		if s.parent = byID[s.ParentID]; s.parent != nil {
			s.parent.children = append(s.parent.children, s)
		} else {
			t.roots = append(t.roots, s)
		}
	}
	for _, root := range t.roots {
		root.descend()
	}
	for _, s := range t.steps {
		if s.depth == 0 { // no root leads here: the parents form a ring
			s.parent.children = slices.DeleteFunc(s.parent.children, func(child *step) bool { return child == s })
			s.parent, t.roots = nil, append(t.roots, s)
			s.descend()
		}
	}
	return t
}

// maxRounds keeps a very deep trace from costing quadratic memory.
const maxRounds = 32

func (s *step) descend() {
	s.depth = 1
	if p := s.parent; p != nil {
		s.depth, s.host, s.inTool = p.depth+1, p.host, p.inTool || p.role == eventRole
		if p.role != noRole {
			s.host = p
		}
		fill(&s.agent, p.agent)
		s.rounds = slices.Concat(p.rounds[:min(len(p.rounds), maxRounds)], s.rounds)
	}
	for _, child := range s.children {
		child.descend()
	}
}

// incomplete finds what is missing from a tree whose spans all have their parents.
func (t *tree) incomplete() error {
	if err := t.cutByLimits(); err != nil {
		return err
	}
	t.mergeCalls()
	if !t.tracesTools() {
		return nil
	}
	for _, call := range t.unmatched() {
		if !call.hosted && !call.last {
			return fmt.Errorf("the model asked for %s in span %s and went on, but no span shows that call", call.describe(), call.by.ID)
		}
	}
	return nil
}
