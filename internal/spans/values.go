package spans

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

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
	value := a.first(keys...)
	if value == nil {
		return nil
	}
	text, _ := value.(string)
	if number, isNumber := value.(json.Number); isNumber {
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
	for key, value := range a {
		rest, inList := strings.CutPrefix(key, prefix)
		if !inList || !strings.HasPrefix(rest, ".") {
			continue
		}
		digits, field, _ := strings.Cut(rest[1:], ".")
		if index, err := strconv.Atoi(digits); err == nil {
			if byIndex[index] == nil {
				byIndex[index] = Attributes{}
			}
			byIndex[index][field] = value
		}
	}
	if len(byIndex) == 0 {
		return nil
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
	if text, isText := value.(string); isText && mayBeJSON(text) {
		if inner, err := jsonvalue.Parse([]byte(text)); err == nil {
			return inner
		}
	}
	return value
}

// mayBeJSON spares most plain text a copy and an error.
func mayBeJSON(text string) bool {
	return text != "" && strings.IndexByte("{[\"-0123456789tfn \t\r\n", text[0]) >= 0
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func raw(value any) jsontext.Value {
	if value == nil {
		return nil
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = jsonvalue.Append((*buffer)[:0], value)
	return slices.Clone(*buffer)
}

// fill sets what is still unknown.
func fill[T comparable](field *T, value T) {
	var unknown T
	if *field == unknown {
		*field = value
	}
}

func validText(text string) string {
	if utf8.ValidString(text) { // many times faster
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func cutAt(text, separator string) string {
	before, _, _ := strings.Cut(text, separator)
	return before
}
