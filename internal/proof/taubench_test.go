package proof

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/test/taubench"
)

func TestTauBenchReferencesCatchEveryFault(t *testing.T) {
	path, found := taubench.Find()
	if !found {
		t.Skipf("the recording is not at %s", taubench.File)
	}
	records, err := taubench.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	// What should be planted is counted from the checks alone: one fault for each call, and one for each argument.
	var required, arguments, forbidden int
	text := string(records.WithReferences(records.DatasetB(), func(scenario *v1alpha1.Scenario) bool {
		suite, _ := check.NewCompiler().Compile(scenario)
		if !replay(suite, scenario.Reference).held() {
			return false
		}
		required, forbidden = required+len(scenario.Expect.Required), forbidden+len(scenario.Expect.Forbidden)
		for _, call := range scenario.Expect.Required {
			arguments += len(objectOf(call.Args))
		}
		return true
	}))
	proof := audited(t, text)
	equal(t, "references", proof.References, 35)
	equal(t, "calls, arguments and forbidden tools", [3]int{required, arguments, forbidden}, [3]int{29, 80, 189})
	equal(t, "faults", faultsOf(proof), fmt.Sprintf("DropCall %d/%[1]d AddForbidden %d/%[2]d BreakArgument %d/%[3]d", required, forbidden, arguments))
	equal(t, "findings", casesOf(proof, aboutChecks...), "")
	equal(t, "proven", proof.Proven, proof.Checks)

	misspelt := audited(t, strings.Replace(text, `{"tool":"cancel_reservation"}`, `{"tool":"cancel_reservaton"}`, 1))
	equal(t, "with a misspelt tool", casesOf(misspelt, aboutChecks...), `UnknownTool[task-2: forbidden names "cancel_reservaton"; did you mean "cancel_reservation"?]`)
	equal(t, "proven with it", misspelt.Proven, proof.Checks-1)
}
