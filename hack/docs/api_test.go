package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type schema struct {
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
	Required, Enum              []string
	Default                     json.RawMessage
	Minimum, Maximum            *float64
	MaxItems, MaxLength         *float64
}

// The reference reads the markers as controller-gen does, or it would describe another API.
func TestTheReferenceAgreesWithTheCRDs(t *testing.T) {
	declared, err := readDeclarations("../../api/v1alpha1")
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob("../../config/crd/bases/*.yaml")
	if len(paths) != len(parts)-1 { // one part is the scenarios
		t.Fatalf("there are %d CRDs; give each kind a part in api.go", len(paths))
	}
	for _, path := range paths {
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema schema }
				}
			}
		}
		content, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(content, &crd)
		}
		if err != nil {
			t.Fatal(err)
		}
		top := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties
		compare(t, declared, crd.Spec.Names.Kind+"Spec", top["spec"])
		compare(t, declared, crd.Spec.Names.Kind+"Status", top["status"])
	}
}

func compare(t *testing.T, declared declarations, name string, want *schema) {
	o, err := declared.object(name)
	if err != nil {
		t.Fatal(err)
	}
	unlisted := maps.Clone(want.Properties)
	for _, f := range o.fields {
		property := want.Properties[f.name]
		if delete(unlisted, f.name); property == nil {
			t.Fatalf("the CRD has no %s.%s", name, f.name)
		}
		if f.required != slices.Contains(want.Required, f.name) || f.initial != strings.Trim(string(property.Default), `"`) {
			t.Errorf("%s.%s is shown with required=%t and the default %q", name, f.name, f.required, f.initial)
		}
		for _, bound := range property.bounds() {
			if !slices.Contains(f.bounds, bound) && !strings.HasSuffix(f.kind, "(#formats)") {
				t.Errorf("%s.%s lacks %q in %q", name, f.name, bound, f.bounds)
			}
		}
		if inner := property.innermost(); len(f.refers) > 0 && readAs[name+"."+f.name] == "" {
			compare(t, declared, f.refers[0], inner)
		}
	}
	for missing := range unlisted {
		t.Errorf("the reference has no %s.%s", name, missing)
	}
}

func (s *schema) bounds() (bounds []string) {
	for marker, value := range map[string]*float64{"Minimum": s.Minimum, "Maximum": s.Maximum, "MaxItems": s.MaxItems, "MaxLength": s.MaxLength} {
		if value != nil {
			bounds = append(bounds, fmt.Sprintf(boundWording[marker], strconv.FormatFloat(*value, 'f', -1, 64)))
		}
	}
	if s.Enum != nil {
		bounds = append(bounds, code(s.Enum...))
	}
	return bounds
}

func (s *schema) innermost() *schema {
	for _, inner := range []*schema{s.Items, s.AdditionalProperties} {
		if inner != nil {
			return inner.innermost()
		}
	}
	return s
}
