package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/evalatch/evalatch/internal/localschema"
	"github.com/evalatch/evalatch/internal/strict"
)

// schema is a compiled JSON Schema.
type schema struct {
	compiled  *jsonschema.Schema
	wantsText bool
}

func (b *builder) schema(place string, source json.RawMessage) *schema {
	if source == nil {
		b.refuse(place, "is required; write a JSON Schema such as {type: object, required: [id]}")
		return nil
	}
	return cached(b, place, b.schemas, string(source))
}

func compileSchema(source string) (*schema, error) {
	const advice = "must be a JSON Schema that can refuse something, such as {type: object, required: [id]}"
	document, err := parseObject([]byte(source), advice)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(document)), constrains) {
		return nil, errors.New(advice)
	}
	if err := refuseIgnored("", document); err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiled, err := localschema.Compile(compiler, "schema", document, func(err error) string { return describeViolation("schema", err) })
	if err != nil {
		return nil, err
	}
	return &schema{compiled: compiled, wantsText: describesText(document)}, nil
}

// describesText says whether a schema allows text by its type or, having none, constrains text.
func describesText(schema any) bool {
	document, _ := schema.(map[string]any)
	if kinds, typed := document["type"]; typed {
		several, _ := kinds.([]any)
		return kinds == "string" || slices.Contains(several, any("string"))
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		// Every branch must, since prose would pass one that only lists required properties.
		branches, _ := document[keyword].([]any)
		if len(branches) > 0 && !slices.ContainsFunc(branches, func(branch any) bool { return !describesText(branch) }) {
			return true
		}
	}
	choices, _ := document["enum"].([]any)
	isText := func(value any) bool { _, is := value.(string); return is }
	return isText(document["const"]) || slices.ContainsFunc(choices, isText) ||
		slices.ContainsFunc([]string{"format", "maxLength", "minLength", "pattern"}, func(keyword string) bool { return document[keyword] != nil })
}

// violation is empty if the value fits.
func (s *schema) violation(root string, value any) string {
	if err := s.compiled.Validate(value); err != nil {
		return describeViolation(root, err)
	}
	return ""
}

func describeViolation(root string, err error) string {
	violation, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	printer := message.NewPrinter(language.English)
	var leaves []string
	var collect func(*jsonschema.ValidationError)
	collect = func(v *jsonschema.ValidationError) {
		if len(v.Causes) == 0 {
			place := strings.Join(append([]string{root}, v.InstanceLocation...), ".")
			leaves = append(leaves, place+": "+v.ErrorKind.LocalizedString(printer))
		}
		for _, cause := range v.Causes {
			collect(cause)
		}
	}
	collect(violation)
	slices.Sort(leaves) // the validator visits properties in map order
	return strings.Join(leaves[:min(len(leaves), 3)], "; ")
}

// JSON Schema ignores a keyword or format that it does not know, so a misspelt one would pass for ever.
var (
	keywordsOfSchemas = strings.Fields(`additionalItems additionalProperties allOf anyOf contains else if items not oneOf
		prefixItems propertyNames then unevaluatedItems unevaluatedProperties`)
	keywordsOfNamedSchemas = strings.Fields(`$defs definitions dependencies dependentSchemas patternProperties properties`)
	// annotations refuse nothing by themselves.
	annotations = strings.Fields(`$anchor $comment $defs $dynamicAnchor $id $recursiveAnchor $schema contentEncoding
		contentMediaType default definitions deprecated description discriminator example examples readOnly title writeOnly`)
	keywords = slices.Concat(keywordsOfSchemas, keywordsOfNamedSchemas, annotations, strings.Fields(`
		$dynamicRef $recursiveRef $ref const dependentRequired enum exclusiveMaximum exclusiveMinimum format maxContains
		maxItems maxLength maxProperties maximum minContains minItems minLength minProperties minimum multipleOf pattern
		required type uniqueItems`))
	formats = strings.Fields(`date date-time duration email hostname ipv4 ipv6 iri iri-reference json-pointer period regex
		relative-json-pointer semver time uri uri-reference uri-template uuid`)
)

func constrains(keyword string) bool {
	return !slices.Contains(annotations, keyword) && !strings.HasPrefix(keyword, "x-")
}

func refuseIgnored(path string, value any) error {
	var errs []error
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			errs = append(errs, refuseIgnored(indexed(strings.TrimSuffix(path, "."), i)+".", item))
		}
	case map[string]any:
		for _, keyword := range slices.Sorted(maps.Keys(value)) {
			errs = append(errs, refuseIgnoredKeyword(path, keyword, value[keyword]))
		}
	}
	return errors.Join(errs...)
}

func refuseIgnoredKeyword(path, keyword string, value any) error {
	switch {
	case slices.Contains(keywordsOfSchemas, keyword):
		return refuseIgnored(path+keyword+".", value)
	case slices.Contains(keywordsOfNamedSchemas, keyword):
		named, _ := value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			if err := refuseIgnored(path+keyword+"."+name+".", named[name]); err != nil {
				return err
			}
		}
	case keyword == "format":
		if format, _ := value.(string); !slices.Contains(formats, format) {
			return fmt.Errorf("%sformat %q would not be checked; %s", path, format, strict.Advise(format, formats))
		}
	case !slices.Contains(keywords, keyword) && !strings.HasPrefix(keyword, "x-"):
		advice := "put a property under properties, and start a note's name with x-"
		if meant, ok := strict.Closest(keyword, keywords); ok {
			advice = fmt.Sprintf("did you mean %q?", meant)
		}
		return fmt.Errorf("%s%s is no JSON Schema keyword and would be ignored; %s", path, keyword, advice)
	}
	return nil
}
