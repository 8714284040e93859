package store

import (
	"encoding/base64"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/test/seeded"
)

type fuzzedKey struct {
	Micros int64
	ID     string
}

// The input is a cursor before it is encoded.
var resuming = seeded.Property{
	Examples: []string{`{"Micros": 1799064000000000, "ID": "a/é"}`},
	Holds: func(t rapid.TB, text string) {
		for _, cursor := range []string{text, base64.RawURLEncoding.EncodeToString([]byte(text))} {
			var position, resumed fuzzedKey
			builder, err := startPage[string](Paging{After: cursor, Limit: 1}, &position)
			if errors.Is(err, ErrBadCursor) {
				continue
			} else if err != nil {
				t.Fatalf("%v", err)
			}
			page, err := builder.finish(builder.add("item", 1))
			if err == nil {
				_, err = startPage[string](Paging{After: page.Next}, &resumed)
			}
			if err != nil || page.Next == "" || resumed != position {
				t.Fatalf("%v is resumed at %v: %v", position, resumed, err)
			}
		}
	},
}

func FuzzCursor(f *testing.F) { resuming.Fuzz(f) }

func TestACursorIsRefusedOrKeepsItsPosition(t *testing.T) { resuming.Check(t) }
