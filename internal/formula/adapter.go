package formula

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// Adapter presents JSON values to one evaluation without rounding a whole number.
type Adapter struct {
	// Unknown, if set, is asked about each value that the evaluation reads, and its error voids the evaluation.
	Unknown   func(value any) error
	spoiled   error
	reads     int
	unbounded bool
}

// Spoil voids the evaluation. Returning the error would not do: inside a list or a map, CEL takes one as equal to anything.
func (a *Adapter) Spoil(err error) ref.Val {
	a.spoiled = cmp.Or(a.spoiled, err)
	return types.WrapErr(err)
}

// SpoiledBy is nil if the evaluation stands.
func (a *Adapter) SpoiledBy() error { return a.spoiled }

// NativeToValue implements types.Adapter.
func (a *Adapter) NativeToValue(value any) ref.Val {
	if a.reads++; a.reads > MaxReads && !a.unbounded {
		stop(errReadsMuch)
	}
	if a.Unknown != nil {
		if err := a.Unknown(value); err != nil {
			return a.Spoil(err)
		}
	}
	switch value := value.(type) {
	case map[string]any:
		return adaptedMap{types.NewStringInterfaceMap(a, value)}
	case []any:
		return adaptedList{types.NewDynamicList(a, value)}
	case json.Number:
		return a.number(string(value))
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

// These hide Fold, with which a loop over two variables would take the members past the Adapter.
type (
	adaptedMap  struct{ traits.Mapper }
	adaptedList struct{ traits.Lister }
)

func (m adaptedMap) IsZeroValue() bool  { return m.Size() == types.IntZero }
func (l adaptedList) IsZeroValue() bool { return l.Size() == types.IntZero }

func (a *Adapter) number(text string) ref.Val {
	whole, isWhole := new(big.Int).SetString(text, 10)
	switch {
	case isWhole && whole.IsInt64():
		return types.Int(whole.Int64())
	case isWhole && whole.IsUint64():
		return types.Uint(whole.Uint64())
	}
	approximate, err := strconv.ParseFloat(text, 64)
	if err != nil || (isWhole && strconv.FormatFloat(approximate, 'f', -1, 64) != text) {
		return a.Spoil(fmt.Errorf("%.40s has more digits than CEL can hold; compare it with args or state", text))
	}
	return types.Double(approximate)
}
