package verdict

import (
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

// eachBaseline makes a rule of one that is about a single comparison.
func eachBaseline(brokenBecause func(*facts, *comparison) string) func(*facts) string {
	return func(f *facts) string {
		var messages []string
		for i := range f.comparisons {
			if message := brokenBecause(f, &f.comparisons[i]); message != "" {
				messages = append(messages, v1alpha1.Truncate(message, maxFinding/len(f.comparisons)))
			}
		}
		return strings.Join(messages, "; ")
	}
}

func worseThanBaseline(_ *facts, c *comparison) string {
	if !c.worse {
		return ""
	}
	return fmt.Sprintf("worse than %s: %s", c.Name, DescribeComparison(c.figures))
}

// firstSuspect finds the first suspect in one of the states, and words how many others there are.
func (c *comparison) firstSuspect(in func(SuspectState) bool) (found *Suspect, others string) {
	return firstOf(c.suspects, func(s *Suspect) bool { return in(s.Inquiry().State) })
}

func scenarioRegressed(_ *facts, c *comparison) string {
	s, others := c.firstSuspect(func(state SuspectState) bool { return state == Regressed })
	if s == nil {
		return ""
	}
	return fmt.Sprintf("scenario %s%s passed %d of %[3]d trials in %s and has now failed %d of %[5]d: %s",
		s.tally.ID, others, s.passedBefore, c.Name, s.Inquiry().failures, s.tally.Failure.Message)
}

func suspectUnsettled(f *facts, c *comparison) string {
	s, others := c.firstSuspect(func(state SuspectState) bool { return state == Pending || state == Untestable })
	if s == nil {
		return ""
	}
	inquiry := s.Inquiry()
	message := fmt.Sprintf("scenario %s%s always passed in %s and has now failed %d of the %d trials that would rule chance out",
		s.tally.ID, others, c.Name, inquiry.failures, s.needed)
	switch {
	case inquiry.State == Untestable && s.tally.ExtraError != nil:
		message += ", and then could not be tested: " + s.tally.ExtraError.Message
	case f.Interruption != nil:
		message += ": " + f.Interruption.Message
	}
	return message
}

func suspectUnconfirmable(_ *facts, c *comparison) string {
	s, others := c.firstSuspect(func(state SuspectState) bool { return state == Unconfirmable })
	if s == nil {
		return ""
	}
	enough := s.passedBefore
	for possible := false; !possible; _, possible = stats.FailuresToConfirm(c.figures.N, enough) {
		enough++
	}
	return fmt.Sprintf("scenario %s%s passed %d of %[3]d trials in %s and none now, which is too little to tell from chance; "+
		"make the baseline with trials: %d or more", s.tally.ID, others, s.passedBefore, c.Name, enough)
}

func notComparable(optional bool) func(*facts, *comparison) string {
	return func(_ *facts, c *comparison) string {
		if c.obstacle == "" || c.Optional != optional || (optional && c.Name == "") {
			return ""
		}
		return fmt.Sprintf("baseline %s cannot be compared: %s", c.Name, c.obstacle)
	}
}

func harnessDiffers(f *facts, c *comparison) string {
	if c.figures == nil {
		return ""
	}
	then, now := &c.Baseline.Harness, &f.Origin.Harness
	var differences []string
	for _, part := range [...]struct{ name, then, now string }{
		{"evalatch", then.Version, now.Version},
		{"shards", fmt.Sprint(then.Shards), fmt.Sprint(now.Shards)},
		{"concurrency", fmt.Sprint(then.Concurrency), fmt.Sprint(now.Concurrency)},
		{"resources", describeResources(then.Resources), describeResources(now.Resources)},
		{"judge", describeJudge(then.Judge), describeJudge(now.Judge)},
	} {
		if part.then != part.now {
			differences = append(differences, fmt.Sprintf("%s %s, now %s", part.name, part.then, part.now))
		}
	}
	if len(differences) == 0 {
		return ""
	}
	return fmt.Sprintf("%s had another harness, which can move the result (%s)", c.Name, strings.Join(differences, "; "))
}

func describeResources(r *v1alpha1.Resources) string {
	if r == nil {
		return "none"
	}
	return fmt.Sprintf("cpu=%s/%s memory=%s/%s", r.Requests.CPU, r.Limits.CPU, r.Requests.Memory, r.Limits.Memory)
}

func describeJudge(judge *v1alpha1.JudgeHarness) string {
	if judge == nil {
		return "none"
	}
	return fmt.Sprintf("%s (%s)", judge.Model, judge.Digest.Short())
}
