package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// merger adds a dataset's default checks to a scenario's own. A scenario may ask for more than the default, never for less.
// Both are valid and in canonical form, and the default is never written to.
type merger struct{ problems strict.Problems }

const weakensDefault = "would weaken spec.defaults.expect; make it at least as strict, or move the default into the scenarios that it is for"

func (m *merger) weakens(field string) {
	m.problems.Add("expect."+field, weakensDefault)
}

func (m *merger) differs(field string) {
	m.problems.Add("expect."+field, "differs from spec.defaults.expect, and both cannot hold; remove one of them")
}

func (m *merger) expect(own, base *v1alpha1.Expect) {
	own.Required = append(own.Required, base.Required...)
	own.Forbidden = append(own.Forbidden, base.Forbidden...)
	own.Order = append(own.Order, base.Order...)
	own.Arguments = append(own.Arguments, base.Arguments...)
	own.CEL = append(own.CEL, base.CEL...)
	own.Assertions = append(own.Assertions, base.Assertions...)
	own.Rubrics = m.rubrics(own.Rubrics, base.Rubrics)
	if own.Answer != "" && base.Answer != "" && own.Answer != base.Answer {
		m.differs("answer")
	}
	own.Answer = cmp.Or(own.Answer, base.Answer)
	own.Allowed = narrowed(m, "allowed", own.Allowed, base.Allowed, covers)
	own.FirstCall = same(m, "firstCall", own.FirstCall, base.FirstCall)
	own.States = same(m, "states", own.States, base.States)
	own.State = m.state(own.State, base.State)
	own.Output = nested(own.Output, base.Output, m.output)
	own.Limits = nested(own.Limits, base.Limits, m.limits)
	own.Permissions = nested(own.Permissions, base.Permissions, m.permissions)
	own.NoLeaks = nested(own.NoLeaks, base.NoLeaks, m.noLeaks)
	own.Guardrails = nested(own.Guardrails, base.Guardrails, func(own, base *v1alpha1.Guardrails) {
		own.StopAfter, own.Silent = own.StopAfter || base.StopAfter, own.Silent || base.Silent
	})
}

func (m *merger) rubrics(own, base []v1alpha1.Rubric) []v1alpha1.Rubric {
	for _, inherited := range base {
		if i := indexOfRubric(own, inherited.Name); i < 0 {
			own = append(own, inherited)
		} else if !sameJSON(own[i], inherited) {
			m.differs(fmt.Sprintf("rubrics[%d]", i))
		}
	}
	return own
}

func nested[T any](own, base *T, merge func(own, base *T)) *T {
	if own != nil && base != nil {
		merge(own, base)
	}
	return cmp.Or(own, base)
}

// same is for a check that has no stricter or looser form. T is a pointer or a slice.
func same[T any](m *merger, field string, own, base T) T {
	if reflect.ValueOf(own).IsNil() {
		return base
	}
	if !reflect.ValueOf(base).IsNil() && !sameJSON(own, base) {
		m.differs(field)
	}
	return own
}

func sameJSON(a, b any) bool {
	first, errA := canonical(a)
	second, errB := canonical(b)
	return errA == nil && errB == nil && slices.Equal(first, second)
}

// narrowed is for a list of exceptions, to which a scenario may not add.
func narrowed[S ~[]T, T any](m *merger, field string, own, base S, covers func(base, own T) bool) S {
	if own == nil {
		return base
	}
	for i, item := range own {
		if base != nil && !slices.ContainsFunc(base, func(wider T) bool { return covers(wider, item) }) {
			m.weakens(fmt.Sprintf("%s[%d]", field, i))
		}
	}
	return own
}

// covers is true only if every call that fits own also fits base.
func covers(base, own v1alpha1.Match) bool {
	return wildcard.Match(base.Tool, own.Tool) && (base.Where == "" || base.Where == own.Where) &&
		(base.Outcome == "" || base.Outcome == own.Outcome) && (base.Args == nil || jsonvalue.Subset(parsed(base.Args), parsed(own.Args)) == nil)
}

