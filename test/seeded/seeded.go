// Package seeded makes the property tests of a package that imports it draw the same cases each time.
// Run them with -rapid.seed=0 to draw new ones.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // defines the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
