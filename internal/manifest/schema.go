package manifest

import (
	"embed"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

//go:generate go run ./schemagen ../../config/crd/bases schemas

//go:embed schemas/*.json
var schemaFiles embed.FS

// schema is the part of OpenAPI that the CRDs use. A test against a real API server holds its meaning to theirs.
type schema struct {
	Type       string             `json:"type"`
	Properties map[string]*schema `json:"properties"`
	Items      *schema            `json:"items"`
	Opaque     bool               `json:"x-kubernetes-preserve-unknown-fields"`
	Default    jsontext.Value     `json:"default"`

	Required      []string `json:"required"`
	Enum          []string `json:"enum"`
	Pattern       string   `json:"pattern"`
	Minimum       *float64 `json:"minimum"`
	Maximum       *float64 `json:"maximum"`
	MinLength     int      `json:"minLength"`
	MaxLength     int      `json:"maxLength"`
	MinItems      int      `json:"minItems"`
	MaxItems      int      `json:"maxItems"`
	MinProperties int      `json:"minProperties"`
	MaxProperties int      `json:"maxProperties"`
	Rules         []rule   `json:"x-kubernetes-validations"`
}

var (
	datasetSchema  = schemaOf(v1alpha1.KindEvalDataset)
	runSchema      = schemaOf(v1alpha1.KindEvalRun)
	gateSchema     = schemaOf(v1alpha1.KindReleaseGate)
	decisionSchema = schemaOf(v1alpha1.KindReleaseDecision)
)

// schemaOf reads the schema of a kind's spec on first use. A keyword that this package would ignore
// is a fault of the build, and fails every test of that kind.
func schemaOf(kind string) func() *schema {
	return sync.OnceValue(func() (spec *schema) {
		content, err := schemaFiles.ReadFile("schemas/" + kind + ".json")
		if err == nil {
			err = json.Unmarshal(content, &spec, json.RejectUnknownMembers(true))
		}
		if err != nil {
			panic(fmt.Sprintf("the schema of %s: %v", kind, err))
		}
		return spec
	})
}

// reading is a value as the API server sees it: with defaults, and without null fields.
type reading struct {
	schema    *schema
	value     any
	defaulted bool
	// skipsOpaque spares a dataset, which has no defaults to write back, from parsing its scenarios twice.
	skipsOpaque bool
}

func (r *reading) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	r.value, err = r.read(dec, r.schema)
	return err
}

func (r *reading) read(dec *jsontext.Decoder, s *schema) (any, error) {
	switch kind := dec.PeekKind(); {
	case s.Opaque && r.skipsOpaque:
		return map[string]any(nil), dec.SkipValue()
	case s.Opaque:
	case kind == '{':
		return r.object(dec, s)
	case kind == '[':
		return r.list(dec, s.Items)
	}
	raw, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	return jsonvalue.Parse(raw)
}

func (r *reading) object(dec *jsontext.Decoder, s *schema) (map[string]any, error) {
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	object := map[string]any{}
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		} else if token.Kind() == '}' {
			return object, r.fill(object, s)
		}
		name := token.String()
		field, known := s.Properties[name]
		if !known {
			return nil, fmt.Errorf("the CRD has no field %s", name)
		}
		value, err := r.read(dec, field)
		if err != nil {
			return nil, err
		} else if value != nil {
			object[name] = value
		}
	}
}

func (r *reading) fill(object map[string]any, s *schema) error {
	for name, field := range s.Properties {
		if _, given := object[name]; !given && field.Default != nil {
			fallback := reading{schema: field}
			if err := json.Unmarshal(field.Default, &fallback); err != nil {
				return err
			}
			object[name], r.defaulted = fallback.value, true
		}
	}
	return nil
}

func (r *reading) list(dec *jsontext.Decoder, items *schema) ([]any, error) {
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	list := []any{}
	for dec.PeekKind() != ']' {
		item, err := r.read(dec, items)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := dec.ReadToken()
	return list, err
}
