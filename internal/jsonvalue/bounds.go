package jsonvalue

import (
	"bytes"
	"fmt"
)

const (
	// MaxDepth is how far lists and objects may nest. It leaves room for the messages that wrap a value, which decoders refuse at 10,000.
	MaxDepth = 500
	// MaxItems is the most that all the lists of a document may hold. An item of two bytes can take hundreds once it is decoded.
	MaxItems = 500_000
)

// The errors of Bounded.
var (
	ErrTooDeep      = fmt.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
	ErrTooManyItems = fmt.Errorf("its lists hold more than the limit of %d items", MaxItems)
)

// Bounded refuses JSON that would take far more to decode than its size says. It leaves the syntax to the decoder.
func Bounded(data []byte) error {
	// Nearly every document is too small to pass either limit, which two quick counts show.
	if len(data) <= MaxItems && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= MaxDepth {
		return nil
	}
	var open [MaxDepth + 1]byte
	depth, items, itemDue := 0, 0, false
	for i := 0; i < len(data); i++ {
		c := data[i]
		if c <= ' ' {
			continue
		}
		if itemDue && c != ']' {
			if items++; items > MaxItems {
				return ErrTooManyItems
			}
		}
		switch c {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			if depth++; depth > MaxDepth {
				return ErrTooDeep
			}
			open[depth] = c
		case ']', '}':
			depth = max(depth-1, 0)
		}
		itemDue = c == '[' || (c == ',' && open[depth] == '[')
	}
	return nil
}
