package dataset

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Shortfall is how one set of checks falls short of another, by the rules that hold a scenario to its dataset's defaults.
type Shortfall struct {
	// Completed is the checks with whatever only the others asked for added.
	Completed *v1alpha1.Expect
	// Looser and Different are the fields that ask for less, and for something else, such as limits.tokens and allowed[1].
	Looser, Different []string
}

// ShortfallOf takes checks in canonical form, and writes to the first.
func ShortfallOf(checks, others *v1alpha1.Expect) Shortfall {
	// A field that is left out means its plain default here, and not that of the others.
	if leaks := checks.NoLeaks; leaks != nil {
		leaks.Secrets, leaks.PersonalData = cmp.Or(leaks.Secrets, new(true)), cmp.Or(leaks.PersonalData, new(true))
		leaks.Allow, leaks.AllowIn = append(v1alpha1.Strings{}, leaks.Allow...), append(v1alpha1.Strings{}, leaks.AllowIn...)
	}
	var m merger
	m.expect(checks, others)
	checks.NoLeaks = withoutNoLeaksDefaults(checks.NoLeaks)
	shortfall := Shortfall{Completed: checks}
	for _, problem := range m.problems {
		if field := strings.TrimPrefix(problem.Place, "expect."); problem.Message == weakensDefault {
			shortfall.Looser = append(shortfall.Looser, field)
		} else {
			shortfall.Different = append(shortfall.Different, field)
		}
	}
	return shortfall
}
