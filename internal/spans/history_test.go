package spans

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAHistoryReadsAsIfItHadNoMemory(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		`,{"role":"user","content":"a"}`, `, {"role":"assistant","content":"b]"}`, `,[{"role":"user","content":"c"}]`, `,1`, `2`, `,`, ` `, `]`, `,{"role":"user","content":"cut`,
	})
	rapid.Check(t, func(t *rapid.T) {
		var remembering history
		var said []string
		for range 8 {
			said = append(said[:rapid.IntRange(max(len(said)-2, 0), len(said)).Draw(t, "kept")], pieces.Draw(t, "piece"))
			text := "[" + strings.TrimPrefix(strings.Join(said, ""), ",") + "]"
			if got, want := remembering.read(text), readMessages(text); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s was read as %v, want %v", text, got, want)
			}
		}
	})
}
