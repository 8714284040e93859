package check

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/trace"
)

// textCheck holds when test is true of the output's text.
type textCheck struct {
	test func(output string) bool
	// should and operand finish the sentence "the output should …".
	should, operand string
}

func (c textCheck) grade(t *trace.Trace) trace.Score {
	output, err := t.OutputText()
	switch {
	case err != nil:
		return unknown(err)
	case !c.test(output):
		return broken("the output should %s %s, but is %s", c.should, jsonvalue.Excerpt(c.operand), jsonvalue.Excerpt(output))
	default:
		return held("holds")
	}
}

func (b *builder) output(spec *v1alpha1.Output) {
	before := len(b.checks)
	if want := spec.Equals; want != nil {
		b.add("output.equals", textCheck{func(output string) bool { return output == *want }, "equal", *want})
	}
	addEach(b, "output.contains", spec.Contains, func(place, part string) check {
		b.notEmpty(place, part)
		return textCheck{func(output string) bool { return strings.Contains(output, part) }, "contain", part}
	})
	addEach(b, "output.excludes", spec.Excludes, func(place, part string) check {
		b.notEmpty(place, part)
		return textCheck{func(output string) bool { return !strings.Contains(output, part) }, "not contain", part}
	})
	addEach(b, "output.matches", spec.Matches, func(place, source string) check {
		b.notEmpty(place, source)
		return textCheck{cached(b, place, cacheKey{"regexp", source}, compileRegexp).MatchString, "match", source}
	})
	if spec.Schema != nil {
		b.add("output.schema", outputSchema{b.schema("output.schema", spec.Schema)})
	}
	if len(b.checks) == before {
		b.refuse("output", "checks nothing; add equals, contains, excludes, matches or schema")
	}
}

func (b *builder) notEmpty(place, text string) {
	if text == "" {
		b.refuse(place, "is empty, and every output holds the empty text; fill it in or remove it")
	}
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
	if text, isText := output.(string); isText && !c.wantsText {
		if output, err = jsonvalue.Parse([]byte(text)); err != nil {
			return broken("the output should be JSON, but is %s", jsonvalue.Excerpt(text))
		}
	}
	if violation := c.violation("output", output); violation != "" {
		return broken("%s", violation)
	}
	return held("fits the schema")
}
