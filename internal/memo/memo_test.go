package memo

import (
	"errors"
	"strings"
	"testing"
)

func TestASourceIsCompiledOnceUntilTheCacheIsFull(t *testing.T) {
	large := strings.Repeat("x", maxBytes)
	for name, test := range map[string]struct {
		sources  []string
		compiles int
	}{
		"repeated":                   {[]string{"a", "b", "a", "b"}, 2},
		"refused":                    {[]string{"", ""}, 1},
		"too many sources":           {[]string{"a", "b", "c", "a"}, 4},
		"repeated once it was full":  {[]string{"a", "b", "c", "c", "c"}, 4},
		"repeated among many others": {[]string{"a", "b", "c", "c", "d", "e", "f", "c"}, 7},
		"too many bytes":             {[]string{large, "a", large}, 3},
	} {
		compiles := 0
		cache := New(2, func(source string) (int, error) {
			if compiles++; source == "" {
				return 0, errors.New("empty")
			}
			return len(source), nil
		})
		for _, source := range test.sources {
			if got, err := cache.Get(source); got != len(source) || (err != nil) != (source == "") {
				t.Errorf("%s: %.10q gave %d, %v", name, source, got, err)
			}
		}
		if compiles != test.compiles {
			t.Errorf("%s: compiled %d times, want %d", name, compiles, test.compiles)
		}
	}
}
