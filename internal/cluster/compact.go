package cluster

import (
	"reflect"
	"unique"
)

// compact makes a decoded value smaller and leaves it equal: its lists lose their spare room, and its texts share memory
// with equal ones that were compacted shortly before. Retained runs are most of the cache, and much alike.
func compact(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		compact(value.Elem())
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanSet() {
				compact(field)
			}
		}
	case reflect.Slice:
		if value.Cap() > value.Len() {
			exact := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
			reflect.Copy(exact, value)
			value.Set(exact)
		}
		for i := range value.Len() {
			compact(value.Index(i))
		}
	case reflect.String:
		value.SetString(unique.Make(value.String()).Value())
	default:
	}
}
