package server_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
)

// reviewer accepts a token such as good-NAME-1 as NAME's, passes every gate, and counts what it was asked.
type reviewer struct{ asked atomic.Int32 }

func (r *reviewer) owner(token string) (string, bool) {
	r.asked.Add(1)
	parts := strings.Split(token, "-")
	return parts[1], parts[0] == "good"
}

func (r *reviewer) Authorize(_ context.Context, token, _ string, _ server.Right) (string, error) {
	if name, good := r.owner(token); good {
		return name, nil
	}
	return "", server.ErrUnknownToken
}

func (r *reviewer) Authenticate(_ context.Context, token string) (server.Shard, error) {
	if name, good := r.owner(token); good {
		return server.Shard{Pod: name, RunUID: "run"}, nil
	}
	return server.Shard{}, server.ErrNotAShard
}

func (*reviewer) Syncer(context.Context, string) (engine.Syncer, error) { return nil, nil }

func (*reviewer) Verdict(context.Context, string, string, string) (v1alpha1.Verdict, error) {
	return v1alpha1.VerdictPassed, nil
}

func (*reviewer) Standing(context.Context, string, string, string) (server.Standing, error) {
	return server.Standing{Verdict: v1alpha1.VerdictPassed}, nil
}

// pacedRoutes are the operator's. A call's words are a token or the name of a gate.
type pacedRoutes struct {
	*testing.T
	reviewer
	gates, others http.Handler
}

func withPacedRoutes(t *testing.T, test func(*pacedRoutes)) {
	synctest.Test(t, func(t *testing.T) {
		p, pace, log := &pacedRoutes{T: t}, server.NewPace(), slog.New(slog.DiscardHandler)
		users := &server.UserAPI{Authorizer: pace.Users(p), Archive: func(string) store.Archive { return nil }, Log: log}
		p.gates, p.others = server.GateHandler(pace.Gates(p), log), users.Handler(server.ShardHandler(pace.Shards(p), p, log))
		test(p)
	})
}

func (p *pacedRoutes) call(handler http.Handler, address, path, token, body string) int {
	request, answer := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	request.RemoteAddr, request.Header = address+":1234", http.Header{server.TokenHeader: {token}, "Authorization": {"Bearer " + token}}
	server.WithAddress(handler).ServeHTTP(answer, request)
	if answer.Code == http.StatusTooManyRequests && (answer.Header().Get("Retry-After") == "" || !strings.Contains(answer.Body.String(), "the limit is")) {
		p.Errorf("a refusal should name the limit and the wait: %v %s", answer.Header(), answer.Body)
	}
	return answer.Code
}

func (p *pacedRoutes) argo(address, gate string) int {
	return p.call(p.gates, address, server.ArgoPath, "", fmt.Sprintf(`{"namespace":"shop","gate":%q,"hash":"h"}`, gate))
}

func (p *pacedRoutes) flagger(address, gate string) int {
	return p.call(p.gates, address, server.FlaggerPath+"failed", "", fmt.Sprintf(`{"namespace":"shop","name":%q}`, gate))
}

// user is answered with 400 once it is let in.
func (p *pacedRoutes) user(address, token string) int {
	return p.call(p.others, address, "/api/v1/namespaces/shop/production", token, "")
}

func (p *pacedRoutes) shard(address, token string) int {
	return p.call(p.others, address, "/shard/v1/runs/run/sync", token, "{}")
}

// flood makes ten seconds' worth of calls at once. The burst and the calls of the second that they may wait get through.
// Meanwhile, others must be answered with the status that is wanted.
func (p *pacedRoutes) flood(rate int, call func(i int) int, others ...func() (got, want int)) {
	var calls sync.WaitGroup
	var through atomic.Int32
	for i := range 10 * rate {
		calls.Go(func() {
			if call(i) != http.StatusTooManyRequests {
				through.Add(1)
			}
		})
	}
	synctest.Wait()
	for i, other := range others {
		if got, want := other(); got != want {
			p.Errorf("other caller %d got %d, and should get %d", i, got, want)
		}
	}
	calls.Wait()
	if got := int(through.Load()); got < 5*rate || got > 6*rate {
		p.Errorf("%d calls got through at a rate of %d", got, rate)
	}
}

func TestAFloodAboutOneGateShutsNoOther(t *testing.T) {
	withPacedRoutes(t, func(p *pacedRoutes) {
		p.flood(server.GateRate, func(int) int { return p.argo("a", "one") },
			func() (int, int) { return p.argo("b", "one"), http.StatusOK },
			func() (int, int) { return p.argo("a", "two"), http.StatusOK },
			func() (int, int) { return p.flagger("a", "one"), http.StatusTooManyRequests }) // a 200 here would roll back
	})
}

func TestBadTokensCostFewReviewsAndKeepNobodyOut(t *testing.T) {
	withPacedRoutes(t, func(p *pacedRoutes) {
		p.user("proxy", "good-ann")
		p.shard("proxy", "good-pod")
		p.flood(server.StrangerRate, func(i int) int {
			return []func(string, string) int{p.user, p.shard}[i%2]("proxy", fmt.Sprint("bad-", i))
		},
			func() (int, int) { return p.user("proxy", "good-ann"), http.StatusBadRequest },
			func() (int, int) { return p.shard("proxy", "good-pod"), http.StatusOK },
			func() (int, int) { return p.shard("elsewhere", "good-new"), http.StatusOK })
		if asked := p.asked.Load(); asked > 6*server.StrangerRate+5 {
			t.Errorf("%d tokens were reviewed", asked)
		}
	})
}

func TestAnAccountHasOneRateForAllItsTokens(t *testing.T) {
	withPacedRoutes(t, func(p *pacedRoutes) {
		tokens := []string{"good-ann-1", "good-ann-2"}
		p.user("a", tokens[0])
		p.user("a", tokens[1])
		p.flood(server.AccountRate, func(i int) int { return p.user("a", tokens[i%2]) },
			func() (int, int) { return p.user("a", "good-bob"), http.StatusBadRequest })
	})
}

func TestOneCallAtATimeIsNeverRefused(t *testing.T) {
	withPacedRoutes(t, func(p *pacedRoutes) {
		for i := range 20 * server.GateRate {
			if status := p.argo("a", "one"); status != http.StatusOK {
				t.Fatalf("call %d got %d", i, status)
			}
		}
	})
}

func TestOnlyAReplicaIsBelievedAboutTheCallersAddress(t *testing.T) {
	for _, replica := range []bool{false, true} {
		withPacedRoutes(t, func(p *pacedRoutes) {
			forwarded := func(caller string) int {
				request, answer := httptest.NewRequest(http.MethodPost, "https://operator/shard/v1/runs/run/sync", nil), httptest.NewRecorder()
				if request.Header = (http.Header{"Authorization": {"Bearer bad-token"}, "X-Forwarded-For": {caller}}); replica {
					request.TLS.VerifiedChains = [][]*x509.Certificate{nil}
				}
				server.WithAddress(p.others).ServeHTTP(answer, request)
				return answer.Code
			}
			want := map[bool]int{false: http.StatusTooManyRequests, true: http.StatusUnauthorized}[replica]
			p.flood(server.StrangerRate, func(int) int { return forwarded("a") }, func() (int, int) { return forwarded("b"), want })
		})
	}
}
