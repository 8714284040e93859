// Package shrink makes a failing scenario smaller while the agent still fails it in the same way. It does no I/O itself.
package shrink

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/words"
)

// Observation is one try. With neither scores nor a breakdown, nothing was learnt.
type Observation struct {
	Scores []trace.Score
	// Reply is nil if nothing was seen.
	Reply *trace.Reply
	// Breakdown names a failure that is no check's, such as a timeout.
	Breakdown string
}

// Agent makes one try. An error ends the search.
type Agent func(*v1alpha1.Scenario) (Observation, error)

// Search is one minimization.
type Search struct {
	Compiler *check.Compiler
	// Good, unless nil, must pass whatever is kept.
	Agent, Good Agent
	// A failure reproduces if it shows in Need of Tries.
	Tries, Need int
	// Budget is the most calls of both agents together. Each turn of a try counts as one.
	Budget int
	// Progress, unless nil, hears of the failure that is followed and of each smaller scenario.
	Progress func(Result)

	result Result
	sought failure
	// needed are words that the user has to go on saying.
	needed []string
	// kept are the candidates that reproduced, the smallest last.
	kept    []*candidate
	refused map[string]bool
}

// Result is what came of a search.
type Result struct {
	Scenario *v1alpha1.Scenario
	// Check and Reason are those of the failure.
	Check, Reason string
	Before, After Size
	Calls         int
	// Stopped, unless nil, is why a smaller scenario may yet exist: ErrBudget, or an agent's error.
	Stopped error
	// Confirmed says that the scenario reproduced once more, in tries that had no part in choosing it.
	Confirmed bool
}

// ErrBudget ends a search that has used its calls.
var ErrBudget = errors.New("the budget of calls is used up")

// ErrNotReproduced means that there is no failure to follow.
var ErrNotReproduced = errors.New("the failure does not reproduce")

// Minimize takes out turns, then earlier messages, then sentences and words. It may be called once.
func (s *Search) Minimize(scenario *v1alpha1.Scenario) (Result, error) {
	whole := &candidate{Scenario: *scenario}
	for i := range scenario.Turns {
		whole.turns = append(whole.turns, i)
	}
	s.kept, s.refused, s.result.Before = []*candidate{whole}, map[string]bool{}, whole.size()
	if err := s.establish(whole); err != nil {
		return s.result, err
	}
	s.report()
	for before := 0; before < len(s.kept) && s.result.Stopped == nil; {
		before = len(s.kept)
		s.pass()
	}
	s.confirm()
	s.settle()
	return s.result, nil
}

func (s *Search) best() *candidate { return s.kept[len(s.kept)-1] }

func (s *Search) settle() {
	suite, _ := s.Compiler.Compile(&s.best().Scenario) // it has been tried
	s.result.Scenario, s.result.After = s.best().finished(suite), s.best().size()
}

func (s *Search) report() {
	if s.Progress != nil {
		s.settle()
		s.Progress(s.result)
	}
}

// cost is the most calls that it takes to know whether a candidate reproduces.
func (s *Search) cost(c *candidate) int {
	if s.Good != nil {
		return 2 * s.Tries * c.size().Turns
	}
	return s.Tries * c.size().Turns
}

func (s *Search) try(agent Agent, c *candidate, suite *check.Suite) (Observation, error) {
	s.result.Calls += c.size().Turns
	return agent(c.finished(suite))
}

func (s *Search) establish(whole *candidate) error {
	suite, problems := s.Compiler.Compile(&whole.Scenario)
	if problems != nil {
		return problems
	}
	if least := 3 * s.cost(whole); s.Budget < least {
		return fmt.Errorf("a budget of %d calls is too small to try anything; this scenario needs at least %d", s.Budget, least)
	}
	var tries [][]failure
	for range s.Tries {
		seen, err := s.try(s.Agent, whole, suite)
		if err != nil {
			return err
		}
		tries = append(tries, failuresOf(whole, suite, seen))
	}
	var count int
	if s.sought, count = signature(tries); count < s.Need {
		return fmt.Errorf("%w: at most %d of %d tries failed in the same way, and it takes %d", ErrNotReproduced, count, s.Tries, s.Need)
	}
	if passes, err := s.goodPasses(whole, suite); !passes {
		return cmp.Or(err, errors.New("the good agent does not pass the scenario as it is, so it cannot vouch for a smaller one"))
	}
	s.result.Check, s.result.Reason, s.needed = s.sought.check, s.sought.reason, s.sought.args
	if !s.sought.deed && s.Good == nil {
		s.needed = slices.Concat(s.needed, wordsAskedFor(&whole.Scenario))
	}
	s.needed = shared(s.needed, words.Of(whole.said()))
	return nil
}

