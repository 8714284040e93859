package checker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/judges"
)

const exampleTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

type storeFunc func(context.Context, []label.OutsideScore) error

func (f storeFunc) AddScores(ctx context.Context, scores []label.OutsideScore) error {
	return f(ctx, scores)
}

func newService(t *testing.T, c *Checker, scores Store) *Service {
	s := NewService(c, scores, slog.New(slog.DiscardHandler))
	s.testOnce(t.Context())
	return s
}

func send(s *Service, method, path, body string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(context.Background(), method, path, strings.NewReader(body))
	r.Header.Set("Traceparent", "00-"+exampleTrace+"-00f067aa0ba902b7-01")
	s.routes().ServeHTTP(w, r)
	return w
}

// answers also wants the status, the boolean and the outcome to agree.
func answers(t *testing.T, w *httptest.ResponseRecorder, status int, says string) (v Verdict) {
	t.Helper()
	must(t, json.Unmarshal(w.Body.Bytes(), &v))
	if w.Code != status || !strings.Contains(v.Message, says) || v.Usable != (status == http.StatusOK) || v.Usable != (v.Outcome == trace.Pass) {
		t.Errorf("want %d and %q, got %d: %.500s", status, says, w.Code, w.Body)
	}
	return v
}

func post(s *Service, body string) *httptest.ResponseRecorder {
	return send(s, http.MethodPost, "/check", body)
}

func reports(t *testing.T, s *Service, series ...string) {
	t.Helper()
	page := strings.NewReplacer(`checker="research",`, "", `,checker="research"`, "", `{checker="research"}`, "").Replace(send(s, http.MethodGet, "/metrics", "").Body.String())
	for _, line := range series {
		if !strings.Contains(page, "\nevalatch_checker_"+line+"\n") {
			t.Errorf("want %s among %q", line, slices.DeleteFunc(strings.Split(page, "\n"), func(l string) bool { return !strings.HasPrefix(l, "evalatch") }))
		}
	}
}

func TestBadRequestsAreNeverUsableAndNoRejections(t *testing.T) {
	s := newService(t, newChecker(t, example), nil)
	for says, body := range map[string]string{
		"invalid JSON":                  good[:50],
		"after top-level value":         good + good,
		"task: is required":             `null`,
		"must be a mapping":             `[]`,
		"result is given twice":         fanOutJSON(price, stockSaying(`null, "result": {"answer": 1}`)),
		"usable: unknown field":         `{"usable": true, ` + good[1:],
		"branches[0].name: must name":   fanOutJSON(`{"name": "a\nb"}`),
		"branches[1].name: must name":   fanOutJSON(price, `null`),
		"confidence: must be a number":  fanOutJSON(`{"name": "a", "confidence": "high"}`),
		"has 65, and the limit is 64":   fanOutJSON(slices.Repeat([]string{price}, 65)...),
		"bytes, and the limit is 65536": `{"task": "` + strings.Repeat("a", maxTaskBytes) + `"}`,
	} {
		answers(t, post(s, body), http.StatusBadRequest, says)
	}
	answers(t, post(s, good+strings.Repeat(" ", maxBodyBytes)), http.StatusRequestEntityTooLarge, "1 MiB")
	for _, route := range []string{"GET /check", "POST /", "POST /readyz", "OPTIONS /check"} {
		method, path, _ := strings.Cut(route, " ")
		answers(t, send(s, method, path, good), http.StatusNotFound, "POST the fan-out")
	}
	reports(t, s, `verdicts_total{outcome="Fail"} 0`, `refused_requests_total{reason="invalid"} 15`, `refused_requests_total{reason="tooLarge"} 1`)
}

func TestOnlyCallersCountInTheRejectionRate(t *testing.T) {
	c, _ := newJudged(t, example, honest)
	s := newService(t, c, nil)
	reports(t, s, `verdicts_total{outcome="Pass"} 0`, `verdicts_total{outcome="Fail"} 0`, `rejections_total{check="offTopic"} 0`,
		`self_tests_total{result="passed"} 1`, `self_tests_total{result="acceptedBad"} 0`, "pending_verdicts 0", "dropped_verdicts_total 0")
	answers(t, post(s, good), http.StatusOK, "holds")
	answers(t, post(s, fanOutJSON()), http.StatusUnprocessableEntity, "missing[price]")
	reports(t, s, `verdicts_total{outcome="Pass"} 1`, `verdicts_total{outcome="Fail"} 1`, `rejections_total{check="missing"} 1`, "pending_verdicts 2")
}

