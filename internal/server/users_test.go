package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// anyToken grants everything, and leaves the rights to the tests on an API server.
type anyToken struct{}

func (anyToken) Authorize(_ context.Context, token, _ string, _ Right) (string, error) {
	if token == "outage" {
		return "", errors.New("the API server is away")
	}
	return "account", nil
}

type userOperator struct {
	*ArchiveClient
	store   *store.Store
	changes atomic.Int32
}

// withUserAPI serves a run named nightly in the namespace shop, whose traces t0 to t4 pass and fail in turn, and t5 gave no reply.
func withUserAPI(t *testing.T) *userOperator {
	ctx, o := t.Context(), &userOperator{}
	var err error
	o.store, err = store.Open(ctx, filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, o.store.Close()) })
	content, err := dataset.FromDocuments("cases", []strict.Document{{JSON: []byte(`{"id": "a", "input": "<b>", "expect": {"answer": "42"}}`)}}, check.NewCompiler())
	must(t, err)
	spec := v1alpha1.DefaultEvalRunSpec()
	change := &engine.Change{
		Run:    engine.NewRun("uid", "shop", "nightly", &spec, v1alpha1.DatasetIdentity{Name: "cases", Version: "v1", Digest: content.Digest}),
		Result: &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictFailed},
	}
	compressor, err := zstd.NewWriter(nil)
	must(t, err)
	for i := range int32(6) {
		attempt := engine.Attempt{TraceID: fmt.Sprint("t", i), Outcome: []trace.Outcome{trace.Pass, trace.Fail}[i%2]}
		if i < 5 {
			attempt.Trace = compressor.EncodeAll([]byte(`{"output":"<i> & 12345678901234567890`+"\xff"+`"}`), nil)
		}
		change.Records = append(change.Records, engine.Record{Scenario: "a", Trial: i, Attempt: attempt})
	}
	must(t, errors.Join(o.store.Freeze(ctx, "shop", change.Run.Dataset, content), o.store.CreateRun(ctx, change.Run, content), o.store.Commit(ctx, change)))

	api := &UserAPI{Archive: o.store.Archive, Authorizer: anyToken{}, Log: slog.New(slog.DiscardHandler), OnChange: func(string) { o.changes.Add(1) }}
	o.ArchiveClient = podArchive(t, api.Handler(http.NotFoundHandler()))
	return o
}

func podArchive(t *testing.T, handler http.Handler) *ArchiveClient {
	operator, tokenFile := serveTLS(t, handler), filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(tokenFile, []byte("token\n"), 0o600))
	client, err := NewPodArchive(operator.URL, "shop", tokenFile, certificatePEM(operator.Certificate().Raw))
	must(t, err)
	return client
}

type archived struct {
	Run              *store.RunRecord
	Version          *dataset.Content
	All, FailedTrace []label.Subject
	One              *label.Subject
	Labels           []label.Label
	Judgments        []label.Judgment
	Scores           store.Page[label.OutsideScore]
}

func readArchive(t *testing.T, archive store.Archive) (all archived) {
	ctx, errs := t.Context(), make([]error, 6)
	all.Run, errs[0] = archive.Run(ctx, "nightly")
	all.Version, errs[1] = archive.Version(ctx, v1alpha1.DatasetReference{Name: "cases", Version: "v1"})
	all.One, errs[2] = archive.Subject(ctx, "t1")
	all.Labels, errs[3] = archive.Labels(ctx)
	all.Judgments, errs[4] = archive.Judgments(ctx, "j")
	all.Scores, errs[5] = archive.Scores(ctx, store.ScoreFilter{Origin: "merge"})
	must(t, errors.Join(errs...))
	for into, filter := range map[*[]label.Subject]store.SubjectFilter{&all.All: {Untraced: true, Paging: store.Paging{Limit: 2}}, &all.FailedTrace: {Outcome: trace.Fail}} {
		for subject, err := range store.RunSubjects(ctx, archive, all.Run, filter) {
			must(t, err)
			*into = append(*into, subject)
		}
	}
	return all
}

func TestTheAPIGivesWhatTheStoreDoes(t *testing.T) {
	o, ctx := withUserAPI(t), t.Context()
	must(t, o.AddLabels(ctx, []label.Label{{
		Trace: "t1", User: "ana", Account: "claimed", Expert: true, Verdict: label.Wrong, Cause: "context_missing", Comment: "no",
		Criteria: map[string]trace.Outcome{"answer": trace.Pass},
	}}))
	must(t, o.AddJudgments(ctx, []label.Judgment{{Trace: "t1", Judge: "j", Version: "v", Outcome: trace.Fail}}))
	must(t, o.AddScores(ctx, []label.OutsideScore{{ID: "1", Origin: "merge", Outcome: trace.Fail}, {ID: "2", Origin: "plan", Outcome: trace.Fail}}))
	got := readArchive(t, o)
	if diff := cmp.Diff(readArchive(t, o.store.Archive("shop")), got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-store +API:\n%s", diff)
	}
	summary := fmt.Sprint(len(got.All), len(got.FailedTrace), len(got.Judgments), len(got.Scores.Items), o.changes.Load(), " ",
		got.Run.Result.Verdict, " ", got.Labels[0].Account, " ", got.Scores.Items[0].Account, " ", string(got.All[5].Scenario))
	if want := `6 2 1 1 2 Failed account account {"expect":{"answer":"42"},"id":"a","input":"<b>"}`; summary != want {
		t.Errorf("got %s, want %s", summary, want)
	}
	if diff := cmp.Diff([]trace.Score{
		{Check: "verdict", Source: trace.Human, User: "ana", Outcome: trace.Fail, Reason: "wrong: no", Cause: "context_missing"},
		{Check: "answer", Rubric: "answer", Source: trace.Human, User: "ana", Outcome: trace.Pass, Reason: "no"},
	}, got.One.Scores); diff != "" {
		t.Errorf("a label as scores:\n%s", diff)
	}
}

