package strict

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// Decode reads JSON into a struct, and reports every unknown field and every value of the wrong type.
// A null or an empty text counts as absent, except inside the fields named in noBlankIn, where it would drop something unnoticed.
func Decode[T any](data []byte, into *T, noBlankIn ...string) Problems {
	if err := jsonvalue.Bounded(data); err != nil {
		return Problems{{Message: err.Error()}}
	}
	shape := shapeCheck{root: reflect.TypeFor[T](), noBlankIn: noBlankIn}
	err := json.Unmarshal(data, &shape)
	if err == nil && shape.respell {
		data, err = jsonvalue.Canonical(data)
	}
	if err == nil && len(shape.problems) == 0 {
		err = json.Unmarshal(data, into)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.Err != nil {
		shape.problems.Add(Path(semantic.JSONPointer), "%v", semantic.Err)
	} else if err != nil {
		shape.problems.Add("", "%s", syntaxMessage(err))
	}
	return shape.problems
}

// Path writes a JSON pointer as people name a field: expect.required[0].tool.
func Path(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil {
			path.WriteString("[" + token + "]")
			continue
		}
		if path.Len() > 0 {
			path.WriteByte('.')
		}
		path.WriteString(token)
	}
	return path.String()
}

// shapeCheck walks JSON beside a Go type. A decoder alone would stop at the first problem and name Go types.
type shapeCheck struct {
	root      reflect.Type
	noBlankIn []string
	problems  Problems
	// respell says that a whole number is written as 6.0 or 1e3, which the decoder would refuse.
	respell bool
}

func (c *shapeCheck) UnmarshalJSONFrom(dec *jsontext.Decoder) error { return c.value(dec, c.root) }

func (c *shapeCheck) value(dec *jsontext.Decoder, goType reflect.Type) error {
	want, got := shapeOf(goType), dec.PeekKind()
	switch {
	case got == '{' && want.kind == '{':
		return c.object(dec, want)
	case got == '[' && want.kind == '[':
		return c.list(dec, want.element)
	}
	raw, err := dec.ReadValue()
	if err != nil {
		return err
	}
	if got == 'f' {
		got = 't'
	}
	switch {
	case got == 'n':
		c.blank(dec.StackPointer(), "")
	case string(raw) == `""` && (goType.Kind() == reflect.String || want.orString): // a pointer keeps an empty text
		c.blank(dec.StackPointer(), ", and put text that starts with ! in quotes")
	case got == '0' && want.whole && bytes.ContainsAny(raw, ".eE"):
		c.respell = true
		if exact, err := jsonvalue.Canonical(raw); err != nil || bytes.ContainsAny(exact, ".e") {
			c.problems.Add(Path(dec.StackPointer()), "must be a whole number, not %.40s", raw)
		}
	case got == want.kind, want.kind == 0, got == '"' && want.orString, want.orInteger && isInteger(raw):
	case want.kind == '"' && (got == '0' || got == 't'):
		c.problems.Add(Path(dec.StackPointer()), "must be text, but reads as %s; put it in quotes", raw)
	default:
		c.problems.Add(Path(dec.StackPointer()), "must be %s, not %s", kindNames[want.kind], kindNames[got])
	}
	return nil
}

func isInteger(raw jsontext.Value) bool {
	_, err := strconv.ParseInt(string(raw), 10, 64)
	return err == nil
}

var kindNames = map[jsontext.Kind]string{
	'{': "a mapping of fields", '[': "a list", '"': "text", '0': "a number", 't': "true or false",
}

func (c *shapeCheck) blank(pointer jsontext.Pointer, advice string) {
	for _, field := range c.noBlankIn {
		if strings.HasPrefix(string(pointer), "/"+field+"/") {
			c.problems.Add(Path(pointer), "is empty; fill it in or remove it%s", advice)
		}
	}
}

func (c *shapeCheck) object(dec *jsontext.Decoder, want *shape) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name, goType := token.String(), want.element
		if goType == nil {
			goType = want.fields[name]
		}
		if goType == nil {
			c.problems.Add(Path(dec.StackPointer()), "unknown field; %s", Advise(name, want.names))
			err = dec.SkipValue()
		} else {
			err = c.value(dec, goType)
		}
		if err != nil {
			return err
		}
	}
}

func (c *shapeCheck) list(dec *jsontext.Decoder, element reflect.Type) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != ']' {
		if err := c.value(dec, element); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

// shape is the JSON that a Go type takes.
type shape struct {
	kind      jsontext.Kind // zero for a type that decodes itself
	whole     bool
	orString  bool
	orInteger bool
	element   reflect.Type // of a list or a map
	fields    map[string]reflect.Type
	names     []string
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(goType reflect.Type) *shape {
	if known, ok := shapes.Load(goType); ok {
		return known.(*shape)
	}
	described := describe(goType)
	shapes.Store(goType, described)
	return described
}

func describe(goType reflect.Type) *shape {
	decodesItself := reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]())
	hasShortForm := goType.Implements(reflect.TypeFor[interface{ ShortForm() }]())
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		return shapeOf(goType.Elem())
	case decodesItself && kind == reflect.Slice && goType.Elem().Kind() == reflect.String:
		return &shape{kind: '[', element: goType.Elem(), orString: true}
	case decodesItself && kind == reflect.String:
		return &shape{kind: '"', orInteger: true}
	case decodesItself && !hasShortForm:
		return &shape{}
	case kind == reflect.Struct:
		described := &shape{kind: '{', fields: map[string]reflect.Type{}, orString: hasShortForm}
		described.addFields(goType)
		return described
	case kind == reflect.Map:
		return &shape{kind: '{', element: goType.Elem()}
	case kind == reflect.Slice:
		return &shape{kind: '[', element: goType.Elem()}
	case kind == reflect.String:
		return &shape{kind: '"'}
	case kind == reflect.Bool:
		return &shape{kind: 't'}
	default:
		return &shape{kind: '0', whole: kind != reflect.Float64}
	}
}

func (s *shape) addFields(goType reflect.Type) {
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			s.addFields(field.Type)
		} else if name != "-" {
			s.fields[name] = field.Type
			s.names = append(s.names, name)
		}
	}
}
