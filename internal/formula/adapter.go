package formula

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Adapter presents JSON values to one evaluation without rounding a whole number.
type Adapter struct{ spoiled error }

// Spoil voids the evaluation. Returning the error would not do: inside a list or a map, CEL takes one as equal to anything.
func (a *Adapter) Spoil(err error) ref.Val {
	a.spoiled = cmp.Or(a.spoiled, err)
	return types.WrapErr(err)
}

// SpoiledBy is nil if the evaluation stands.
func (a *Adapter) SpoiledBy() error { return a.spoiled }

// NativeToValue implements types.Adapter.
func (a *Adapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, value)
	case []any:
		return types.NewDynamicList(a, value)
	case json.Number:
		return a.number(string(value))
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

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
