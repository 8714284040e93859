package checker

import (
	"maps"
	"slices"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// malformed is JSON that broke off halfway and was passed on as text, or a list where text is wanted.
func (c *Config) malformed(good branch) any {
	if c.shapeOf(good.name).WantsText() {
		return []any{[]any{good.result}}
	}
	text := []rune(jsonvalue.String(good.result))
	return string(text[:(len(text)+1)/2])
}

// blanked has the first required text of a result blank, beside a field that is not.
func (c *Config) blanked(good branch) (_ any, has bool) {
	fields, _ := good.result.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		spoilt := maps.Clone(fields)
		delete(spoilt, name)
		if _, isText := fields[name].(string); isText && c.shapeOf(good.name).Violation("result", spoilt) != "" {
			spoilt[name], spoilt[name+" status"] = "", "error"
			return spoilt, true
		}
	}
	return nil, false
}

// withObjects spoils a copy of a result that is an object, or of each object that it lists.
func withObjects(result any, spoil func(fields map[string]any)) (_ any, has bool) {
	switch result := result.(type) {
	case map[string]any:
		fields := maps.Clone(result)
		spoil(fields)
		return fields, true
	case []any:
		items := make([]any, len(result))
		for i, item := range result {
			var spoilt bool
			items[i], spoilt = withObjects(item, spoil)
			has = has || spoilt
		}
		return items, has
	default:
		return result, false
	}
}

// replaceFields leaves the confidence, as retypeFields does: a schema that checks only that checks nothing.
func (c *Config) replaceFields(fields map[string]any) {
	maps.DeleteFunc(fields, func(name string, _ any) bool { return !c.isConfidence(name) })
	fields["unrelated"] = []any{[]any{true}}
}

func (c *Config) retypeFields(fields map[string]any) {
	for name, field := range fields {
		switch _, isText := field.(string); {
		case c.isConfidence(name):
		case isText:
			fields[name] = true
		default:
			fields[name] = "text"
		}
	}
}

// withLastClaim spoils the last claim in a copy of a result.
func (e *evidenceRule) withLastClaim(result any, spoil func(claim map[string]any)) (_ any, has bool) {
	claims := slices.Clone(e.claimsIn(result))
	if len(claims) == 0 {
		return result, false
	}
	claims[len(claims)-1], has = withObjects(claims[len(claims)-1], spoil)
	fields := maps.Clone(result.(map[string]any))
	fields[e.Claims] = claims
	return fields, has
}

func (e *evidenceRule) keepOnlyEvidence(claim map[string]any) {
	maps.DeleteFunc(claim, func(name string, _ any) bool { return name != e.Field })
}

// replaced has other evidence for the branch, or for its last claim.
func (e *evidenceRule) replaced(b branch, evidence any) branch {
	b.evidence = evidence
	b.result, _ = e.withLastClaim(b.result, func(claim map[string]any) { claim[e.Field] = evidence })
	return b
}
