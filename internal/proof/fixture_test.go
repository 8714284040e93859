package proof

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

func load(t testing.TB, text string) *dataset.Content {
	t.Helper()
	documents, err := strict.Documents("cases", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	content, err := dataset.FromDocuments("cases", documents, check.NewCompiler())
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func audit(t testing.TB, content *dataset.Content, keep int) *Report {
	t.Helper()
	report, err := Audit(t.Context(), content, keep, runtime.GOMAXPROCS(0))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func audited(t *testing.T, text string) *v1alpha1.Proof {
	t.Helper()
	proof, _ := audit(t, load(t, text), math.MaxInt).Conclude(History{}, false)
	return proof
}

// casesOf joins the examples of the findings with those reasons.
func casesOf(proof *v1alpha1.Proof, reasons ...v1alpha1.Reason) string {
	var all []string
	for _, reason := range reasons {
		for _, finding := range proof.Findings {
			if finding.Reason == reason {
				all = append(all, fmt.Sprintf("%s[%s]", reason, strings.Join(finding.Examples, " | ")))
			}
		}
	}
	return strings.Join(all, " ")
}

// faultsOf is such as "DropCall 1/1 SwapPair 0/1".
func faultsOf(proof *v1alpha1.Proof) string {
	var all []string
	for _, faults := range proof.Faults {
		all = append(all, fmt.Sprintf("%s %d/%d", faults.Kind, faults.Caught, faults.Planted))
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

const refund = `{output: Your refund is on its way., state: {orders: {a: {refunded: true, seen: true}}}, usage: {inputTokens: 5, outputTokens: 5, costUSD: 0.1}, events: [
  {state: check}, {tool: check_permission, args: {order: "1042"}, result: {ok: true}, startMicros: 1, endMicros: 2}, {state: pay},
  {approval: granted, args: {order: "1042"}},
  {tool: refund, args: {order: "1042", amount: 59.9, to: {iban: x}}, result: {ok: true}, startMicros: 3, endMicros: 4}]}`

func scenarioWith(expect, more string) string {
	return fmt.Sprintf("[{id: a, input: hi, expect: {%s}, reference: %s, %s}]", expect, refund, more)
}
