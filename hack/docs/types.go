package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// declaration is a type of the API package.
type declaration struct {
	doc        *ast.CommentGroup
	definition ast.Expr
}

type declarations map[string]declaration

func readDeclarations(folder string) (declarations, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		return nil, err
	}
	declared := declarations{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, node := range file.Decls {
			if group, ok := node.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				for _, spec := range group.Specs {
					spec := spec.(*ast.TypeSpec)
					declared[spec.Name.Name] = declaration{cmp.Or(spec.Doc, group.Doc), spec.Type}
				}
			}
		}
	}
	return declared, nil
}

// object is a struct as JSON has it: with the fields and rules of those that it embeds.
type object struct {
	comment
	fields []field
}

type field struct {
	comment
	name, kind string
	// refers names the objects that kind links to.
	refers []string
}

// readAs has the types of the fields that the API server keeps as written.
var readAs = map[string]string{
	"EvalDatasetSpec.scenarios": "[]Scenario", "EvalDatasetSpec.tools": "[]Tool", "EvalDatasetSpec.rubrics": "[]Rubric",
	"Production.tools": "[]Tool", "Evaluator.expect": "Expect",
}

// builtIn words the types that have no section of their own.
var builtIn = map[string]string{
	"string": "string", "bool": "boolean", "int32": "integer", "int64": "integer", "float64": "number",
	"Strings": "string, or list of string", "json.RawMessage": "any JSON", "runtime.RawExtension": "object",
	"metav1.Time": "time", "metav1.Condition": "Kubernetes condition",
}

// formats are the strings that are used too often to repeat their bounds each time.
var formats = []string{"Digest", "Duration", "ObjectName", "Quantity", "VersionName"}

// choices are the values that our own validator allows, where no marker lists them.
var choices = map[string]string{
	"Provenance": listed(v1alpha1.Provenances), "ToolClass": listed(v1alpha1.ToolClasses),
	"CallOutcome": listed(v1alpha1.CallOutcomes), "FailureCause": listed(v1alpha1.FailureCauses),
}

func listed[T ~string](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return code(words...)
}

func (d declarations) object(name string) (o object, err error) {
	definition, ok := d[name].definition.(*ast.StructType)
	if !ok {
		return o, fmt.Errorf("%s is no struct of the API", name)
	}
	if o.comment, err = readComment(d[name].doc); err != nil {
		return o, err
	}
	for _, written := range definition.Fields.List {
		if len(written.Names) == 0 {
			embedded, err := d.object(types.ExprString(written.Type))
			if err != nil {
				return o, err
			}
			o.fields, o.rules = append(o.fields, embedded.fields...), append(o.rules, embedded.rules...)
			continue
		}
		f, err := d.field(name, written)
		if err != nil {
			return o, fmt.Errorf("%s.%s: %w", name, written.Names[0], err)
		}
		o.fields = append(o.fields, f)
	}
	return o, nil
}

func (d declarations) field(owner string, written *ast.Field) (f field, err error) {
	if f.comment, err = readComment(written.Doc); err != nil {
		return f, err
	}
	if f.text == "" {
		return f, errors.New("it has no description; write a comment above it")
	}
	name, omitted, _ := strings.Cut(reflect.StructTag(strings.Trim(written.Tag.Value, "`")).Get("json"), ",")
	f.name, f.required = name, f.required || (!f.optional && omitted == "")
	expression, err := parser.ParseExpr(cmp.Or(readAs[owner+"."+name], types.ExprString(written.Type)))
	if err != nil {
		return f, err
	}
	f.kind, err = d.describe(expression, &f)
	return f, err
}

// describe words a type, and adds its bounds to the field's.
func (d declarations) describe(expression ast.Expr, f *field) (string, error) {
	switch expression := expression.(type) {
	case *ast.StarExpr:
		return d.describe(expression.X, f)
	case *ast.ArrayType:
		item, err := d.describe(expression.Elt, f)
		return "list of " + item, err
	case *ast.MapType:
		value, err := d.describe(expression.Value, f)
		return "map of " + value, err
	}
	name := types.ExprString(expression)
	declared, ours := d[name]
	switch _, isStruct := declared.definition.(*ast.StructType); {
	case builtIn[name] != "":
		return builtIn[name], nil
	case !ours:
		return "", fmt.Errorf("the type %s has no wording; give it one in hack/docs/types.go", name)
	case slices.Contains(formats, name):
		return linkTo("Formats", name), nil
	case isStruct:
		f.refers = append(f.refers, name)
		return linkTo(name, name), nil
	}
	named, err := readComment(declared.doc)
	if err != nil {
		return "", err
	}
	if choices[name] != "" {
		named.bounds = []string{choices[name]}
	}
	f.bounds, f.rules = append(f.bounds, named.bounds...), append(f.rules, named.rules...)
	return d.describe(declared.definition, f)
}
