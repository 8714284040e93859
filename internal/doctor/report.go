// Package doctor decides whether an installation works, a target can be tested, and a gate can block. It does no I/O.
package doctor

import (
	"cmp"
	"fmt"
	"slices"
)

// Level says what a finding means for the user.
type Level string

// The levels.
const (
	// Error is something that does not work, or lets a release through that the gate has not cleared.
	Error Level = "error"
	// Unchecked is something that should have been checked and could not be.
	Unchecked Level = "unchecked"
	// Warning holds the release, and has a cost that the user may not have meant.
	Warning Level = "warning"
	// Skipped is outside what was asked for, or what any manifest can show.
	Skipped Level = "skipped"
	// OK was checked, and is in order.
	OK Level = "ok"
)

// Levels lists them, the gravest first.
var Levels = []Level{Error, Unchecked, Warning, Skipped, OK}

// Finding is one thing about one object.
type Finding struct {
	Level Level `json:"level"`
	// Reason is stable, for scripts.
	Reason string `json:"reason"`
	Object string `json:"object"`
	// Place is the file and line, if the object came from one.
	Place   string `json:"place,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Report is all that was found.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Count is the number of findings at a level.
func (r *Report) Count(level Level) (count int) {
	for _, finding := range r.Findings {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// Sort puts the gravest first, and drops what was found twice.
func (r *Report) Sort() {
	seen := map[Finding]bool{}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(Levels, a.Level), slices.Index(Levels, b.Level))
	})
}

// Site is a field of an object, about which findings are made.
type Site struct {
	report               *Report
	object, place, field string
}

// About is for what is no object of the API, or has no field.
func (r *Report) About(what string) Site { return Site{report: r, object: what} }

func (r *Report) at(object *Meta, field string, args ...any) Site {
	return Site{r, object.String(), object.Place, fmt.Sprintf(field, args...)}
}

func (s Site) under(field string, args ...any) Site {
	s.field += fmt.Sprintf(field, args...)
	return s
}

// Say adds a finding.
func (s Site) Say(level Level, reason, message, fix string) {
	s.report.Findings = append(s.report.Findings, Finding{level, reason, s.object, s.place, s.field, message, fix})
}

// unlessFaulted runs checks, and says OK only if they found nothing wrong and left nothing unchecked.
func (s Site) unlessFaulted(reason, message string, checks func()) {
	before := len(s.report.Findings)
	checks()
	if !slices.ContainsFunc(s.report.Findings[before:], func(f Finding) bool { return f.Level == Error || f.Level == Unchecked }) {
		s.Say(OK, reason, message, "")
	}
}
