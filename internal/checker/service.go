package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/trace"
)

// Service is a Checker behind HTTP, which tests itself and stores its verdicts.
type Service struct {
	checker *Checker
	metrics *metrics
	outbox  *outbox
	log     *slog.Logger
	// slots counts the requests in progress, and bytes their bodies.
	slots, bytes *semaphore.Weighted
	trust        atomic.Pointer[trust]
}

// NewService trusts the checker only once Serve has tested it.
func NewService(checker *Checker, store Store, log *slog.Logger) *Service {
	s := &Service{checker: checker, metrics: newMetrics(checker.Config), log: log}
	s.slots, s.bytes = semaphore.NewWeighted(int64(checker.concurrency)), semaphore.NewWeighted(maxBytesInProgress)
	s.outbox = &outbox{store: store, metrics: s.metrics, log: log}
	s.trust.Store(new(untested()))
	return s
}

// Metrics is the handler of /metrics.
func (s *Service) Metrics() http.Handler { return s.metrics.handler }

// Serve serves until ctx ends. It then lets the requests in progress finish, and stores what is pending.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	var lost int
	closed := make(chan struct{})
	if s.checker.Judge == nil {
		s.testOnce(ctx) // it takes no time, so the first caller need not be turned away
	}
	background.Go(func() { s.keepTesting(ctx) })
	background.Go(func() { lost = s.outbox.deliver(closed) })

	err := server.Serve(ctx, listener, s.routes())
	stop()
	// A request that was cut off still has its verdict to hand in.
	err = errors.Join(err, s.slots.Acquire(context.WithoutCancel(ctx), int64(s.checker.concurrency)))
	close(closed)
	background.Wait()
	if lost > 0 {
		err = errors.Join(err, fmt.Errorf("the scores of %d verdicts could not be stored within %s, and are lost", lost, lastDeliveryTimeout))
	}
	return err
}

// checkSelfTest is the score of a fan-out that would be usable, were the checker trusted.
const checkSelfTest = "selfTest"

// decide gives a caller's fan-out its verdict, counts that, and hands it in to be stored.
func (s *Service) decide(ctx context.Context, f fanOut, traceID string) *Verdict {
	started := time.Now()
	verdict := s.checker.check(ctx, f)
	if now := s.trust.Load(); verdict.Usable && now.owed > 0 {
		verdict = s.checker.verdict(f, append(verdict.Scores, Score{Score: trace.Score{
			Check: checkSelfTest, Source: trace.CodeCheck, Outcome: trace.TestError, Reason: "this checker calls nothing usable until it passes its self-test: " + now.doubt,
		}}))
	}
	verdict.ID, verdict.Trace = uuid.NewString(), traceID
	s.metrics.duration.Observe(time.Since(started).Seconds())
	s.metrics.countVerdict(&verdict)
	if stored, err := s.checker.recordOf(s.checker.redacted(verdict, f), started); err != nil {
		s.log.Error("a verdict cannot be stored", "id", verdict.ID, "cause", err)
		s.metrics.dropped.Inc()
	} else {
		s.outbox.add(stored)
	}
	return &verdict
}

func (s *Service) keepTesting(ctx context.Context) {
	if s.checker.Judge != nil {
		s.testOnce(ctx)
	}
	for {
		every := s.checker.selfTestEvery
		select {
		case <-time.After(min(cmp.Or(s.trust.Load().retest, every), every)):
			s.testOnce(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) testOnce(ctx context.Context) {
	test := s.checker.SelfTest(ctx)
	if ctx.Err() != nil {
		return
	}
	now := s.trust.Load().after(test)
	s.trust.Store(&now)
	s.metrics.countSelfTest(test.Result, now.owed == 0)
	level := slog.LevelError
	if test.Result == Passed {
		level = slog.LevelInfo
	}
	s.log.Log(ctx, level, "self-test", "result", test.Summary(), "ready", now.owed == 0)
}
