package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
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
		expectText(d, c.texts(betweenSentences, "contains"), excluded(d, c))
		expectTools(d, c.texts(betweenNames, "requiredtools"), c.texts(betweenNames, "forbiddentools"))
		if c.has("expectedtrajectory") {
			d.expectCalls(&d.Expect, callsNamed(c.texts(betweenNames, "expectedtrajectory")), j.trajectory(Exact))
		}
	})
	return nil
}

var risksInJapanese = map[string]string{"高": "high", "中": "medium", "低": "low"}

func inEnglish(label string) string { return cmp.Or(risksInJapanese[fold(label)], fold(label)) }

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
	choice := T(inEnglish(written))
	if choice != "" && !slices.Contains(choices, choice) {
		d.refuse(path, "%.60q is not allowed; %s", written, strict.Advise(choice, choices))
	}
	return choice
}

// unlikelyText is a list on one line, or a long number as a spreadsheet shows it.
var unlikelyText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\D[,;]|[,;]\D|[|、，；]|^\d\.\d+E\+\d+$`) })

// excluded has a person look at a text that may not be what was meant, since no answer would ever have it.
func excluded(d *draft, c *object) []string {
	var isList bool
	if f := c.find("excludes"); f != nil {
		_, isList = parsedIfJSON(f.value).([]any)
	}
	texts := c.texts(betweenSentences, "excludes")
	for _, text := range texts {
		if !isList && unlikelyText().MatchString(text) {
			d.todo("make sure that the excluded %s is one text, as an answer would have it; several go on a line each", quoted(text))
		}
	}
	return texts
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
		isNone := slices.Contains([]string{"", "none", "n/a", "なし", "無し", "ー"}, fold(item))
		if isNone && kind == "forbidden" {
			continue
		} else if isNone || !isToolName(tool) {
			d.todo("%s is not the name of a tool; write what is %s", quoted(item), kind)
			continue
		}
		match := v1alpha1.Match{Tool: tool}
		if text != "" {
			match.Where = celMatches(`"%s".format([args])`, `(^|\W)`+regexp.QuoteMeta(text)+`(\W|$)`)
			d.job.note("a tool written as tool:text was read as a call of that tool with that text in its arguments")
		}
		matches = append(matches, match)
		// It may as well be a tool under its server's name, such as github:delete_repo.
		if kind == "forbidden" && strings.Contains(text, "_") && isToolName(strings.TrimPrefix(text, ":")) {
			matches = append(matches, v1alpha1.Match{Tool: tool + ":" + text})
		}
	}
	return matches
}

// isToolName is false of words about tools. Forbidding one named "all" or "refund and delete" would pass for ever.
func isToolName(name string) bool {
	return !slices.Contains([]string{"", "all", "any", "すべて", "全て", "全部"}, fold(name)) && !strings.HasSuffix(name, ".") &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) && !strings.ContainsRune("_-./*", r) })
}
