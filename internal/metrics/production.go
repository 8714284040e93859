package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/intake"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// Production counts production traces as they are stored. It is safe for concurrent use.
type Production struct {
	fates, throttled             *prometheus.CounterVec
	traces, errored, evaluations *prometheus.CounterVec
	steps, duration              *prometheus.HistogramVec

	mu sync.Mutex
	// shown holds the namespace, gate and evaluator of the series that the last scrape had.
	shown map[[3]string]bool
}

// NewProduction returns counters at zero.
func NewProduction() *Production {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "evalatch_" + name, Help: help}, append([]string{"namespace"}, labels...))
	}
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "evalatch_" + name, Help: help, Buckets: buckets}, []string{"namespace", "gate"})
	}
	return &Production{
		fates:       counter("intake_traces_total", "Traces that came by OTLP, by fate: stored; ignored, as a repeat, a trial's or one with no agent in it; late, for spans after their trace was stored; lost.", "fate"),
		throttled:   counter("intake_throttled_batches_total", "Batches that their sender had to keep and send again."),
		traces:      counter("production_traces_total", "Stored traces of a gate's agent.", "gate"),
		errored:     counter("production_traces_with_errors_total", "Stored traces in which a tool call returned an error.", "gate"),
		evaluations: counter("production_evaluations_total", "Online evaluations by outcome: Pass, Fail, TestError. One that late spans fail counts again, as Fail.", "gate", "evaluator", "outcome"),
		steps:       histogram("production_steps", "Tool calls in each stored trace.", 0, 1, 2, 4, 8, 16, 32, 64, 128),
		duration:    histogram("production_duration_seconds", "The time that each stored trace took.", .25, .5, 1, 2, 4, 8, 16, 32, 64, 128, 256),
	}
}

// Met implements intake.Observer.
func (p *Production) Met(namespace string, fate intake.Fate, traces int) {
	p.fates.WithLabelValues(namespace, string(fate)).Add(float64(traces))
}

// Throttled implements intake.Observer.
func (p *Production) Throttled(namespace string) { p.throttled.WithLabelValues(namespace).Inc() }

// Watched implements intake.Observer.
func (p *Production) Watched(namespace, gate string, t *production.Trace) {
	if p.traces.WithLabelValues(namespace, gate).Inc(); t.Errors > 0 {
		p.errored.WithLabelValues(namespace, gate).Inc()
	}
	p.steps.WithLabelValues(namespace, gate).Observe(float64(t.Steps))
	p.duration.WithLabelValues(namespace, gate).Observe(float64(t.DurationMicros) / 1e6)
	for _, evaluation := range t.Evaluations {
		if evaluation.Gate == gate && evaluation.Outcome != trace.NotRun {
			p.Evaluated(namespace, gate, evaluation.Evaluator, evaluation.Outcome)
		}
	}
}

// Evaluated counts an evaluation that has its outcome.
func (p *Production) Evaluated(namespace, gate, evaluator string, outcome trace.Outcome) {
	p.evaluations.WithLabelValues(namespace, gate, evaluator, string(outcome)).Inc()
}

// collect starts each gate's series at zero, since a rate cannot see the step by which one begins, and ends them with their gate or evaluator.
func (p *Production) collect(out chan<- prometheus.Metric, gates []v1alpha1.ReleaseGate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shown := map[[3]string]bool{}
	for i := range gates {
		if gate := &gates[i]; gate.Spec.Production != nil {
			p.start(gate, shown)
		}
	}
	ofGates := []*prometheus.MetricVec{p.traces.MetricVec, p.errored.MetricVec, p.evaluations.MetricVec, p.steps.MetricVec, p.duration.MetricVec}
	for series := range p.shown {
		labels := prometheus.Labels{"namespace": series[0], "gate": series[1]}
		if series[2] != "" {
			labels["evaluator"] = series[2]
		}
		for i := 0; !shown[series] && i < len(ofGates); i++ {
			ofGates[i].DeletePartialMatch(labels)
		}
	}
	p.shown = shown
	for _, vector := range append(ofGates, p.fates.MetricVec, p.throttled.MetricVec) {
		vector.Collect(out)
	}
}

func (p *Production) start(gate *v1alpha1.ReleaseGate, shown map[[3]string]bool) {
	namespace := gate.Namespace
	shown[[3]string{namespace, gate.Name}] = true
	for _, fate := range intake.Fates {
		p.Met(namespace, fate, 0)
	}
	p.throttled.WithLabelValues(namespace)
	p.traces.WithLabelValues(namespace, gate.Name)
	p.errored.WithLabelValues(namespace, gate.Name)
	p.steps.WithLabelValues(namespace, gate.Name)
	p.duration.WithLabelValues(namespace, gate.Name)
	for _, evaluator := range gate.Spec.Production.Evaluators {
		shown[[3]string{namespace, gate.Name, evaluator.Name}] = true
		for _, outcome := range []trace.Outcome{trace.Pass, trace.Fail, trace.TestError} {
			p.evaluations.WithLabelValues(namespace, gate.Name, evaluator.Name, string(outcome))
		}
	}
}