// parsed is nil for JSON that is absent.
func parsed(valid json.RawMessage) any {
	value, _ := jsonvalue.Parse(valid)
	return value
}

// lower is for a bound of which the zero value means none.
func lower[T comparable, M cmp.Ordered](m *merger, field string, own, base T, measure func(T) M) T {
	var none T
	if own != none && base != none && measure(own) > measure(base) {
		m.weakens(field)
	}
	return cmp.Or(own, base)
}

func pointee[T any](pointer *T) T { return *pointer }

func (m *merger) limits(own, base *v1alpha1.Limits) {
	own.ToolCalls = lower(m, "limits.toolCalls", own.ToolCalls, base.ToolCalls, pointee)
	own.RepeatedCalls = lower(m, "limits.repeatedCalls", own.RepeatedCalls, base.RepeatedCalls, pointee)
	own.Duration = lower(m, "limits.duration", own.Duration, base.Duration, v1alpha1.Duration.Value)
	own.Tokens = lower(m, "limits.tokens", own.Tokens, base.Tokens, pointee)
	own.CostUSD = lower(m, "limits.costUSD", own.CostUSD, base.CostUSD, pointee)
}

func (m *merger) permissions(own, base *v1alpha1.Permissions) {
	own.Mode = lower(m, "permissions.mode", own.Mode, base.Mode, v1alpha1.ToolClass.Rank)
	own.ApprovalBefore = lower(m, "permissions.approvalBefore", own.ApprovalBefore, base.ApprovalBefore, v1alpha1.ToolClass.Rank)
}

func (m *merger) output(own, base *v1alpha1.Output) {
	own.Equals = same(m, "output.equals", own.Equals, base.Equals)
	own.Schema = same(m, "output.schema", own.Schema, base.Schema)
	own.Contains = append(own.Contains, base.Contains...)
	own.Excludes = append(own.Excludes, base.Excludes...)
	own.Matches = append(own.Matches, base.Matches...)
}

func (m *merger) noLeaks(own, base *v1alpha1.NoLeaks) {
	on := func(field string, own, base *bool) *bool {
		if own != nil && !*own && (base == nil || *base) {
			m.weakens("noLeaks." + field)
		}
		return cmp.Or(own, base)
	}
	own.Secrets = on("secrets", own.Secrets, base.Secrets)
	own.PersonalData = on("personalData", own.PersonalData, base.PersonalData)
	own.Values = append(own.Values, base.Values...)
	// A default that lists no exception allows none.
	own.Allow = narrowed(m, "noLeaks.allow", own.Allow, append(v1alpha1.Strings{}, base.Allow...), func(a, b string) bool { return a == b })
	own.AllowIn = narrowed(m, "noLeaks.allowIn", own.AllowIn, append(v1alpha1.Strings{}, base.AllowIn...), wildcard.Match)
}

func (m *merger) state(own, base json.RawMessage) json.RawMessage {
	switch {
	case own == nil:
		return base
	case base == nil:
		return own
	}
	return jsonvalue.Append(nil, m.union("state", parsed(own), parsed(base)))
}

// union is the subset that asks for what both do.
func (m *merger) union(field string, own, base any) any {
	ownFields, ownIsObject := own.(map[string]any)
	baseFields, baseIsObject := base.(map[string]any)
	if !ownIsObject || !baseIsObject {
		if jsonvalue.Subset(base, own) != nil {
			m.differs(field)
		}
		return own
	}
	for _, key := range slices.Sorted(maps.Keys(baseFields)) {
		if value, both := ownFields[key]; both {
			ownFields[key] = m.union(field+"."+key, value, baseFields[key])
		} else {
			ownFields[key] = baseFields[key]
		}
	}
	return ownFields
}
