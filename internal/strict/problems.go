// Package strict reads what users write, and refuses what it does not understand with the place and the fix.
package strict

import (
	"fmt"
	"slices"
	"strings"
)

// Problem is one thing wrong in a user's input.
type Problem struct {
	// Place leads to it, as in `cases.yaml: scenario "refund": expect.order[0].first`.
	Place   string
	Message string
}

func (p Problem) String() string {
	if p.Place == "" {
		return p.Message
	}
	return p.Place + ": " + p.Message
}

// Problems are collected, so that one attempt shows everything to fix.
type Problems []Problem

// Add records a problem.
func (p *Problems) Add(place, format string, args ...any) {
	*p = append(*p, Problem{place, fmt.Sprintf(format, args...)})
}

// Include records the problems found inside a place.
func (p *Problems) Include(place string, inner Problems) {
	for _, problem := range inner {
		if problem.Place == "" {
			problem.Place = place
		} else {
			problem.Place = place + ": " + problem.Place
		}
		*p = append(*p, problem)
	}
}

// Err is nil if there is no problem.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	const shown = 20
	var lines []string
	for _, problem := range p[:min(len(p), shown)] {
		lines = append(lines, problem.String())
	}
	if len(p) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(p)-shown))
	}
	return strings.Join(lines, "\n")
}

// OneOf records a problem unless value is among the choices.
func OneOf[T ~string](problems *Problems, place string, value T, choices ...T) {
	if !slices.Contains(choices, value) {
		problems.Add(place, "%.60q is not allowed; %s", value, Advise(value, choices))
	}
}

// Advise names the choice that was probably meant, or else all of them.
func Advise[T ~string](typed T, choices []T) string {
	if meant, ok := Closest(typed, choices); ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return "use one of " + strings.Join(names, ", ")
}

// Closest finds the choice that is a slip of the fingers away.
func Closest[T ~string](typed T, choices []T) (closest T, found bool) {
	least := min(2, len(typed)/2) + 1
	for _, choice := range choices {
		if max(len(typed)-len(choice), len(choice)-len(typed)) >= least {
			continue
		}
		distance := editDistance(strings.ToLower(string(typed)), strings.ToLower(string(choice)))
		// Of two that are as close, a slip has more likely kept the first letter.
		if distance < least || (found && distance == least && strings.HasPrefix(string(choice), string(typed[:1])) && !strings.HasPrefix(string(closest), string(typed[:1]))) {
			closest, found, least = choice, true, distance
		}
	}
	return closest, found
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
