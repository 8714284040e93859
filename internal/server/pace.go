package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// The calls in a second that one caller may make. Each may make burstSeconds' worth at once.
const (
	// GateRate is for one address about one gate, since Argo and Flagger each ask about all gates from one address.
	GateRate = 20
	// StrangerRate is for one address with tokens that have not been accepted yet, each of which costs the API server a review.
	StrangerRate = 50
	// AccountRate is for one account, however many tokens it has.
	AccountRate = 100
	// ShardRate is for one shard, which makes three calls about the spans of each trial.
	ShardRate = 5000

	burstSeconds = 5
	// longestTurn is how long a call waits before it is refused. Argo waits five seconds for an answer.
	longestTurn = time.Second
	// callerTerm is how long a caller is remembered after its last call.
	callerTerm = 10 * time.Minute
	maxCallers = 50_000
)

// ErrTooFast is answered with 429.
var ErrTooFast = errors.New("too many calls")

// Pace slows a caller down to its rate, and refuses it if it keeps too many calls waiting. No caller uses another's share.
type Pace struct {
	mu sync.Mutex
	// limiters are by caller, and owners give the caller of each token that has been accepted.
	limiters, owners *cache.LRUExpireCache
}

// NewPace returns a Pace that knows no caller.
func NewPace() *Pace {
	return &Pace{limiters: cache.NewLRUExpireCache(maxCallers), owners: cache.NewLRUExpireCache(maxCallers)}
}

type caller struct {
	name string
	rate int
	// kind words whom the rate is for.
	kind string
}

type addressKey struct{}

// WithAddress tells a Pace behind the handler where each call comes from.
func WithAddress(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.RemoteAddr) // a TCP peer has a port
		// Only another replica is believed about whose call it hands on.
		if FromReplica(r) {
			host = r.Header.Get("X-Forwarded-For")
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), addressKey{}, host)))
	})
}

// FromReplica knows another replica by its client certificate, which no other caller has.
func FromReplica(r *http.Request) bool { return r.TLS != nil && len(r.TLS.VerifiedChains) > 0 }

func addressOf(ctx context.Context) string {
	address, _ := ctx.Value(addressKey{}).(string)
	return address
}

func (p *Pace) limiterOf(who caller) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	limiter, known := p.limiters.Get(who)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(who.rate), who.rate*burstSeconds)
	}
	p.limiters.Add(who, limiter, callerTerm)
	return limiter.(*rate.Limiter)
}

func (p *Pace) await(ctx context.Context, who caller) error {
	turn, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if p.limiterOf(who).Wait(turn) != nil {
		return fmt.Errorf("%w: the limit is %d a second %s; call again in a second", ErrTooFast, who.rate, who.kind)
	}
	return nil
}

// review paces the review of a token, which finds the token's owner unless it is refused.
func (p *Pace) review(ctx context.Context, token string, review func() (owner caller, err error)) error {
	key := sha256.Sum256([]byte(token))
	who := caller{addressOf(ctx), StrangerRate, "from one address with tokens that are new or not valid"}
	if owner, known := p.owners.Get(key); known {
		who = owner.(caller)
	}
	if err := p.await(ctx, who); err != nil {
		return err
	}
	owner, err := review()
	if err == nil {
		p.owners.Add(key, owner, callerTerm)
	} else if errors.Is(err, ErrUnknownToken) || errors.Is(err, ErrNotAShard) {
		p.owners.Remove(key)
	}
	return err
}

// Users paces the callers of the user API, and those who send production traces.
func (p *Pace) Users(next Authorizer) Authorizer { return pacedUsers{p, next} }

type pacedUsers struct {
	pace *Pace
	next Authorizer
}

func (u pacedUsers) Authorize(ctx context.Context, token, namespace string, right Right) (account string, err error) {
	err = u.pace.review(ctx, token, func() (_ caller, err error) {
		account, err = u.next.Authorize(ctx, token, namespace, right)
		return caller{account, AccountRate, "for one account"}, err
	})
	return account, err
}

// Shards paces the shards.
func (p *Pace) Shards(next Authenticator) Authenticator { return pacedShards{p, next} }

type pacedShards struct {
	pace *Pace
	next Authenticator
}

func (s pacedShards) Authenticate(ctx context.Context, token string) (shard Shard, err error) {
	err = s.pace.review(ctx, token, func() (_ caller, err error) {
		shard, err = s.next.Authenticate(ctx, token)
		return caller{shard.RunUID + "/" + shard.Pod, ShardRate, "for one shard"}, err
	})
	return shard, err
}

// Gates paces those who ask for a verdict.
func (p *Pace) Gates(next Gates) Gates { return pacedGates{p, next} }

type pacedGates struct {
	pace *Pace
	next Gates
}

func (g pacedGates) await(ctx context.Context, namespace, gate string) error {
	// The names are the caller's own text, and are remembered.
	return g.pace.await(ctx, caller{fmt.Sprintf("%s %.63s/%.253s", addressOf(ctx), namespace, gate), GateRate, "from one address about one gate"})
}

func (g pacedGates) Verdict(ctx context.Context, namespace, gate, hash string) (v1alpha1.Verdict, error) {
	if err := g.await(ctx, namespace, gate); err != nil {
		return "", err
	}
	return g.next.Verdict(ctx, namespace, gate, hash)
}

func (g pacedGates) Standing(ctx context.Context, namespace, gate, canary string) (Standing, error) {
	if err := g.await(ctx, namespace, gate); err != nil {
		return Standing{}, err
	}
	return g.next.Standing(ctx, namespace, gate, canary)
}
