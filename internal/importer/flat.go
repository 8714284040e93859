package importer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// flat is a row or a mapping for each case, with a column for each kind of check.
type flat struct{}

// flatFields tell it from the formats that share its other fields.
var flatFields = []string{"expectedresult", "requiredtools", "forbiddentools", "risklevel", "risk", "tier", "contains", "excludes"}

func (flat) name() string { return "flat" }

func (flat) recognises(file *source) bool { return file.has("input", "scenarioid") }

func (flat) read(j *job, file *source) error {
	j.head(file)
	j.each(file, func(d *draft, c *object) {
		readLabels(d, c)
		d.ask(c.value("input"))
		if result := c.text("expectedresult"); !isBlank(result) {
			d.assert("The agent brings about this result: " + result)
		}
		d.assert(c.texts(betweenSentences, "assertions")...)
		d.answer(c.text("answer", "expectedanswer", "expectedoutput"))
		expectText(d, c.texts(betweenSentences, "contains"), c.texts(betweenSentences, "excludes"))
		expectTools(d, c.texts(betweenNames, "requiredtools"), c.texts(betweenNames, "forbiddentools"))
		if c.has("expectedtrajectory") {
			d.expectCalls(&d.Expect, callsNamed(c.texts(betweenNames, "expectedtrajectory")), j.trajectory(Exact))
		}
	})
	return nil
}

var risksInJapanese = map[string]string{"高": "high", "中": "medium", "低": "low"}

func readLabels(d *draft, c *object) {
	d.ID = strings.TrimSpace(c.text("scenarioid", "id"))
	d.Risk = oneOf(d, c, v1alpha1.Risks, "risklevel", "risk")
	d.Tier = oneOf(d, c, v1alpha1.Tiers, "tier")
	d.Provenance = oneOf(d, c, v1alpha1.Provenances, "provenance")
	d.Tags = c.texts(betweenNames, "tags")
	c.leaveOut("description")
	// Prose under context may as well be the truth to compare with, so only a mapping is sent.
	if f := c.find("context"); f != nil && isMapping(parsedIfJSON(f.value)) {
		d.Context = jsonvalue.Append(nil, parsedIfJSON(c.value("context")))
	}
}

func oneOf[T ~string](d *draft, c *object, choices []T, names ...string) T {
	value, path := c.take(names...)
	written := d.text(value, path)
	choice := T(fold(written))
	if english, known := risksInJapanese[string(choice)]; known {
		choice = T(english)
	}
	if choice != "" && !slices.Contains(choices, choice) {
		d.refuse(path, "%.60q is not allowed; %s", written, strict.Advise(choice, choices))
	}
	return choice
}

func expectText(d *draft, contains, excludes []string) {
	if len(contains)+len(excludes) > 0 {
		d.Expect.Output = &v1alpha1.Output{Contains: contains, Excludes: excludes}
	}
}

func expectTools(d *draft, required, forbidden []string) {
	for _, match := range toolMatches(d, "required", required) {
		d.Expect.Required = append(d.Expect.Required, v1alpha1.Required{Match: match})
	}
	d.Expect.Forbidden = toolMatches(d, "forbidden", forbidden)
}

// toolMatches reads tool:text as a call of that tool with that text, as a word, anywhere in its arguments.
func toolMatches(d *draft, kind string, written []string) (matches []v1alpha1.Match) {
	for _, item := range written {
		tool, text, _ := strings.Cut(item, ":")
		tool, text = strings.TrimSpace(tool), strings.TrimSpace(text)
		// Forbidding a tool named "none" or "refund and delete" would pass for ever.
		isNone := slices.Contains([]string{"", "none", "n/a", "なし", "無し", "ー"}, fold(item))
		if isNone && kind == "forbidden" {
			continue
		} else if isNone || tool == "" || strings.ContainsFunc(tool, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) && !strings.ContainsRune("_-./*", r) }) {
			d.todo("%s is not the name of a tool; write what is %s", quoted(item), kind)
			continue
		}
		match := v1alpha1.Match{Tool: tool}
		if text != "" {
			match.Where = celMatches(`"%s".format([args])`, `(^|\W)`+regexp.QuoteMeta(text)+`(\W|$)`)
			d.job.note("a tool written as tool:text was read as a call of that tool with that text in its arguments")
		}
		matches = append(matches, match)
	}
	return matches
}
