// Package localschema compiles a JSON Schema that stands by itself: a $ref is never fetched.
package localschema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Compile compiles the schema in a field. describe words how it breaks the metaschema.
func Compile(compiler *jsonschema.Compiler, field string, document map[string]any, describe func(error) string) (*jsonschema.Schema, error) {
	location := "evalatch:///" + field
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, fmt.Errorf("is not a valid JSON Schema: %s", describe(invalid.Err))
	} else if err != nil {
		return nil, fmt.Errorf("is not a valid JSON Schema: %s", strings.ReplaceAll(err.Error(), location, ""))
	}
	return compiled, nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref is never fetched; copy it into $defs")
}
