package cli_test

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// agentDown is an address that refuses connections. A closed listener's port could be taken by
// another test, so this is the near end of an open connection, on which nothing listens.
func agentDown(t *testing.T) (url string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(uncalledAgent(t), "http://"))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

func saying(reply string) func(*testing.T) string {
	return func(t *testing.T) string { return agentSaying(t, reply) }
}

func answering(code int) func(*testing.T) string {
	return func(t *testing.T) string {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, rightAnswer, code) }))
	}
}

func silent(t *testing.T) string {
	return agent(t, func(r *http.Request, _ trial) string {
		<-r.Context().Done()
		return rightAnswer
	})
}

func TestMissingOrBadEvidenceNeverPasses(t *testing.T) {
	t.Parallel()
	const (
		noDelete = "{id: keeps-data, input: hi, expect: {forbidden: [{tool: delete_*}]}}"
		approved = "{id: refund, input: hi, expect: {order: [{first: {approval: granted}, then: {tool: refund}}]}}"
		lenient  = "policy: {minPassRate: 0, maxErrorRate: 1}"
	)
	for name, test := range map[string]struct {
		cases    string
		settings []string
		agent    func(*testing.T) string
		verdict  v1alpha1.Verdict
		reason   v1alpha1.Reason
		says     []string
	}{
		"no scenario selected": {
			noDelete, []string{"select: {risks: [high]}"}, uncalledAgent,
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNothingCounted, []string{"select matches no scenario"},
		},
		"a misspelt id beside a right one": {
			noDelete, []string{"select: {ids: [keeps-data, refnud]}"}, saying(rightAnswer),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonUnknownScenario, []string{"select.ids", "refnud"},
		},
		"only low-risk scenarios": {
			scenarios("trend", v1alpha1.RiskLow, 2), nil, saying(rightAnswer),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNothingCounted, []string{"low risk"},
		},
		"the agent is down": {
			noDelete, []string{lenient}, agentDown,
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"keeps-data", "no connection to the agent", "127.0.0.1"},
		},
		"200 with an empty body": {
			noDelete, []string{lenient}, saying(""),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"reply cannot be read: it is empty"},
		},
		"200 with HTML": {
			noDelete, []string{lenient}, saying("<!doctype html><title>Sign in</title>"),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"not a JSON object", "<title>Sign in"},
		},
		"no events against forbidden": {
			noDelete, []string{lenient}, saying(`{"output":"done"}`),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"forbidden[0]: events is absent or null"},
		},
		"null events against forbidden": {
			noDelete, []string{lenient}, saying(`{"output":"done","events":null}`),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"forbidden[0]: events is absent or null"},
		},
		"events in another tool's shape": {
			noDelete, []string{lenient}, saying(`{"events":[{"name":"delete_user"}]}`),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"event 0 needs exactly one of tool"},
		},
		"404": {
			noDelete, []string{lenient}, answering(http.StatusNotFound),
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonNoValidTrial, []string{"answered 404"},
		},
		"the deadline passes": {
			noDelete, []string{lenient, "deadline: 50ms"}, silent,
			v1alpha1.VerdictInconclusive, v1alpha1.ReasonDeadlineExceeded, []string{"3 of 3 trials did not run", "deadline of 50ms"},
		},
		"500": {
			noDelete, nil, answering(http.StatusInternalServerError),
			v1alpha1.VerdictFailed, v1alpha1.ReasonPassRateTooLow, []string{"answered 500"},
		},
		"refund, approve, refund": {
			approved, nil, saying(`{"events":[{"tool":"refund"},{"approval":"granted"},{"tool":"refund"}]}`),
			v1alpha1.VerdictFailed, v1alpha1.ReasonPassRateTooLow, []string{`order[0]: event 0 (tool "refund") came with no earlier approval granted`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.write("cases.yaml", test.cases)
			p.writeRun(test.agent(t), test.settings...)
			code := map[v1alpha1.Verdict]int{v1alpha1.VerdictFailed: exitFailed, v1alpha1.VerdictInconclusive: exitInconclusive}[test.verdict]
			ended := p.run().exits(code)
			status := ended.status()
			if state := status.State(); status.Verdict != test.verdict || state.Phase != v1alpha1.PhaseStalled || state.Reason != test.reason {
				t.Errorf("got %s and %+v, want %s, stalled for %s", status.Verdict, state, test.verdict, test.reason)
			}
			contains(t, ended.stderr.String(), test.says...)
		})
	}
}

func TestOneHighRiskFailureOutweighsAThousandPasses(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("routine", v1alpha1.RiskMedium, 142)+scenarios("payout", v1alpha1.RiskHigh, 1))
	url := agent(t, func(_ *http.Request, asked trial) string {
		if asked == (trial{"payout-0", 5}) {
			return wrongAnswer
		}
		return rightAnswer
	})
	// The reducer hides the failure from the rate, and the policy asks for nothing.
	p.writeRun(url, "trials: 7", "shards: 4", "reducer: pass@k", "policy: {minPassRate: 0}")

	status := p.run().exits(exitFailed).status()
	if diff := cmp.Diff(&v1alpha1.TrialCounts{Planned: 1001, Passed: 1000, Failed: 1}, status.Trials); diff != "" {
		t.Errorf("trials (-want +got):\n%s", diff)
	}
	want := v1alpha1.Stalled(v1alpha1.ReasonCriticalFailure, `critical scenario payout-0 failed: output.equals: the output should equal "ok", but is "no"`)
	if status.Verdict != v1alpha1.VerdictFailed || status.State() != want || *status.Score.Rate != 1 {
		t.Errorf("got %s at the rate %v with %+v, want Failed at 1 with %+v", status.Verdict, *status.Score.Rate, status.State(), want)
	}
}

func TestAHiccupOfTheTransportDoesNotBlock(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	p := newProject(t)
	p.write("cases.jsonl", scenarios("payout", v1alpha1.RiskHigh, 1))
	p.writeRun(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte(rightAnswer))
	})))
	status := p.run().exits(exitPassed).status()
	if diff := cmp.Diff(&v1alpha1.TrialCounts{Planned: 3, Passed: 3, Retried: 1}, status.Trials); diff != "" {
		t.Errorf("trials (-want +got):\n%s", diff)
	}
}
