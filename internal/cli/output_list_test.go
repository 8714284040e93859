package cli

import (
	"errors"
	"strings"
	"testing"
)

func TestAListIsWrittenTheSameInParts(t *testing.T) {
	for _, format := range []string{"json", "yaml"} {
		for _, length := range []int{0, 1, 200, 201, 400, 450} {
			items := make([]map[string]any, length)
			for i := range items {
				items[i] = map[string]any{"id": i, "text": "two\nlines\n\n"}
			}
			var whole, parts strings.Builder
			if err := errors.Join(encodeAs(&whole, format, items), encodeList(&parts, format, items)); err != nil || whole.String() != parts.String() {
				t.Errorf("%d items as %s differ: %v", length, format, err)
			}
		}
	}
}
