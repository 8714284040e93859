package checker

import (
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// The checks that need no judge.
const (
	checkMissing   = "missing"
	checkDuplicate = "duplicate"
	checkEmpty     = "empty"
	checkShape     = "shape"
	checkEvidence  = "evidence"
)

var codeChecks = []string{checkMissing, checkDuplicate, checkEmpty, checkShape, checkEvidence}

// codeScores checks a branch that nobody expected like the others, since the graph will go on to use it.
func (c *Config) codeScores(f fanOut) []Score {
	scores := make([]Score, 0, len(codeChecks)*len(f.branches))
	note := func(check, branch, fault, otherwise string) (holds bool) {
		score := trace.Score{Check: check, Source: trace.CodeCheck, Outcome: trace.Pass, Reason: otherwise}
		if fault != "" {
			score.Outcome, score.Reason = trace.Fail, fault
		}
		scores = append(scores, Score{score, branch})
		return fault == ""
	}
	arrivals := map[string]int{}
	for _, b := range f.branches {
		arrivals[b.name]++
	}
	for _, name := range f.expected {
		note(checkMissing, name, faultIf(arrivals[name] == 0, "it did not arrive; run it, or wait for it"), "it arrived")
	}
	for i, b := range f.branches {
		if slices.IndexFunc(f.branches, func(other branch) bool { return other.name == b.name }) < i {
			continue
		}
		if !note(checkDuplicate, b.name, faultIf(arrivals[b.name] > 1, "it arrived more than once; send one output for it"), "it arrived once") {
			continue
		}
		result := c.withoutConfidence(b.result)
		violation := c.shapeOf(b.name).Violation("result", b.result)
		if !note(checkEmpty, b.name, c.emptiness(b, result, violation), "it has a result") {
			continue
		}
		note(checkShape, b.name, violation, "its result fits the schema")
		if c.evidence.Per != perNone {
			note(checkEvidence, b.name, c.evidence.fault(result, c.withoutConfidence(b.evidence)), "it gives evidence")
		}
	}
	return scores
}

// emptiness is the fault of a result that says nothing where it must, however much stands beside that.
// It is given the result less its confidence, and what the schema has against the whole.
func (c *Config) emptiness(b branch, result any, violation string) string {
	if isEmpty(result) {
		return "its result is empty; run it again"
	}
	// The schema itself tells which fields it requires, by whatever keyword: it misses them once they are gone.
	if filled, hadBlanks := strip(b.result, isBlankField); hadBlanks {
		if missed := c.shapeOf(b.name).Violation("result", filled); missed != "" && missed != violation {
			return "text that the schema requires is blank (" + missed + "); run it again"
		}
	}
	for i, claim := range c.evidence.claimsIn(result) {
		if said, _ := strip(claim, func(name string, _ any) bool { return name == c.evidence.Field }); isEmpty(said) {
			return fmt.Sprintf("result.%s[%d] claims nothing; state the claim, or drop it", c.evidence.Claims, i)
		}
	}
	return ""
}

func isBlankField(_ string, field any) bool {
	text, isText := field.(string)
	return isText && isBlank(text)
}

func faultIf(broken bool, fault string) string {
	if broken {
		return fault
	}
	return ""
}

// fault is empty if all that needs evidence has some.
func (e *evidenceRule) fault(result, evidence any) string {
	if e.Per == perBranch {
		if e.backs(evidence) {
			return ""
		}
		return "it has no evidence that matches " + e.Matches + "; send its sources under evidence, beside result"
	}
	claims := e.claimsIn(result)
	if len(claims) == 0 {
		return fmt.Sprintf("result.%s lists no claim; list each claim there, with its sources under %s", e.Claims, e.Field)
	}
	for i, claim := range claims {
		if fields, _ := claim.(map[string]any); !e.backs(fields[e.Field]) {
			return fmt.Sprintf("result.%s[%d] has no evidence that matches %s; give its sources under %s, or drop it: %s", e.Claims, i, e.Matches, e.Field, jsonvalue.Excerpt(claim))
		}
	}
	return ""
}

func (e *evidenceRule) claimsIn(result any) []any {
	if e.Per != perClaim {
		return nil
	}
	fields, _ := result.(map[string]any)
	claims, _ := fields[e.Claims].([]any)
	return claims
}

// backs wants text, since true or 0.9 is nothing that a reader can look up.
func (e *evidenceRule) backs(evidence any) bool {
	return anyLeaf(evidence, func(leaf any) bool {
		text, _ := leaf.(string)
		return !isBlank(text) && e.pattern.MatchString(text)
	})
}