func TestOnlyABadOutputThatGetsThroughEndsReadiness(t *testing.T) {
	var script atomic.Pointer[judges.Script]
	script.Store(new(judges.Script(honest)))
	c, _ := newJudged(t, example, func(q judges.Question) judges.Reply { return (*script.Load())(q) })
	s := newService(t, c, nil)
	for _, step := range []struct {
		script       judges.Script
		ready, check int
		says         string
	}{
		{judges.Garbled, http.StatusOK, http.StatusServiceUnavailable, "contradiction: "},
		{honest, http.StatusOK, http.StatusOK, "holds"},
		{judges.AlwaysPass, http.StatusServiceUnavailable, http.StatusServiceUnavailable, "self-test: acceptedBad: offTopic[price]"},
		{honest, http.StatusServiceUnavailable, http.StatusServiceUnavailable, "acceptedBad"},
		{honest, http.StatusServiceUnavailable, http.StatusServiceUnavailable, "acceptedBad"},
		{honest, http.StatusOK, http.StatusOK, "holds"},
	} {
		script.Store(&step.script)
		s.testOnce(t.Context())
		same(t, "readiness", step.ready, send(s, http.MethodGet, "/readyz", "").Code)
		same(t, "liveness", http.StatusOK, send(s, http.MethodGet, "/healthz", "").Code)
		answers(t, post(s, good), step.check, step.says)
		answers(t, post(s, fanOutJSON(price)), http.StatusUnprocessableEntity, "missing[stock]")
	}
	reports(t, s, `self_tests_total{result="acceptedBad"} 1`, `self_tests_total{result="inconclusive"} 1`, `last_self_test{result="acceptedBad"} 0`, "trusted 1")
}

func TestTheSelfTestIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, newChecker(t, example), nil)
		ctx, stop := context.WithTimeout(t.Context(), 150*time.Minute)
		defer stop()
		s.keepTesting(ctx)
		reports(t, s, `self_tests_total{result="passed"} 3`)
	})
}

func TestOverloadAndASlowJudge(t *testing.T) {
	asked, release := make(chan struct{}, 9), make(chan struct{})
	c, _ := newJudged(t, example+"concurrency: 1\n", func(q judges.Question) judges.Reply {
		if strings.Contains(q.Data, "slowly") {
			asked <- struct{}{}
			<-release
		}
		return honest(q)
	})
	defer close(release)
	s, first := newService(t, c, nil), make(chan *httptest.ResponseRecorder)
	c.timeout = time.Second
	go func() { first <- post(s, fanOutJSON(price, stockSaying(`{"answer": "slowly"}`))) }()
	<-asked
	answers(t, post(s, good), http.StatusTooManyRequests, "raise concurrency")
	answers(t, <-first, http.StatusServiceUnavailable, "contradiction: ")

	c.timeout = time.Minute
	answers(t, post(s, good), http.StatusOK, "holds")
	must(t, s.bytes.Acquire(t.Context(), maxBytesInProgress-1))
	answers(t, post(s, good), http.StatusTooManyRequests, "4 MiB")
}

func TestShutdownFinishesARequestAndStoresItsVerdict(t *testing.T) {
	stored, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	defer func() { _ = stored.Close() }()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	c, _ := newJudged(t, example, func(q judges.Question) judges.Reply {
		if strings.Contains(q.Data, "weather") {
			stop()
		}
		return honest(q)
	})
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	must(t, err)
	s, served := newService(t, c, stored.Archive("shop")), make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()

	body := strings.NewReader(fanOutJSON(price, stockSaying(`{"answer": "weather"}`)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+listener.Addr().String()+"/check", body)
	must(t, err)
	request.Header.Set("Traceparent", "00-"+exampleTrace+"-00f067aa0ba902b7-01")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, errors.Join(response.Body.Close(), <-served))
	same(t, "status", http.StatusUnprocessableEntity, response.StatusCode)

	page, err := stored.Scores(t.Context(), "shop", store.ScoreFilter{Origin: "research", Trace: exampleTrace, Outcome: trace.Fail})
	must(t, err)
	var got []string
	for _, verdict := range page.Items {
		for _, score := range verdict.Scores {
			got = append(got, fmt.Sprint(score.Check, " ", score.Source, " ", score.Outcome, " ", score.Judgment != nil))
		}
	}
	same(t, "stored scores", []string{
		"contradiction llm_judge Pass true", "offTopic[price] llm_judge Pass true", "offTopic[stock] llm_judge Fail true",
		"missing code_check Pass false", "duplicate code_check Pass false", "empty code_check Pass false", "shape code_check Pass false", "evidence code_check Pass false",
	}, got)
}

