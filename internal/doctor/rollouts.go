package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const hashLabel = "rollouts-pod-template-hash"

type rolloutStrategy struct {
	Canary *struct {
		StableService, CanaryService string
		TrafficRouting               *struct{}
		Analysis                     *analysis
		Steps                        []canaryStep
	}
	BlueGreen *struct {
		ActiveService                               string
		AbortScaleDownDelaySeconds                  int
		PrePromotionAnalysis, PostPromotionAnalysis *analysis
	}
}

type canaryStep struct {
	SetWeight      *int
	SetCanaryScale *struct {
		Weight, Replicas   int
		MatchTrafficWeight bool
	}
	SetHeaderRoute, SetMirrorRoute *struct{ Match []json.RawMessage }
	Analysis                       *analysis
}

// slot is a place in a Rollout where an analysis can stand.
type slot struct {
	field    string
	analysis *analysis
	// late, unless empty, says why an analysis there holds nothing.
	late string
	step int
}

func slotsOf(rollout *workload) (slots []slot) {
	if canary := rollout.Spec.Strategy.Canary; canary != nil {
		for i, step := range canary.Steps {
			slots = append(slots, slot{fmt.Sprintf("spec.strategy.canary.steps[%d].analysis", i), step.Analysis, "", i})
		}
		slots = append(slots, slot{"spec.strategy.canary.analysis", canary.Analysis, "a background analysis holds no step, and is cancelled at promotion", 0})
	}
	if blueGreen := rollout.Spec.Strategy.BlueGreen; blueGreen != nil {
		slots = append(slots, slot{"spec.strategy.blueGreen.prePromotionAnalysis", blueGreen.PrePromotionAnalysis, "", 0},
			slot{"spec.strategy.blueGreen.postPromotionAnalysis", blueGreen.PostPromotionAnalysis, "it starts after all traffic has switched", 0})
	}
	return slices.DeleteFunc(slots, func(s slot) bool { return s.analysis == nil })
}

func (e exam) rollout(gate *releaseGate, rollout *workload) {
	e.at(&gate.Meta, "").unlessFaulted("Holds", rollout.String()+" waits for it, and aborts if it fails", func() {
		var late []slot
		var unknown []func()
		for _, s := range slotsOf(rollout) {
			questions, absent := e.questionsIn(rollout, s.analysis)
			for _, ref := range absent {
				unknown = append(unknown, func() { e.absentTemplate(e.at(&rollout.Meta, "%s.templates", s.field), ref) })
			}
			// A Rollout may ask several gates.
			q := slices.IndexFunc(questions, func(q question) bool { return q.body("gate") == gate.name() })
			switch {
			case len(questions) == 0:
			case s.late != "":
				late = append(late, s)
			case q < 0 && e.asksAnother(rollout, questions[0]):
			default:
				e.question(gate, rollout, e.at(&rollout.Meta, "%s", s.field), questions[max(q, 0)])
				e.placement(gate, rollout, s)
				return
			}
		}
		for _, report := range unknown {
			report()
		}
		fix := "add an analysis step with the template evalatch, after the first step that starts pods"
		if rollout.Spec.Strategy.BlueGreen != nil {
			fix = "ask the template evalatch in prePromotionAnalysis"
		}
		for _, s := range late {
			e.at(&rollout.Meta, "%s", s.field).Say(Error, "AnalysisCannotHold", "the gate is asked only here, and "+s.late, fix)
		}
		if len(late) == 0 && len(unknown) == 0 {
			e.at(&rollout.Meta, "spec.strategy").Say(Error, "NothingAsks", "no analysis step asks "+gate.String()+", so every revision is promoted", fix)
		}
	})
	if rollout.Spec.RollbackWindow.Revisions > 0 {
		e.at(&rollout.Meta, "spec.rollbackWindow").Say(Warning, "RollbackWindow", "a return to any revision in the window skips the analysis, even to one that failed",
			"remove it; the gate passes a revision that it has cleared at once")
	}
	e.at(&rollout.Meta, "").Say(Skipped, "ToolCanSkip", "Argo asks no gate on the first deploy, nor when a person promotes or terminates the analysis", "alert on the gate's condition Bypassed")
}

func (e exam) asksAnother(rollout *workload, q question) bool {
	other := named(e.gates, rollout.Metadata.Namespace, q.body("gate"))
	return other != nil && other.judges("Rollout", rollout.name())
}

func (e exam) absentTemplate(at Site, ref templateRef) {
	if ref.TemplateName == shippedName && !ref.ClusterScope {
		at.Say(Error, "NotFound", "without clusterScope, Argo looks for an AnalysisTemplate evalatch in the namespace, and there is none", "add clusterScope: true")
		return
	}
	e.missing(at, ref.kind(), ref.TemplateName, "correct the name; the chart makes evalatch with argoRollouts.enabled=true")
}

// strayRollouts finds those that ask a gate and have none.
func (e exam) strayRollouts() {
	for _, rollout := range ofKind(e.workloads, "Rollout") {
		for _, s := range slotsOf(rollout) {
			questions, _ := e.questionsIn(rollout, s.analysis)
			for _, q := range questions {
				if name := q.body("gate"); isKnown(name) {
					e.asksGate(e.at(&rollout.Meta, "%s.args", s.field), name, &rollout.Meta, "Rollout", rollout.name())
				}
			}
		}
	}
}

