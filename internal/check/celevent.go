package check

import (
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/evalatch/evalatch/internal/trace"
)

// lazyEvent is an event as a CEL map. Most expressions pass most events by on their name, so the rest is parsed only once it is asked for.
type lazyEvent struct {
	values *values
	event  *trace.Event
	object traits.Mapper
}

func (e *lazyEvent) whole() traits.Mapper {
	if e.object == nil {
		e.object = e.values.eventObject(e.event)
	}
	return e.object
}

func (e *lazyEvent) Find(key ref.Val) (ref.Val, bool) {
	if name, _ := key.(types.String); name == types.String(e.event.Kind) {
		return e.values.NativeToValue(e.event.Name), true
	}
	return e.whole().Find(key)
}

func (*lazyEvent) Type() ref.Type    { return types.MapType }
func (*lazyEvent) IsZeroValue() bool { return false }

// AggregateSize keeps CEL from reading the event only to weigh it.
func (*lazyEvent) AggregateSize(types.AggregateSizer) uint32 { return 1 }

func (e *lazyEvent) Contains(key ref.Val) ref.Val { return e.whole().Contains(key) }
func (e *lazyEvent) ConvertToNative(to reflect.Type) (any, error) {
	return e.whole().ConvertToNative(to)
}
func (e *lazyEvent) ConvertToType(to ref.Type) ref.Val { return e.whole().ConvertToType(to) }
func (e *lazyEvent) Equal(other ref.Val) ref.Val       { return e.whole().Equal(other) }
func (e *lazyEvent) Get(key ref.Val) ref.Val           { return e.whole().Get(key) }
func (e *lazyEvent) Iterator() traits.Iterator         { return e.whole().Iterator() }
func (e *lazyEvent) Size() ref.Val                     { return e.whole().Size() }
func (e *lazyEvent) Value() any                        { return e.whole().Value() }