// delivering runs the outbox. Its result closes that, and gives the number of verdicts that were left.
func delivering(s *Service) func() int {
	closed, left := make(chan struct{}), make(chan int)
	go func() { left <- s.outbox.deliver(closed) }()
	return func() int {
		close(closed)
		return <-left
	}
}

func TestCallersAreAnsweredWhileTheStoreIsAwayAndNothingIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var want, got []string
		var batches int
		back := time.Now().Add(time.Hour)
		s := newService(t, newChecker(t, example), storeFunc(func(ctx context.Context, scores []label.OutsideScore) error {
			if time.Now().Before(back) {
				<-ctx.Done()
				return ctx.Err()
			}
			batches++
			for _, score := range scores {
				got = append(got, score.ID)
			}
			return nil
		}))
		finish := delivering(s)
		for range 1000 {
			asked := time.Now()
			want = append(want, answers(t, post(s, good), http.StatusOK, "hold").ID)
			same(t, "the wait", 0, time.Since(asked))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		same(t, "left", 0, finish())
		same(t, "stored", want, got)
		same(t, "batches", 2, batches)
		reports(t, s, "stored_verdicts_total 1000", "pending_verdicts 0", "dropped_verdicts_total 0")
	})
}

func TestWhatCannotBeStoredIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, newChecker(t, example), storeFunc(func(_ context.Context, scores []label.OutsideScore) error {
			if scores[0].ID == "refused" {
				return label.Refusals{{Message: "no"}}
			}
			return errors.New("away")
		}))
		finish := delivering(s)
		s.outbox.add(record{label.OutsideScore{ID: "refused"}, 1})
		time.Sleep(time.Second)
		reports(t, s, "dropped_verdicts_total 1", "pending_verdicts 0")
		for range 130 {
			s.outbox.add(record{bytes: maxOutboxBytes / 128})
		}
		answers(t, post(s, good), http.StatusOK, "hold")
		reports(t, s, "dropped_verdicts_total 4", "pending_verdicts 128")
		same(t, "left", 128, finish())
	})
}

func TestTheLargestVerdictIsStoredWithEveryOutcome(t *testing.T) {
	v := Verdict{ID: "a", Outcome: trace.Fail}
	for i := range maxBranches * (maxRubrics + 1) {
		v.Scores = append(v.Scores, Score{Branch: fmt.Sprintf("%0100d", i), Score: trace.Score{
			Check: strings.Repeat("c", 63), Rubric: strings.Repeat("c", 63), Source: trace.LLMJudge, Outcome: trace.Fail,
			Reason: strings.Repeat("é", maxReasonBytes/2), Judgment: &trace.Judgment{Model: "m"},
		}})
	}
	r, err := newChecker(t, example).recordOf(&v, time.Now())
	must(t, err)
	if len(r.Scores) != len(v.Scores) || r.bytes > maxRecordBytes {
		t.Errorf("%d scores in %d bytes", len(r.Scores), r.bytes)
	}
}

func TestTraceID(t *testing.T) {
	for header, want := range map[string]string{
		"00-" + strings.ToUpper(exampleTrace) + "-00f067aa0ba902b7-01": exampleTrace,
		"00-" + strings.Repeat("0", 32) + "-00f067aa0ba902b7-01":       "",
		"00-not a trace-00f067aa0ba902b7-01":                           "",
		"":                                                             "",
	} {
		same(t, header, want, traceID(header))
	}
}

func TestStoredScoresAreRedactedAndTheCallersAreNot(t *testing.T) {
	const reason = "Mia wrote from mia@example.com, or mia@exa…"
	c := newChecker(t, example+"\nredact: {fields: [customer]}\n")
	given := Verdict{Scores: []Score{{Score: trace.Score{Source: trace.LLMJudge, Outcome: trace.Pass, Reason: reason}}}}
	stored := c.redacted(given, fanOut{branches: []branch{{result: map[string]any{"customer": "Mia"}, evidence: "mia@example.com"}}})
	same(t, "stored", "[CUSTOMER_1] wrote from [EMAIL_1], or [EMAIL_1]…", stored.Scores[0].Reason)
	same(t, "answered", reason, given.Scores[0].Reason)
}
