package checker

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/evalatch/evalatch/internal/trace"
)

// Why a request got no verdict.
const (
	refusedInvalid  = "invalid"
	refusedTooLarge = "tooLarge"
	refusedOverload = "overload"
)

type metrics struct {
	handler                                   http.Handler
	verdicts, rejections, refusals, selfTests *prometheus.CounterVec
	lastSelfTest                              *prometheus.GaugeVec
	trusted, pending                          prometheus.Gauge
	stored, dropped                           prometheus.Counter
	duration                                  prometheus.Histogram
}

// newMetrics starts every series at zero, since a rate cannot see the step by which a series begins.
func newMetrics(config *Config) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("evalatch_checker_", prometheus.WrapRegistererWith(prometheus.Labels{"checker": config.Name}, registry)))
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	m := &metrics{
		handler:      promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		verdicts:     counters("verdicts_total", "Verdicts on callers' fan-outs by outcome: Pass, Fail, TestError.", "outcome", string(trace.Pass), string(trace.Fail), string(trace.TestError)),
		rejections:   counters("rejections_total", "Fan-outs that each check rejected.", "check", config.checks()...),
		refusals:     counters("refused_requests_total", "Requests that were not checked, by reason: invalid, tooLarge, overload.", "reason", refusedInvalid, refusedTooLarge, refusedOverload),
		selfTests:    counters("self_tests_total", "Self-tests by result: passed, acceptedBad, rejectedGood, inconclusive.", "result"),
		lastSelfTest: with.NewGaugeVec(prometheus.GaugeOpts{Name: "last_self_test", Help: "1 for the result of the last self-test, 0 for the others."}, []string{"result"}),
		trusted:      with.NewGauge(prometheus.GaugeOpts{Name: "trusted", Help: "1 while the self-tests allow a fan-out to be called usable."}),
		pending:      with.NewGauge(prometheus.GaugeOpts{Name: "pending_verdicts", Help: "Verdicts whose scores wait to be stored."}),
		stored:       with.NewCounter(prometheus.CounterOpts{Name: "stored_verdicts_total", Help: "Verdicts whose scores were stored."}),
		dropped:      with.NewCounter(prometheus.CounterOpts{Name: "dropped_verdicts_total", Help: "Verdicts whose scores were given up."}),
		duration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "duration_seconds", Help: "The time that the checks of a fan-out took.", Buckets: []float64{.001, .01, .1, .5, 1, 2, 5, 10, 30, 60},
		}),
	}
	for _, result := range results {
		m.selfTests.WithLabelValues(string(result))
		m.lastSelfTest.WithLabelValues(string(result))
	}
	return m
}

func (m *metrics) countVerdict(v *Verdict) {
	m.verdicts.WithLabelValues(string(v.Outcome)).Inc()
	counted := map[string]bool{}
	for _, score := range v.Scores {
		if score.Outcome == trace.Fail && !counted[score.Check] {
			counted[score.Check] = true
			m.rejections.WithLabelValues(score.Check).Inc()
		}
	}
}

func (m *metrics) countSelfTest(last Result, trusted bool) {
	m.selfTests.WithLabelValues(string(last)).Inc()
	for _, result := range results {
		m.lastSelfTest.WithLabelValues(string(result)).Set(oneIf(result == last))
	}
	m.trusted.Set(oneIf(trusted))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
