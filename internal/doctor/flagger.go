package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/internal/server"
)

type canary struct {
	Meta
	Spec struct {
		Provider     string
		TargetRef    kindRef
		SkipAnalysis bool
		Analysis     *struct {
			Interval                                     string
			Iterations, Threshold, StepWeight, MaxWeight int
			StepWeights                                  []int
			Mirror                                       bool
			Match                                        []json.RawMessage
			Webhooks                                     []struct {
				Type, URL string
				Metadata  map[string]string
			}
		}
	}
}

// webhook is one that calls the operator.
type webhook struct {
	index                  int
	kind, url, route, gate string
}

func (c *canary) webhooks() (ours []webhook) {
	if c.Spec.Analysis == nil {
		return nil
	}
	for i, hook := range c.Spec.Analysis.Webhooks {
		if _, route, found := strings.Cut(hook.URL, server.FlaggerPath); found || strings.Contains(hook.URL, "://evalatch.") {
			route, _, _ = strings.Cut(route, "?")
			ours = append(ours, webhook{i, cmp.Or(hook.Type, "rollout"), hook.URL, route, cmp.Or(hook.Metadata["gate"], c.name())})
		}
	}
	return ours
}

func (e exam) canary(gate *releaseGate, c *canary) {
	e.at(&gate.Meta, "").unlessFaulted("Holds", c.String()+" promotes only what it has passed", func() {
		if c.Spec.SkipAnalysis {
			e.at(&c.Meta, "spec.skipAnalysis").Say(Error, "SkipAnalysis", "Flagger promotes every revision without calling a webhook", "remove it")
		}
		if c.Spec.Analysis == nil {
			e.at(&c.Meta, "spec.analysis").Say(Error, "NothingAsks", "without it Flagger promotes every revision", "add the analysis of evalatch init --tool flagger")
			return
		}
		hooks := slices.DeleteFunc(c.webhooks(), func(hook webhook) bool { return !e.webhook(c, hook) || hook.gate != gate.name() })
		e.canaryPlan(gate, c, func(kind, route string) bool {
			return slices.ContainsFunc(hooks, func(hook webhook) bool { return hook.kind == kind && hook.route == route })
		})
	})
	e.at(&c.Meta, "").Say(Skipped, "ToolCanSkip", "Flagger asks no gate about the first revision, nor about an edit in the instant of a promotion", "alert on the gate's condition Bypassed")
}

// webhook says whether it is in order.
func (e exam) webhook(c *canary, hook webhook) bool {
	at := e.at(&c.Meta, "spec.analysis.webhooks[%d]", hook.index)
	routes := map[string][]string{
		"pre-rollout": {"started", "passed"}, "rollout": {"started", "passed"}, "confirm-traffic-increase": {"passed"}, "confirm-promotion": {"passed"}, "rollback": {"failed"},
	}[hook.kind]
	switch {
	case hook.kind == "confirm-rollout":
		at.under(".type").Say(Error, "WrongHook", "confirm-rollout is called before the candidate has pods, and not again for a revision pushed meanwhile", "use confirm-promotion")
	case routes == nil:
		at.under(".type").Say(Warning, "WrongHook", "Flagger only logs the answer to a "+hook.kind+" webhook", "use confirm-promotion")
	case !slices.Contains(routes, hook.route):
		at.under(".url").Say(Error, "WrongRoute", fmt.Sprintf("a %s webhook acts on a 200, which the route %q gives at the wrong time or never", hook.kind, hook.route), "end it with "+server.FlaggerPath+routes[0])
	default:
		e.operatorURL(at.under(".url"), hook.url, server.FlaggerPath+hook.route)
		return e.asksGate(at.under(".metadata.gate"), hook.gate, &c.Meta, c.Spec.TargetRef.Kind, c.Spec.TargetRef.Name)
	}
	return false
}

func (e exam) canaryPlan(gate *releaseGate, c *canary, has func(kind, route string) bool) {
	plan, at := c.Spec.Analysis, e.at(&c.Meta, "spec.analysis")
	add := func(kind, route string) string {
		return fmt.Sprintf("add a %s webhook to %s%s, with metadata.gate: %s", kind, server.FlaggerPath, route, gate.name())
	}
	if !has("confirm-promotion", "passed") {
		at.under(".webhooks").Say(Error, "NothingAsks", "no confirm-promotion webhook asks "+gate.String()+", so a revision can be promoted that has not passed", add("confirm-promotion", "passed"))
	}
	if !has("rollback", "failed") {
		at.under(".webhooks").Say(Warning, "NoRollback", "a revision that failed stays up, and Flagger waits for it without limit", add("rollback", "failed"))
	}
	heldEarly := has("pre-rollout", "passed")
	weighted := plan.Iterations == 0 && c.Spec.Provider != "kubernetes"
	switch {
	case heldEarly:
	case plan.Mirror || len(plan.Match) > 0:
		at.under(".webhooks").Say(Warning, "TrafficBeforeVerdict", "A/B testing and mirroring send real requests to the candidate before any confirm webhook is called", "point pre-rollout at "+server.FlaggerPath+"passed")
	case weighted && !has("confirm-traffic-increase", "passed"):
		level, reason, share := Warning, "TrafficBeforeVerdict", cmp.Or(plan.MaxWeight, 100)
		if len(plan.StepWeights) > 0 {
			share = slices.Max(plan.StepWeights)
		}
		if share >= 100 {
			level, reason = Error, "AfterFullTraffic"
		}
		at.under(".webhooks").Say(level, reason, fmt.Sprintf("up to %d%% of requests reach a candidate that has not passed", share), add("confirm-traffic-increase", "passed"))
	}

	interval, _ := time.ParseDuration(cmp.Or(plan.Interval, "1m")) // Flagger's CRD refuses any other text
	tolerated := time.Duration(cmp.Or(plan.Threshold, 1)) * max(interval, 10*time.Second)
	switch {
	case (heldEarly || has("rollout", "passed")) && tolerated < gate.patience():
		at.under(".threshold").Say(Warning, "ShortTimeout", fmt.Sprintf("each Pending is a failed check, so Flagger rolls back after %s, and the gate may take %s", tolerated, gate.patience()),
			"make threshold times interval longer than the gate's startDeadline and run.deadline together")
	case has("pre-rollout", "started") && plan.Threshold <= 1:
		at.under(".threshold").Say(Warning, "ShortTimeout", "one lost pre-rollout request rolls the release back", "raise it to 12, or leave out pre-rollout")
	}
	if plan.Iterations == 1 {
		at.under(".iterations").Say(Warning, "OneIteration", "with 1, Flagger starts again with pre-rollout while it waits for the verdict", "set it to 2")
	}
}

// strayCanaries finds those that ask a gate and have none.
func (e exam) strayCanaries() {
	for _, c := range e.canaries {
		target := c.Spec.TargetRef
		gated := slices.ContainsFunc(e.gates, func(g *releaseGate) bool { return g.beside(&c.Meta) && g.judges(target.Kind, target.Name) })
		if hooks := c.webhooks(); len(hooks) > 0 && !gated {
			e.asksGate(e.at(&c.Meta, "spec.analysis.webhooks[%d].metadata.gate", hooks[0].index), hooks[0].gate, &c.Meta, target.Kind, target.Name)
		}
	}
}
