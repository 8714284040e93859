package main

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// scenarioTypes defines Scenario, every type in one, and a dataset's Defaults.
func scenarioTypes() (json.RawMessage, error) {
	text := &jsonschema.Schema{Type: "string"}
	special := map[reflect.Type]jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():       {Comments: "any JSON"},
		reflect.TypeFor[v1alpha1.Strings]():      {AnyOf: []*jsonschema.Schema{text, {Type: "array", Items: text}}},
		reflect.TypeFor[v1alpha1.Risk]():         oneOf(v1alpha1.Risks),
		reflect.TypeFor[v1alpha1.Tier]():         oneOf(v1alpha1.Tiers),
		reflect.TypeFor[v1alpha1.Provenance]():   oneOf(v1alpha1.Provenances),
		reflect.TypeFor[v1alpha1.CallOutcome]():  oneOf(v1alpha1.CallOutcomes),
		reflect.TypeFor[v1alpha1.ToolClass]():    oneOf(v1alpha1.ToolClasses),
		reflect.TypeFor[v1alpha1.FailureCause](): oneOf(v1alpha1.FailureCauses),
	}
	reflector := jsonschema.Reflector{Mapper: func(t reflect.Type) *jsonschema.Schema {
		if schema, ok := special[t]; ok {
			return &schema
		}
		return nil
	}}
	if err := reflector.AddGoComments("github.com/evalatch/evalatch", "api/v1alpha1"); err != nil {
		return nil, err
	}
	for name, comment := range reflector.CommentMap {
		reflector.CommentMap[name] = unwrap(comment)
	}
	types := reflector.Reflect(&v1alpha1.Scenario{}).Definitions

	// Checks may all come from the turns or the dataset's defaults.
	types["Scenario"].Required = []string{"id"}
	// A rubric may be a name alone.
	types["Rubric"].Type, types["Rubric"].Extras = "", object{"type": []string{"object", "string"}}
	types["Defaults"] = &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	for _, name := range []string{"expect", "context", "initialState", "setup", "teardown", "probes"} {
		types["Defaults"].Properties.Set(name, types["Scenario"].Properties.Value(name))
	}
	content, err := json.Marshal(types)
	return bytes.ReplaceAll(content, []byte(`"#/$defs/`), []byte(`"#/definitions/`)), err
}

func oneOf[T ~string](values []T) jsonschema.Schema {
	schema := jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}
