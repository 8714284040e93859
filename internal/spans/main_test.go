package spans_test

import (
	"flag"
	"testing"

	_ "pgregory.net/rapid" // defines the flag
)

// The property tests draw the same cases each time. Run them with -rapid.seed=0 to draw new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
