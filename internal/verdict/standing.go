package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/stats"
	"github.com/evalatch/evalatch/internal/trace"
)

// Standing is a trial's outcome so far. A higher one replaces a lower one and never the reverse,
// so the order in which attempts arrive, and their arriving twice, change nothing.
type Standing uint8

// The standings, lowest first.
const (
	Open Standing = iota
	Errored
	Passed
	Failed
)

// standingLetters has the letter of each standing at its place.
const standingLetters = "-epf"

// StandingOf is that of a trial which ended so.
func StandingOf(outcome trace.Outcome) Standing {
	return Standing(max(slices.Index([]trace.Outcome{trace.NotRun, trace.TestError, trace.Pass, trace.Fail}, outcome), 0))
}

func (s Standing) valid() bool { return s == Passed || s == Failed }

// Standings are a scenario's trials by number. As text each is one letter: p, f, e, or - while it is open.
type Standings []Standing

// MarshalText implements encoding.TextMarshaler.
func (s Standings) MarshalText() ([]byte, error) {
	text := make([]byte, len(s))
	for i, standing := range s {
		text[i] = standingLetters[standing]
	}
	return text, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Standings) UnmarshalText(text []byte) error {
	*s = make(Standings, len(text))
	for i, letter := range text {
		place := strings.IndexByte(standingLetters, letter)
		if place < 0 {
			return fmt.Errorf("%q is not the letter of an outcome", letter)
		}
		(*s)[i] = Standing(place)
	}
	return nil
}

// first counts the valid trials in their order, up to a limit.
func (s Standings) first(limit int32) (count stats.Count) {
	for _, standing := range s {
		if standing.valid() && count.Valid < limit {
			count.Valid++
			if standing == Passed {
				count.Passes++
			}
		}
	}
	return count
}

func (s Standings) count() stats.Count { return s.first(int32(len(s))) }

// atBest is what the trials would be if the open ones passed.
func (s Standings) atBest() Standings {
	best := slices.Clone(s)
	for i, standing := range best {
		if standing == Open {
			best[i] = Passed
		}
	}
	return best
}
