package main

import (
	"context"
	_ "embed"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/internal/checker"
	"github.com/evalatch/evalatch/internal/metrics"
)

//go:embed objects.yaml
var objectsWithEverySeries []byte

// metricGroups are in the page's order. A metric goes to the one with the longest prefix that fits.
var metricGroups = []struct{ prefix, heading, about string }{
	{"evalatch_gate_", "Gates", "One set for each ReleaseGate."},
	{"evalatch_run_", "Runs", "`origin` says [which run](../monitoring.md#runs) a series stands for."},
	{"evalatch_production_", "Production", "They count the stored [production traces](../monitoring.md#production) of a gate's agent."},
	{"evalatch_intake_", "Intake", "They count what is sent to the operator as production traces."},
	{"evalatch_", "The operator", "The usual metrics of controller-runtime and Go are served too."},
	{"evalatch_checker_", "Checkers", "Each [checker](../monitoring.md#checkers) serves its own."},
}

func writeMetrics(p *page) error {
	objects := &metrics.Objects{Production: metrics.NewProduction()}
	if err := yaml.UnmarshalStrict(objectsWithEverySeries, objects); err != nil {
		return err
	}
	read := func(context.Context) (*metrics.Objects, error) { return objects, nil }
	rows := map[string][][]string{}
	for _, handler := range []http.Handler{
		metrics.Handler(read, prometheus.NewRegistry(), slog.Default()), checker.NewService(&checker.Checker{Config: &checker.Config{Name: "merge"}}, nil, slog.Default()).Metrics(),
	} {
		if err := scrape(handler, rows); err != nil {
			return err
		}
	}
	p.paragraph("# Metrics reference")
	p.paragraph("Every Prometheus metric of the operator and of a checker. [Monitoring](../monitoring.md) says how to scrape them, and when a series begins and ends.")
	for _, group := range metricGroups {
		p.paragraph("## %s\n\n%s", group.heading, group.about)
		p.table([]string{"Metric", "Type", "Labels", "Value"}, rows[group.prefix])
	}
	return nil
}

// scrape adds a row for each of our metrics, under its group's prefix.
func scrape(handler http.Handler, rows map[string][][]string) error {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/metrics", nil))
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		var prefix string
		for _, group := range metricGroups {
			if strings.HasPrefix(name, group.prefix) {
				prefix = max(prefix, group.prefix)
			}
		}
		family := families[name]
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		rows[prefix] = append(rows[prefix], []string{code(name), strings.ToLower(family.GetType().String()), code(labels...), plain(family.GetHelp())})
	}
	return nil
}
