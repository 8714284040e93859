package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/verdict"
)

const maxFactBytes = 1000

// Fact is something that a report must state for its numbers to be read rightly. Its value is one line of text.
type Fact struct{ Name, Value string }

// Facts are the same in every format.
func (d *Document) Facts() (facts []Fact) {
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, Fact{name, oneLine(value, maxFactBytes)})
		}
	}
	record, status := d.Record, d.Status
	add("run", fmt.Sprintf("%s (%.8s), started %s", record.Name, record.UID, record.StartTime.UTC().Format(time.RFC3339)))
	add("dataset", Dataset(record.Dataset)+selection(len(d.Scenarios), len(d.Content.Scenarios)))
	add("subject", subject(record.Spec.Subject))
	add("image", status.Image)
	add("revision", status.Revision.Short())
	if status.RegradeOf != "" {
		add("regrade of", regradeOf(status))
	}

	n, rate := "unknown", "unknown"
	if score := status.Score; score != nil {
		if n = Plural(score.N, "scenario") + " with a trial that passed or failed"; score.Rate != nil {
			rate = fmt.Sprintf("%.4f", *score.Rate)
		}
	}
	add("n", n)
	add("k", Plural(record.Spec.Trials, "trial")+" of each scenario")
	add("reducer", string(record.Spec.Reducer))
	add("rate", rate)
	add("band", band(status.Score))
	if status.Score != nil {
		add("reliability", reliability(status.Score))
		add("trials", trials(status.Trials))
		if status.Counted.N != status.Score.N {
			add("counted", verdict.Describe(status.Counted))
		}
	}
	if d.swept {
		add("scenarios", "not listed: "+inspect.ErrSwept.Error())
	}
	add("policy", policy(&record.Spec.Policy))
	add("pairing", pairing(status.Comparison))
	if status.PinnedComparison != nil {
		add("pinned pairing", pairing(status.PinnedComparison))
	}
	if usage := status.Usage; usage != nil {
		add("latency", latency(usage))
		add("cost", cost(usage))
	}
	add("harness", harness(cmp.Or(status.Harness, &record.Harness)))
	return facts
}

func selection(selected, all int) string {
	if selected == all {
		return ""
	}
	return fmt.Sprintf(", %d of its %d scenarios", selected, all)
}

func subject(s *v1alpha1.Subject) string {
	if s == nil {
		return ""
	}
	return labelled("agent", s.Agent, "model", s.Model, "prompt", s.Prompt, "tools", s.ToolSchema)
}

// labelled joins pairs of a label and a value, less those with no value.
func labelled(pairs ...string) string {
	var parts []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			parts = append(parts, pairs[i]+" "+pairs[i+1])
		}
	}
	return strings.Join(parts, ", ")
}

func band(score *v1alpha1.Score) string {
	if score == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.4f to %.4f (95%% Wilson, on n)", score.NoiseBand.Low, score.NoiseBand.High)
}

func policy(p *v1alpha1.Policy) string {
	text := fmt.Sprintf("minPassRate %v, maxErrorRate %v, negative %s", *p.MinPassRate, *p.MaxErrorRate, p.Negative)
	if p.LowerBound {
		text += ", lowerBound"
	}
	return text
}

func pairing(c *v1alpha1.Comparison) string {
	if c == nil {
		return "none: not compared with a baseline"
	}
	text := fmt.Sprintf("by scenario, %s: %s; %s", outcomeOf(c), verdict.DescribeComparison(c), detectable(c))
	if len(c.Regressed) > 0 {
		text += "; regressed: " + strings.Join(c.Regressed, ", ")
	}
	return text
}

func harness(h *v1alpha1.Harness) string {
	text := fmt.Sprintf("evalatch %s, %s, concurrency %d", h.Version, Plural(h.Shards, "shard"), h.Concurrency)
	if r := h.Resources; r != nil {
		text += ", " + labelled("CPU request", string(r.Requests.CPU), "CPU limit", string(r.Limits.CPU),
			"memory request", string(r.Requests.Memory), "memory limit", string(r.Limits.Memory))
	}
	if h.Judge != nil {
		text += fmt.Sprintf(", judge %s (%s)", h.Judge.Model, h.Judge.Digest.Short())
	}
	return text
}
