package checker

import (
	"fmt"
	"slices"

	"github.com/evalatch/evalatch/internal/strict"
)

const maxBadOutputs = 50

// plant is the known good fan-out with one fault, which check must find.
type plant struct {
	check, branch string
	fanOut        fanOut
	// written says that it is the user's, and must get past the code checks if it is meant for the judge.
	written bool
	// variant tells it from the others for its check and branch, and advice says how to make the check find it.
	variant, advice string
}

// badOutput takes the place of the good fan-out's branch of the same name.
type badOutput struct {
	Check  string `json:"check"`
	Branch output `json:"branch"`
}

func (c *Config) readExamples(problems *strict.Problems, good *request, bad []badOutput) {
	if good == nil {
		problems.Add("selfTest.good", "is required; write a request that should be usable, with its task and branches")
		return
	}
	var refused strict.Problems
	if c.good, refused = c.fanOutOf(good); len(refused) == 0 && len(c.good.branches) == 0 {
		refused.Add("branches", "is required; write a good output for each branch")
	}
	if len(bad) > maxBadOutputs {
		problems.Add("selfTest.bad", "has %d, and the limit is %d", len(bad), maxBadOutputs)
	}
	if problems.Include("selfTest.good", refused); len(*problems) > 0 {
		return
	}
	var names []string
	for _, b := range c.good.branches {
		names = append(names, b.name)
	}
	replaceable := slices.DeleteFunc(c.checks(), func(name string) bool { return name == checkMissing || name == checkDuplicate })
	for i, written := range bad {
		place := fmt.Sprintf("selfTest.bad[%d]", i)
		strict.OneOf(problems, place+".check", written.Check, replaceable...)
		strict.OneOf(problems, place+".branch.name", written.Branch.Name, names...)
		c.bad = append(c.bad, plant{
			check: written.Check, branch: written.Branch.Name, fanOut: c.good.with(written.Branch.read(problems, place+".branch")),
			written: true, variant: "of selfTest.bad",
		})
	}
	for _, criterion := range c.criteria {
		builtIn := criterion.Name == checkContradiction || criterion.Name == checkOffTopic
		if !builtIn && !slices.ContainsFunc(c.bad, func(p plant) bool { return p.check == criterion.Name }) {
			problems.Add("selfTest.bad", "has no output that rubric %s must reject; add {check: %[1]s, branch: {name: …, result: …}}", criterion.Name)
		}
	}
}

// with is a copy in which a branch has another output.
func (f fanOut) with(changed branch) fanOut {
	f.branches = slices.Clone(f.branches)
	for i := range f.branches {
		if f.branches[i].name == changed.name {
			f.branches[i] = changed
		}
	}
	return f
}

// plus is a copy with one more branch.
func (f fanOut) plus(added branch) fanOut {
	f.branches = append(slices.Clone(f.branches), added)
	return f
}

// plants has each fault that costs nothing in every branch, and each that the judge must find in one. The faulty branch is sure of itself.
func (c *Config) plants() (all []plant) {
	for i, good := range c.good.branches {
		good.confidence = new(1.0)
		add := func(check string, f fanOut) { all = append(all, plant{check: check, branch: good.name, fanOut: f}) }
		addVariant := func(check, variant, advice string, f fanOut) {
			all = append(all, plant{check: check, branch: good.name, fanOut: f, variant: variant, advice: advice})
		}
		saying := func(result any) fanOut {
			return c.good.with(branch{good.name, result, good.evidence, good.confidence})
		}
		if slices.Contains(c.good.expected, good.name) {
			add(checkMissing, fanOut{c.good.task, c.good.expected, slices.Concat(c.good.branches[:i], c.good.branches[i+1:])})
		}
		add(checkDuplicate, c.good.plus(good))
		add(checkEmpty, saying(nil))
		if result, has := c.blanked(good); has {
			addVariant(checkEmpty, "with required text blank", "", saying(result))
		}
		if result, has := c.evidence.withLastClaim(good.result, c.evidence.keepOnlyEvidence); has {
			addVariant(checkEmpty, "with a claim of nothing", "", saying(result))
		}
		addVariant(checkShape, "", "the schema takes a result of another type; give it a type", saying(c.malformed(good)))
		if result, has := withObjects(good.result, c.replaceFields); has {
			addVariant(checkShape, "with other fields", "the schema takes a result with none of the good one's fields; list them under required", saying(result))
		}
		if result, has := withObjects(good.result, c.retypeFields); has {
			addVariant(checkShape, "with fields retyped", "the schema takes the good result's fields with other types; give each a type under properties", saying(result))
		}
		if c.evidence.Per != perNone {
			add(checkEvidence, c.good.with(c.evidence.replaced(good, nil)))
			addVariant(checkEvidence, "with placeholders", "evidence.matches takes a word such as N/A for a source; narrow it",
				c.good.with(c.evidence.replaced(good, []any{"N/A", "none", "unknown", map[string]any{"type": "url", "url": ""}})))
		}
		if c.Judge != nil && i == 0 {
			add(checkOffTopic, saying("To keep a bassoon reed from cracking in winter, soak it in lukewarm water and store it in a ventilated case."))
			add(checkContradiction, c.good.plus(branch{"second-opinion", map[string]any{
				"finding":        "Everything under knownToBeFalse is false: none of its facts, figures or conclusions holds.",
				"knownToBeFalse": good.result,
			}, good.evidence, good.confidence}))
		}
	}
	return append(all, c.bad...)
}
