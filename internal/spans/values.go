package spans

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// Exporters differ in every detail, so these read a value of another shape as absent.

// first gives the first of those attributes that holds something.
func (a Attributes) first(keys ...string) any {
	for _, key := range keys {
		switch value := a[key]; value {
		case nil, "", "__REDACTED__": // the last is what OpenInference leaves of hidden content
		default:
			return value
		}
	}
	return nil
}

func (a Attributes) text(keys ...string) string {
	text, _ := a.first(keys...).(string)
	return text
}

// amount reads a count or a cost. Some stores turn numbers into text.
func (a Attributes) amount(keys ...string) *float64 {
	text := a.text(keys...)
	if number, isNumber := a.first(keys...).(json.Number); isNumber {
		text = string(number)
	}
	amount, err := strconv.ParseFloat(text, 64)
	if err != nil || amount < 0 || math.IsInf(amount, 0) || math.IsNaN(amount) {
		return nil
	}
	return &amount
}

// flag is nil unless the attribute is true or false.
func (a Attributes) flag(keys ...string) *bool {
	if flag, isBool := parsed(a.first(keys...)).(bool); isBool {
		return &flag
	}
	return nil
}

func (a Attributes) object(keys ...string) Attributes { return object(a.first(keys...)) }

func (a Attributes) list(keys ...string) []any {
	list, _ := parsed(a.first(keys...)).([]any)
	return list
}

// indexed gathers the list that an exporter flattened into PREFIX.0.x, PREFIX.1.x and so on.
func (a Attributes) indexed(prefix string) (items []Attributes) {
	byIndex := map[int]Attributes{}
	prefix += "."
	for key, value := range a {
		rest, inList := strings.CutPrefix(key, prefix)
		if !inList {
			continue
		}
		digits, field, _ := strings.Cut(rest, ".")
		if index, err := strconv.Atoi(digits); err == nil {
			if byIndex[index] == nil {
				byIndex[index] = Attributes{}
			}
			byIndex[index][field] = value
		}
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		items = append(items, byIndex[index])
	}
	return items
}

func object(value any) Attributes {
	fields, _ := parsed(value).(map[string]any)
	return fields
}

// parsed reads text that is JSON, and leaves all else as it is.
func parsed(value any) any {
	if text, isText := value.(string); isText {
		if inner, err := jsonvalue.Parse([]byte(text)); err == nil {
			return inner
		}
	}
	return value
}

func raw(value any) jsontext.Value {
	if value == nil {
		return nil
	}
	return jsonvalue.Append(nil, value)
}

// fill sets what is still unknown.
func fill[T comparable](field *T, value T) {
	var unknown T
	if *field == unknown {
		*field = value
	}
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func cutAt(text, separator string) string {
	before, _, _ := strings.Cut(text, separator)
	return before
}