func TestRemovingALabelTakesTheRightThatGaveItAndWakesTheGates(t *testing.T) {
	o, ctx := withUserAPI(t), t.Context()
	must(t, o.AddLabels(ctx, []label.Label{{Trace: "t1", Verdict: label.Wrong}, {Trace: "t1", Verdict: label.Wrong, Expert: true}}))
	var rights []Right
	o.Token = func(_ context.Context, right Right) (string, error) {
		rights = append(rights, right)
		return "token", nil
	}
	must(t, o.RemoveLabels(ctx, []label.Removal{{Trace: "t1"}}))
	must(t, o.RemoveLabels(ctx, []label.Removal{{Trace: "t1", Expert: true}}))
	left, err := o.store.Labels(ctx, "shop")
	if err != nil || len(left) > 0 || o.changes.Load() != 3 || !cmp.Equal(rights, []Right{CreateLabels, CreateExpertLabels}) {
		t.Errorf("left %v, %v, after %d changes with %v", left, err, o.changes.Load(), rights)
	}
}

func TestARunsUIDOpensNothingFromAnotherNamespace(t *testing.T) {
	o, ctx := withUserAPI(t), t.Context()
	run, err := o.Run(ctx, "nightly")
	must(t, err)
	o.Namespace = "bank"
	errs := make([]error, 6)
	_, errs[0] = o.Run(ctx, "nightly")
	_, errs[1] = o.Content(ctx, run)
	_, errs[2] = o.Subjects(ctx, run, store.SubjectFilter{})
	_, errs[3] = o.Version(ctx, v1alpha1.DatasetReference{Name: "cases", Version: "v1"})
	_, errs[4] = o.Subject(ctx, "t1")
	_, errs[5] = o.Subject(ctx, "../../shop/traces/t1")
	for i, err := range errs {
		if !errors.Is(err, store.ErrNotFound) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	err = o.AddLabels(ctx, []label.Label{{Trace: "t1", Verdict: label.Correct}})
	if refusals, _ := errors.AsType[label.Refusals](err); len(refusals) != 1 || o.changes.Load() != 0 {
		t.Errorf("labelling gave %v and %d changes", err, o.changes.Load())
	}
}

func TestTheAPIRefusesBadRequests(t *testing.T) {
	o := withUserAPI(t)
	const good = `{"trace":"t1","verdict":"correct"}`
	for _, c := range []struct {
		call, token, body string
		status            int
		says              string
	}{
		{"GET /labels", "", "", 401, "Evalatch-Token"},
		{"GET /labels", "outage", "", 503, "try again"},
		{"GET /label", "t", "", 400, "no such route"},
		{"GET /runs/nightly/traces?outcom=Fail", "t", "", 400, "did you mean"},
		{"GET /runs/nightly/traces?outcome=failed", "t", "", 400, "not allowed"},
		{"GET /runs/nightly/traces?limit=-1", "t", "", 400, "limit"},
		{"GET /runs/nightly/traces?after=x", "t", "", 400, "after"},
		{"GET /judgments", "t", "", 400, "judge: is required"},
		{"POST /labels", "t", "", 400, "must be a JSON list"},
		{"POST /labels", "t", good, 400, "must be a JSON list"},
		{"POST /labels", "t", "[" + good, 400, "cannot be read"},
		{"POST /labels", "t", "[" + good + "][]", 400, "something follows"},
		{"POST /labels", "t", `[{"trace":"t1","verdict":"correct","opinion":{}}]`, 400, "opinion"},
		{"POST /labels", "t", `[{"trace":"t1","verdict":"correct","expert":true}]`, 403, "expertlabels"},
		{"POST /labels/remove", "t", `[{"trace":"t1","everyone":true,"expert":true}]`, 403, "expertlabels"},
		{"POST /labels/remove", "t", `[{"trace":"t4"}]`, 422, "has no label by"},
		{"POST /labels", "t", "[" + good + `,{"trace":"t5","verdict":"wrong"}]`, 422, `"index":1`},
		{"POST /labels", "t", "[" + strings.Repeat("{},", label.MaxBatch) + "{}]", 413, "20000 items"},
		{"POST /scores", "t", `[{"id":"` + strings.Repeat("x", MaxScoresBytes) + `"}]`, 413, "4 MiB"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, o.Operator+namespacePath("shop")+path, strings.NewReader(c.body))
		must(t, err)
		request.Header.Set(TokenHeader, c.token)
		if status, body := exchange(t, o.Transport, request); status != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%s %.60s: got %d %s, want %d and %q", c.call, c.body, status, body, c.status, c.says)
		}
	}
	if labels, err := o.Labels(t.Context()); err != nil || len(labels) > 0 {
		t.Errorf("refusals left %v, %v", labels, err)
	}
}

func TestOnlyTheOperatorsOwnAnswerCounts(t *testing.T) {
	labels := []label.Label{{Trace: "t1", Verdict: label.Correct}}
	for _, between := range []http.Handler{
		answer(200, "{}"), answer(200, "<html>"), answer(404, `{"kind":"Status","message":"no such service"}`),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the token followed a redirect")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}),
	} {
		if err := podArchive(t, between).AddLabels(t.Context(), labels); err == nil || errors.Is(err, store.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
}
