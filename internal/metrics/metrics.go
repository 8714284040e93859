// Package metrics shows the statuses of gates and runs to Prometheus. But for the counters of production
// traces it keeps no state, so a series is right after a restart and ends with its object.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/version"
)

// Objects are what one scrape describes. They are only read, so they may share memory with a cache.
type Objects struct {
	Datasets   []v1alpha1.EvalDataset
	Runs       []v1alpha1.EvalRun
	Gates      []v1alpha1.ReleaseGate
	Production *Production
	// Leads is false on a follower, which shows the same gates and runs, so that a failover leaves no gap.
	Leads bool
	// LastLoss is when an operator last found, as it started, that the store had lost records.
	LastLoss time.Time
}

// Handler serves /metrics: the objects that read returns, and what the process has registered.
func Handler(read func(context.Context) (*Objects, error), process prometheus.Gatherer, log *slog.Logger) http.Handler {
	options := promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		objects, err := read(r.Context())
		if err != nil {
			// An answer without the gates would look like good news.
			http.Error(w, "cannot list the objects: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(collector{objects})
		promhttp.HandlerFor(prometheus.Gatherers{registry, process}, options).ServeHTTP(w, r)
	})
	return mux
}

var (
	buildInfo      = prometheus.NewDesc("evalatch_build_info", "1, with the operator's version.", []string{"version"}, nil)
	leader         = prometheus.NewDesc("evalatch_leader", "1 on the replica that leads, or the only one; 0 on the others.", nil, nil)
	storeLoss      = prometheus.NewDesc("evalatch_store_loss_timestamp_seconds", "When the operator last found that its store had lost records; 0 if never.", nil, nil)
	runsInProgress = prometheus.NewDesc("evalatch_runs_in_progress", "EvalRuns without a verdict.", []string{"namespace"}, nil)
)

type collector struct{ *Objects }

// Describe sends nothing, which spares a registry that lives for one scrape the checks.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c collector) Collect(to chan<- prometheus.Metric) {
	out := sink{to, map[[2]string]*dto.LabelPair{}}
	series{out: out}.set(buildInfo, 1, version.String())
	series{out: out}.flag(leader, c.Leads)
	series{out: out}.set(storeLoss, float64(max(0, c.lastLoss().Unix())))
	c.Production.collect(to, c.Gates)
	runs := indexRuns(c.Runs)
	for namespace, count := range runs.inProgress {
		series{out: out}.set(runsInProgress, count, namespace)
	}
	for i := range c.Gates {
		collectGate(out, &c.Gates[i], runs)
	}
	for i := range c.Datasets {
		dataset := &c.Datasets[i]
		if run := runs.standalone[key{dataset.Namespace, dataset.Name}]; run != nil {
			runSeries(out, dataset.Namespace, "", dataset.Name, originStandalone).run(&run.Status)
		}
	}
}

// lastLoss also counts the runs that noticed one while the operator was up.
func (c collector) lastLoss() time.Time {
	last := c.LastLoss
	for i := range c.Runs {
		status := &c.Runs[i].Status
		lost := slices.ContainsFunc(status.Findings, func(f v1alpha1.Finding) bool { return f.Reason == v1alpha1.ReasonStoreLost })
		if lost && status.CompletionTime != nil && status.CompletionTime.After(last) {
			last = status.CompletionTime.Time
		}
	}
	return last
}

// series sends samples whose first labels are the same.
type series struct {
	out    sink
	labels []string
}

func (s series) set(metric *prometheus.Desc, value float64, labels ...string) {
	s.out.send(metric, prometheus.GaugeValue, value, append(s.labels, labels...)...)
}

func (s series) flag(metric *prometheus.Desc, holds bool, labels ...string) {
	var value float64
	if holds {
		value = 1
	}
	s.set(metric, value, labels...)
}

func (s series) moment(metric *prometheus.Desc, at *metav1.Time) {
	if at != nil {
		s.set(metric, float64(at.Unix()))
	}
}

func (s series) band(metric *prometheus.Desc, band v1alpha1.Band, labels ...string) {
	s.set(metric, band.Low, append(labels, "low")...)
	s.set(metric, band.High, append(labels, "high")...)
}

// verdict has a series for each possible one, so that a change leaves no gap in any.
func (s series) verdict(metric *prometheus.Desc, is v1alpha1.Verdict, possible []v1alpha1.Verdict) {
	for _, verdict := range possible {
		s.flag(metric, verdict == is, string(verdict))
	}
}
