package verdict

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

const maxRegressed = 20

// comparison is the run set against one baseline.
type comparison struct {
	*NamedBaseline
	// obstacle says why there are no figures.
	obstacle string
	figures  *v1alpha1.Comparison
	// worse holds even if every trial that did not run had passed.
	worse    bool
	suspects []Suspect
}

// match is a counted scenario of the run, with the baseline's trials of the same content.
type match struct {
	scenario int
	before   Standings
}

func (e *Evidence) comparisons() []comparison {
	if len(e.Baselines) == 0 {
		return nil
	}
	contents, complete := make([]v1alpha1.Digest, len(e.Scenarios)), e.complete()
	for i := range e.Scenarios {
		tally := &e.Scenarios[i]
		if tally.Counted(e.Policy) {
			contents[i] = e.Content(i)
		}
	}
	all := make([]comparison, len(e.Baselines))
	for i := range all {
		c := &all[i]
		switch c.NamedBaseline = &e.Baselines[i]; {
		case c.Baseline == nil:
			c.obstacle = "there is no complete run of that name"
		case c.Baseline.sharesTrials(&e.Origin):
			c.obstacle = "it holds this run's own trials"
		default:
			c.measure(e, e.match(c.Baseline, contents), complete)
		}
	}
	return all
}

// match uses each of the baseline's scenarios once. Where several have one content, the same id comes first.
func (e *Evidence) match(baseline *Baseline, contents []v1alpha1.Digest) (matches []match) {
	type key struct {
		content v1alpha1.Digest
		id      string
	}
	unmatched := make(map[key]int, len(contents))
	for i, content := range contents {
		if content != "" {
			unmatched[key{content, e.Scenarios[i].ID}] = i
		}
	}
	renamed := map[v1alpha1.Digest][]Standings{}
	before := make([]Standings, len(contents))
	for _, old := range baseline.Scenarios {
		if i, found := unmatched[key{old.Content, old.ID}]; found {
			before[i] = old.Trials
		} else {
			renamed[old.Content] = append(renamed[old.Content], old.Trials)
		}
	}
	for i, content := range contents {
		if spare := renamed[content]; before[i] == nil && len(spare) > 0 {
			before[i], renamed[content] = spare[0], spare[1:]
		}
		if before[i] != nil {
			matches = append(matches, match{i, before[i]})
		}
	}
	return matches
}

func (c *comparison) measure(e *Evidence, matches []match, complete bool) {
	pairs := pairUp(matches, func(scenario int) Standings { return e.Scenarios[scenario].Trials })
	switch {
	case len(matches) == 0:
		c.obstacle = "none of its scenarios has the input, context and expect of one that this run counts"
		return
	case len(pairs) == 0:
		c.obstacle = "no scenario has a trial that passed or failed in both runs"
		return
	}
	c.figures = new(pairs.Compare())
	c.figures.Baseline, c.worse = c.Name, c.figures.Outcome == v1alpha1.Worse

	if complete {
		c.findSuspects(e, matches)
	} else if c.worse {
		// Failures may simply have come back first, as when passing takes the agent longer.
		atBest := pairUp(matches, func(scenario int) Standings { return e.Scenarios[scenario].Trials.atBest() })
		c.worse = atBest.Compare().Outcome == v1alpha1.Worse
	}
}

// pairUp takes equally many trials from each side. Unequal counts would skew the differences, which the test needs symmetric.
func pairUp(matches []match, trialsOf func(scenario int) Standings) stats.Paired {
	pairs := stats.Paired{}
	for _, m := range matches {
		now := trialsOf(m.scenario)
		if trials := min(now.count().Valid, m.before.count().Valid); trials > 0 {
			pairs[stats.Pair{Gain: now.first(trials).Passes - m.before.first(trials).Passes, Trials: trials}]++
		}
	}
	return pairs
}

func (c *comparison) findSuspects(e *Evidence, matches []match) {
	needed := map[int32]int32{}
	for _, m := range matches {
		tally, before := &e.Scenarios[m.scenario], m.before.count()
		if tally.Passed > 0 || tally.Failed == 0 || before.Valid == 0 || before.Passes < before.Valid {
			continue
		}
		if _, known := needed[before.Valid]; !known {
			needed[before.Valid], _ = stats.FailuresToConfirm(c.figures.N, before.Valid)
		}
		suspect := Suspect{Scenario: m.scenario, tally: tally, passedBefore: before.Valid, needed: needed[before.Valid]}
		c.suspects = append(c.suspects, suspect)

		inquiry := suspect.Inquiry()
		c.figures.ConfirmationTrials += inquiry.trials
		if inquiry.State == Regressed && len(c.figures.Regressed) < maxRegressed {
			c.figures.Regressed = append(c.figures.Regressed, tally.ID)
		}
	}
}
