package mock

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/localschema"
	"github.com/evalatch/evalatch/internal/memo"
)

// schema is a tool's input schema. Keywords that JSON Schema does not know are let be, as it is often copied from a real server.
type schema struct {
	source   string
	compiled *jsonschema.Schema
}

var (
	anyArguments = &schema{source: `{"type":"object"}`}
	schemas      = memo.New(kept, compileSchema)
)

func compileSchema(source string) (*schema, error) {
	document, err := parseObject(source)
	if err != nil || document["type"] != "object" {
		return nil, errors.New("must be a JSON Schema of type object, such as {type: object, properties: {id: {type: string}}}")
	}
	compiled, err := localschema.Compile(jsonschema.NewCompiler(), "inputSchema", document, violations)
	if err != nil {
		return nil, err
	}
	return &schema{source, compiled}, nil
}

func (s *schema) check(args map[string]any) error {
	if s.compiled == nil {
		return nil
	}
	if err := localschema.Affordable(s.compiled, args); err != nil {
		return err
	}
	if err := s.compiled.Validate(args); err != nil {
		return fmt.Errorf("the arguments do not fit the tool's schema: %s", v1alpha1.Truncate(violations(err), 1000))
	}
	return nil
}

// violations are sorted, so that a model reads the same error each time.
func violations(err error) string {
	violation, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	if len(violation.Causes) == 0 {
		return violation.Error()
	}
	causes := make([]string, len(violation.Causes))
	for i, cause := range violation.Causes {
		causes[i] = violations(cause)
	}
	slices.Sort(causes)
	return strings.Join(causes[:min(len(causes), 3)], "; ")
}
