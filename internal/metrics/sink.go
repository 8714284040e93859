package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// sink takes the series of one scrape, and gives equal labels one copy. A scrape holds all its series at once, and labels are most of that.
type sink struct {
	to     chan<- prometheus.Metric
	labels map[[2]string]*dto.LabelPair
}

func (s sink) send(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	metric := sample{desc: desc}
	_ = prometheus.MustNewConstMetric(desc, kind, value, labels...).Write(&metric.content) // a constant always can be
	for i, label := range metric.content.GetLabel() {
		key := [2]string{label.GetName(), label.GetValue()}
		if s.labels[key] == nil {
			s.labels[key] = label
		}
		metric.content.Label[i] = s.labels[key]
	}
	s.to <- &metric
}

type sample struct {
	desc    *prometheus.Desc
	content dto.Metric
}

func (s *sample) Desc() *prometheus.Desc { return s.desc }

func (s *sample) Write(out *dto.Metric) error {
	out.Label, out.Gauge, out.Counter = s.content.GetLabel(), s.content.GetGauge(), s.content.GetCounter()
	return nil
}
