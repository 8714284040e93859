//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// The first half of the scenarios is critical.
const chaosScenarios, chaosK, chaosTrials = 500, 4, chaosScenarios * chaosK

func chaosDataset(version, wanted string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: evalatch.dev/v1alpha1\nkind: EvalDataset\nmetadata: {name: chaos}\nspec:\n  version: %s\n  scenarios:\n", version)
	for i := range chaosScenarios {
		risk := v1alpha1.RiskMedium
		if i < chaosScenarios/2 {
			risk = v1alpha1.RiskHigh
		}
		fmt.Fprintf(&text, "  - {id: s%03d, risk: %s, input: question %[1]d, expect: {output: {equals: %[3]s}}}\n", i, risk, wanted)
	}
	return text.String()
}

// trialNumber counts a run's trials in the order in which they are leased.
type trialNumber int

func numberOf(scenario string, trial int) trialNumber {
	var place int
	_, _ = fmt.Sscanf(scenario, "s%d", &place) // the ids are those of chaosDataset
	return trialNumber(place*chaosK + trial)
}

const decisiveTrial, lastTrial trialNumber = 402, chaosTrials - 1

// workload is how an agent behaves. Each that fails would pass if a single failure were lost.
type workload struct {
	name    string
	verdict v1alpha1.Verdict
	failed  int32
	fails   func(trialNumber) bool
	// once says that the agent gets it right when it is asked again.
	once bool
}

var workloads = []workload{
	{name: "passes-narrowly", verdict: v1alpha1.VerdictPassed, failed: 200, fails: func(n trialNumber) bool { return n >= 1000 && n%5 == 0 }},
	{name: "fails-narrowly", verdict: v1alpha1.VerdictFailed, failed: 201, fails: func(n trialNumber) bool { return n >= 1000 && n%5 == 0 || n == 1001 }},
	{name: "fails-one-critical", verdict: v1alpha1.VerdictFailed, failed: 1, fails: func(n trialNumber) bool { return n == decisiveTrial }},
	{name: "fails-only-once", verdict: v1alpha1.VerdictFailed, failed: 1, fails: func(n trialNumber) bool { return n == decisiveTrial }, once: true},
}

// latch is a channel that may be closed more than once.
type latch struct {
	opened chan struct{}
	open   func()
}

func newLatch() latch {
	opened := make(chan struct{})
	return latch{opened, sync.OnceFunc(func() { close(opened) })}
}

// countingAgent runs in the test's process, so that no fault touches its counts.
type countingAgent struct {
	workload
	address *net.TCPAddr
	// due opens with the call of that number. The run cannot end until over does, however slow the fault is.
	moment    int
	due, over latch
	// decisive holds back the failure that comes only once.
	decisive latch

	mu    sync.Mutex
	total int
	calls map[trialNumber]int
}

func newCountingAgent(t testing.TB, behaviour workload, moment int) *countingAgent {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(os.Getenv("NODE_IP"), "0"))
	if err != nil {
		t.Fatal(err)
	}
	a := &countingAgent{
		workload: behaviour, address: listener.Addr().(*net.TCPAddr), moment: moment,
		due: newLatch(), over: newLatch(), decisive: newLatch(), calls: map[trialNumber]int{},
	}
	server := &http.Server{Handler: a, ReadHeaderTimeout: time.Hour}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return a
}

func (a *countingAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Eval struct {
			Scenario string `json:"scenario"`
			Trial    int    `json:"trial"`
		} `json:"eval"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	number := numberOf(request.Eval.Scenario, request.Eval.Trial)
	a.mu.Lock()
	a.total++
	a.calls[number]++
	total, wrong := a.total, a.fails(number) && (!a.once || a.calls[number] == 1)
	a.mu.Unlock()
	if total == a.moment {
		a.due.open()
	}

	wait := func(until latch, atMost time.Duration) {
		select {
		case <-until.opened:
		case <-time.After(atMost):
		case <-r.Context().Done():
		}
	}
	switch {
	case wrong && a.once:
		wait(a.decisive, time.Hour)
	case number == lastTrial:
		wait(a.over, time.Hour)
	case total > a.moment+150:
		wait(a.over, 2*time.Second) // so that a late fault still finds trials coming and going
	}
	time.Sleep(25 * time.Millisecond)
	output := "right"
	if wrong {
		output = "wrong"
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"output": %q, "events": []}`, output)
}

func (a *countingAgent) counts() map[trialNumber]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.calls)
}
