package slots_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/slots"
	_ "github.com/evalatch/evalatch/test/seeded" // the same cases each time
)

// runsOf reads runs, oldest first. The first letter is the namespace; + holds a slot, and ! is a gate's.
func runsOf(text string) (runs []slots.Run) {
	for i, name := range strings.Fields(text) {
		runs = append(runs, slots.Run{
			Namespace: name[:1], Name: name, Created: time.Unix(int64(i), 0), Holding: strings.Contains(name, "+"), Gating: strings.Contains(name, "!"),
		})
	}
	return runs
}

func TestWhoStarts(t *testing.T) {
	for name, test := range map[string]struct {
		total, each int
		runs, want  string
	}{
		"no caps":                         {0, 0, "a1+ a2 a3", "a2 a3"},
		"a newcomer passes a backlog":     {2, 0, "a1+ a2 a3 b1", "b1"},
		"namespaces take turns":           {4, 0, "a1 a2 a3 a4 b1 b2 b3", "a1 b1 a2 b2"},
		"a full namespace holds no other": {9, 1, "a1+ a2 b1 b2", "b1"},
		"a gate goes first at home":       {0, 1, "a1 a2!", "a2!"},
		"and not before other namespaces": {1, 0, "a1 b1!", "a1"},
		"a cap that was lowered":          {1, 1, "a1+ a2+ b1", ""},
	} {
		var got []string
		for _, run := range slots.Decide(slots.Caps{Total: test.total, PerNamespace: test.each}, runsOf(test.runs)).Starting {
			got = append(got, run.Name)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: %v start, want %s", name, got, test.want)
		}
	}
}

func TestSlotsAreBoundedUsedAndFair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		caps := slots.Caps{Total: rapid.IntRange(1, 8).Draw(t, "total"), PerNamespace: rapid.IntRange(1, 4).Draw(t, "each")}
		names := rapid.SliceOfN(rapid.StringMatching(`[abc](\+|!|||)`), 0, 20).Draw(t, "runs")
		for i := range names {
			names[i] += fmt.Sprint(i)
		}
		runs := runsOf(strings.Join(names, " "))
		plan, held, total := slots.Decide(caps, runs), map[string]int{}, 0
		for _, run := range runs {
			if run.Holding || plan.Starts(run.Namespace, run.Name) {
				held[run.Namespace]++
				total++
			}
		}
		for _, run := range plan.Starting {
			if run.Holding || total > caps.Total || held[run.Namespace] > caps.PerNamespace {
				t.Fatalf("%s starts, and the namespaces then hold %v", run.Name, held)
			}
		}
		for _, run := range runs {
			if run.Holding || plan.Starts(run.Namespace, run.Name) || plan.Full(run.Namespace) {
				continue
			}
			passedOver := slices.ContainsFunc(plan.Starting, func(other slots.Run) bool { return held[other.Namespace] > held[run.Namespace]+1 })
			if total < caps.Total || passedOver {
				t.Fatalf("%s waits, and the namespaces hold %v", run.Name, held)
			}
		}

		// Runs ask one at a time and in any order, so one that starts must cost no other its place.
		shuffled := rapid.Permutation(runs).Draw(t, "order")
		if i := slices.IndexFunc(shuffled, func(run slots.Run) bool { return plan.Starts(run.Namespace, run.Name) }); i >= 0 {
			shuffled[i].Holding = true
			if after := slots.Decide(caps, shuffled); len(after.Starting) != len(plan.Starting)-1 {
				t.Fatalf("of %v, %v are left once %s has started", plan.Starting, after.Starting, shuffled[i].Name)
			}
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	for _, waiting := range []int{100, 10_000} {
		runs := make([]slots.Run, waiting)
		for i := range runs {
			runs[i] = slots.Run{Namespace: fmt.Sprint(i % 50), Name: fmt.Sprint(i), Created: time.Unix(int64(i*7919%waiting), 0)}
		}
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			for b.Loop() {
				slots.Decide(slots.Caps{Total: 200, PerNamespace: 20}, runs)
			}
		})
	}
}