func (e exam) placement(gate *releaseGate, rollout *workload, s slot) {
	if rollout.Spec.Strategy.BlueGreen != nil {
		e.blueGreen(gate, rollout)
		return
	}
	canary := rollout.Spec.Strategy.Canary
	routed := canary.TrafficRouting != nil
	var weight, heaviest, heaviestStep int
	var scaled *bool
	for i, step := range canary.Steps[:s.step] {
		at := e.at(&rollout.Meta, "spec.strategy.canary.steps[%d]", i)
		switch scale := step.SetCanaryScale; {
		case step.SetWeight != nil:
			if weight = *step.SetWeight; weight > heaviest {
				heaviest, heaviestStep = weight, i
			}
		case scale != nil && !routed:
			at.under(".setCanaryScale").Say(Error, "NoPodsYet", "Argo refuses this step without trafficRouting", "use setWeight with a stableService")
			return
		case scale != nil && scale.MatchTrafficWeight:
			scaled = nil
		case scale != nil:
			scaled = new(scale.Weight > 0 || scale.Replicas > 0)
		case (step.SetHeaderRoute != nil && len(step.SetHeaderRoute.Match) > 0) || (step.SetMirrorRoute != nil && len(step.SetMirrorRoute.Match) > 0):
			at.Say(Warning, "TrafficBeforeVerdict", "this route sends real requests to a candidate that has not passed", "move it after the analysis")
		}
	}
	at := e.at(&rollout.Meta, "spec.strategy.canary.steps[%d].setWeight", heaviestStep)
	switch {
	case heaviest >= 100:
		at.Say(Error, "AfterFullTraffic", "the candidate has taken the stable pods' place before the gate is asked", "move the analysis before this step")
	case (scaled == nil && weight == 0) || (scaled != nil && !*scaled):
		e.at(&rollout.Meta, "%s", s.field).Say(Error, "NoPodsYet", "the candidate has no pods at this step, so the gate has nothing to test and every release aborts",
			"put setWeight, or with a router setCanaryScale, before it")
	case routed && heaviest > 0:
		at.Say(Warning, "TrafficBeforeVerdict", fmt.Sprintf("%d%% of requests reach a candidate that has not passed", heaviest), "start the pods with setCanaryScale, and set weights after the analysis")
	case !routed && canary.StableService == "":
		e.at(&rollout.Meta, "spec.strategy.canary.stableService").Say(Warning, "TrafficBeforeVerdict",
			"with no router, any Service that selects the pods sends users to a candidate that has not passed", "name the users' Service here")
	case !routed:
		e.sharedServices(rollout, canary.StableService, canary.CanaryService)
	}
}

func (e exam) sharedServices(rollout *workload, managed ...string) {
	pods := e.podsOf(rollout)
	if err := e.Unread["Service"]; err != nil {
		e.missing(e.at(&rollout.Meta, ""), "Service", "of the pods", "")
	}
	for _, s := range e.services {
		selects := pods != nil && len(s.Spec.Selector) > 0 && s.beside(&rollout.Meta) && !slices.Contains(managed, s.name())
		for label, value := range s.Spec.Selector {
			selects = selects && pods.Spec.Template.Metadata.Labels[label] == value
		}
		if selects {
			e.at(&s.Meta, "spec.selector").Say(Warning, "TrafficBeforeVerdict", "it also selects the pods of a candidate of "+rollout.String()+" that has not passed", "send users to Service "+managed[0])
		}
	}
}

func (e exam) blueGreen(gate *releaseGate, rollout *workload) {
	if deadline := time.Duration(cmp.Or(rollout.Spec.ProgressDeadlineSeconds, 600)) * time.Second; deadline < gate.Spec.Run.Deadline.Value() {
		e.at(&rollout.Meta, "spec.progressDeadlineSeconds").Say(Warning, "ShortTimeout",
			fmt.Sprintf("the Rollout is Degraded after %s, and the gate's run may take %s", deadline, gate.Spec.Run.Deadline),
			fmt.Sprintf("raise it to %.0f, or lower the gate's run.deadline", gate.patience().Seconds()))
	}
	// Unset is 30 seconds, and 0 is for ever.
	if rollout.Spec.Strategy.BlueGreen.AbortScaleDownDelaySeconds != 1 {
		e.at(&rollout.Meta, "spec.strategy.blueGreen.abortScaleDownDelaySeconds").Say(Warning, "RetrySkipsAnalysis",
			"while the pods of an aborted revision are up, a retry can promote it with no analysis", "set it to 1")
	}
	name := rollout.Spec.Strategy.BlueGreen.ActiveService
	if active := named(e.services, rollout.Metadata.Namespace, name); active != nil && e.OnCluster() && active.Spec.Selector[hashLabel] == "" {
		e.at(&active.Meta, "spec.selector").Say(Warning, "NoHashSelector", "it has no "+hashLabel+", so Argo promotes the next revision without analysis",
			"let Argo set it, and keep whatever applies the Service from taking it out")
	}
}
