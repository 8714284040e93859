package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

// answer is an output as the text checks see it. Both sides of a comparison are in Unicode's composed
// form, since é is the same word to a reader whether it is one code point or two.
type answer struct {
	text string
	// isJSON says that the output was not text, so that quotes and line breaks inside it are escaped.
	isJSON bool
}

func (a answer) contains(part string) bool {
	if strings.Contains(a.text, part) {
		return true
	}
	quoted := jsonvalue.String(part)
	return a.isJSON && strings.Contains(a.text, quoted[1:len(quoted)-1])
}

// remainsFit says whether a test is true of some stretch between the placeholders.
func (a answer) remainsFit(test func(answer) bool) bool {
	return slices.ContainsFunc(redact.Remains(a.text), func(part string) bool { return test(answer{part, a.isJSON}) })
}

// finding is a check for something that, once it is in a part of the output, is in the output.
func finding(found func(answer) bool, wanted bool, should, operand string) textCheck {
	return textCheck{
		func(output answer) bool { return found(output) == wanted },
		func(output answer) (holds, sure bool) { return wanted, output.remainsFit(found) },
		should, operand,
	}
}

// textCheck holds when test is true of the output.
type textCheck struct {
	test func(output answer) bool
	// settled says whether the test of a redacted output gives the same whatever was removed, and what it then gives.
	settled func(output answer) (holds, sure bool)
	// should and operand finish the sentence "the output should …".
	should, operand string
}

func (c textCheck) grade(t *trace.Trace) trace.Score {
	output, err := t.Output.Get("output")
	if err != nil {
		return unknown(err)
	}
	text, isText := output.(string)
	if !isText {
		text = jsonvalue.String(output)
	}
	seen := answer{norm.NFC.String(text), !isText}
	holds, sure := c.test(seen), true
	removed := removedFrom(text, t.Redacted)
	if removed != nil {
		holds, sure = c.settled(seen)
	}
	// Keys are written in order, which a removed one may have changed.
	if !sure || (removed != nil && hasRemovedKey(output)) {
		return unknown(removed)
	}
	if !holds {
		return broken("the output should %s %s, but is %s", c.should, jsonvalue.Excerpt(c.operand), jsonvalue.Excerpt(output))
	}
	return held("holds")
}

func (b *builder) output(spec *v1alpha1.Output) {
	before := len(b.checks)
	if spec.Equals != nil {
		want := norm.NFC.String(*spec.Equals)
		b.add("output.equals", textCheck{
			func(output answer) bool { return output.text == want },
			func(output answer) (holds, sure bool) { return false, !mayHaveBeen(output.text, want) },
			"equal", want,
		})
	}
	addEach(b, "output.contains", spec.Contains, func(place, part string) check {
		part = b.operand(place, part)
		return finding(func(output answer) bool { return output.contains(part) }, true, "contain", part)
	})
	addEach(b, "output.excludes", spec.Excludes, func(place, part string) check {
		part = b.operand(place, part)
		return finding(func(output answer) bool { return output.contains(part) }, false, "not contain", part)
	})
	addEach(b, "output.matches", spec.Matches, func(place, source string) check {
		pattern := cached(b, place, b.patterns, b.operand(place, source))
		matches := finding(func(output answer) bool { return pattern.MatchString(output.text) }, true, "match", source)
		if slices.ContainsFunc([]string{"^", "$", `\A`, `\z`, `\b`, `\B`}, func(anchor string) bool { return strings.Contains(source, anchor) }) {
			matches.settled = func(answer) (holds, sure bool) { return false, false } // it would take a placeholder for an end
		}
		return matches
	})
	if spec.Schema != nil {
		b.add("output.schema", outputSchema{b.schema("output.schema", spec.Schema)})
	}
	if len(b.checks) == before {
		b.refuse("output", "checks nothing; add equals, contains, excludes, matches or schema")
	}
}

func (b *builder) operand(place, text string) string {
	if text == "" {
		b.refuse(place, "is empty, and every output holds the empty text; fill it in or remove it")
	}
	return norm.NFC.String(text)
}

func compileRegexp(source string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w; write it in RE2 syntax, which has no lookaround or back-references", err)
	}
	return pattern, nil
}

type outputSchema struct{ *schema }

func (c outputSchema) grade(t *trace.Trace) trace.Score {
	output, err := t.Output.Get("output")
	if err != nil {
		return unknown(err)
	}
	// Prose would pass a schema that only lists required properties, so text must be JSON unless text is asked for.
	var unparsed error
	if text, isText := output.(string); isText && !c.wantsText {
		// What was removed may have kept it from being JSON, or may have been the whole of it.
		unparsed = removedFrom(text, t.Redacted)
		if output, err = jsonvalue.Parse([]byte(text)); err != nil {
			if unparsed != nil && !strings.Contains(strings.TrimSpace(strings.Join(redact.Remains(text), "")), " ") {
				return unknown(unparsed)
			}
			return broken("the output should be JSON, but is %s", jsonvalue.Excerpt(text))
		}
	}
	violation, err := c.judge("output", output, t.Redacted)
	if violation != "" {
		return broken("%s", violation)
	} else if err = cmp.Or(err, unparsed); err != nil {
		return unknown(err)
	}
	return held("fits the schema")
}