// wordsAskedFor are those of the checks that doing nothing breaks.
func wordsAskedFor(scenario *v1alpha1.Scenario) (asked []string) {
	for _, turn := range append([]v1alpha1.Turn{{Expect: &scenario.Expect}}, scenario.Turns...) {
		if e := turn.Expect; e != nil {
			output := cmp.Or(e.Output, &v1alpha1.Output{})
			asked = append(asked, wordsOfJSON(encode(v1alpha1.Expect{
				Required: e.Required, FirstCall: e.FirstCall, State: e.State, Output: &v1alpha1.Output{Contains: output.Contains},
			}))...)
		}
	}
	return asked
}

func (s *Search) pass() {
	if from := s.best(); from.Turns != nil {
		reduce(from.turns, func(kept []int) bool { return len(kept) > 0 && s.keep(from.withTurns(kept)) })
	} else if from.Step != nil {
		reduce(from.Step.Messages, func(kept []v1alpha1.Message) bool { return s.keep(from.withMessages(kept)) })
	}
	for _, ends := range []func(r, next rune) bool{endsSentence, endsWord} {
		for turn, input := range s.best().inputs() {
			reduce(pieces(input, ends), func(kept []string) bool {
				shorter := strings.TrimSpace(strings.Join(kept, ""))
				return shorter != "" && s.keep(s.best().withInput(turn, shorter))
			})
		}
	}
}

// keep makes the candidate the best if it reproduces.
func (s *Search) keep(c *candidate) bool {
	if s.result.Stopped != nil || len(shared(s.needed, words.Of(c.said()))) < len(s.needed) {
		return false
	}
	key := string(encode(c.turns)) + string(encode(c.inputs())) + string(encode(c.messages()))
	if s.refused[key] {
		return false
	}
	// Enough is held back to confirm the result.
	if s.result.Calls+s.cost(c)+s.cost(s.best()) > s.Budget {
		s.result.Stopped = ErrBudget
		return false
	}
	var reproduces bool
	if reproduces, s.result.Stopped = s.reproduces(c); reproduces {
		s.kept = append(s.kept, c)
		s.report()
	}
	s.refused[key] = !reproduces
	return reproduces
}

func (s *Search) reproduces(c *candidate) (bool, error) {
	suite, problems := s.Compiler.Compile(&c.Scenario)
	if problems != nil {
		return false, nil // as when the turn with the only check is gone
	}
	fails, err := s.often(s.Agent, c, suite, func(seen Observation) bool {
		return slices.ContainsFunc(failuresOf(c, suite, seen), func(f failure) bool { return s.sought.shows(f, s.Good != nil) })
	})
	if !fails {
		return false, err
	}
	return s.goodPasses(c, suite)
}

func (s *Search) goodPasses(c *candidate, suite *check.Suite) (bool, error) {
	if s.Good == nil {
		return true, nil
	}
	return s.often(s.Good, c, suite, func(seen Observation) bool {
		outcome, _ := trace.Conclude(seen.Scores)
		return outcome == trace.Pass && seen.Breakdown == ""
	})
}

// often stops as soon as the answer is known.
func (s *Search) often(agent Agent, c *candidate, suite *check.Suite, counts func(Observation) bool) (bool, error) {
	hits := 0
	for left := s.Tries; hits < s.Need && hits+left >= s.Need; left-- {
		seen, err := s.try(agent, c, suite)
		if err != nil {
			return false, err
		} else if counts(seen) {
			hits++
		}
	}
	return hits >= s.Need, nil
}

// confirm goes back to larger candidates until one reproduces again. Among many that are tried, one that seldom fails gets through by luck.
func (s *Search) confirm() {
	for len(s.kept) > 1 && s.result.Calls+s.cost(s.best()) <= s.Budget && (s.result.Stopped == nil || errors.Is(s.result.Stopped, ErrBudget)) {
		confirmed, err := s.reproduces(s.best())
		if s.result.Confirmed, s.result.Stopped = confirmed, cmp.Or(err, s.result.Stopped); confirmed || err != nil {
			return
		}
		s.kept = s.kept[:len(s.kept)-1]
	}
}
