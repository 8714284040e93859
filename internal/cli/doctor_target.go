package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/doctor"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/scaffold"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trial"
)

// patient is an agent that could be greeted, as a run or a gate talks to it.
type patient struct {
	object, field, namespace string
	spec                     v1alpha1.EvalRunSpec
}

func (o *doctorOptions) patients(gates []string) (all []patient) {
	for _, run := range o.runs {
		all = append(all, patient{"EvalRun " + run.Object.Name, "spec.target", run.Object.Namespace, run.Object.Spec})
	}
	for _, gate := range o.objects.Gates() {
		if len(o.runs) == 0 && (len(gates) == 0 || slices.Contains(gates, gate.Name)) {
			spec := v1alpha1.DefaultEvalRunSpec()
			spec.RunSettings, spec.Target.Connection, spec.Target.Model = gate.Spec.Run.RunSettings, gate.Spec.Run.Target.Connection, gate.Spec.Run.Target.Model
			all = append(all, patient{"ReleaseGate " + gate.Name, "spec.run.target", gate.Namespace, spec})
		}
	}
	return all
}

func (o *doctorOptions) greetAgents(cmd *cobra.Command, gates []string) {
	patients := o.patients(gates)
	asked := o.call || o.target != ""
	if !asked && len(patients) > 0 {
		o.report.About("The agent").Say(doctor.Skipped, "NotCalled", "it was not called", "--call, or --target URL, sends it one greeting")
	} else if asked && len(patients) == 0 {
		o.report.About("The agent").Say(doctor.Unchecked, "NotCalled", "no run or gate says how it is talked to", "give one with -f")
	}
	for _, p := range patients {
		at, given := o.report.About(p.object), &p.spec.Target
		if o.target != "" && given.Model == nil {
			*given = v1alpha1.Target{URL: o.target, Connection: given.Connection}
		}
		switch {
		case !asked:
		case given.Model != nil && !o.call:
			at.Say(doctor.Unchecked, "NotCalled", "it tests a model, and --target is an agent's URL", "use --call")
		case given.Model != nil && o.objects.OnCluster():
			// An object that someone else wrote must not say where this machine's credentials go.
			at.Say(doctor.Unchecked, "NotCalled", "a model is called only from files", "give the gate with -f")
		case given.FixedURL() == "" && given.Command == nil:
			at.Say(doctor.Unchecked, "NotCalled", "its agent cannot be reached from here", "start it here or use kubectl port-forward, and give its URL with --target")
		default:
			if err := o.greet(cmd, &p); err != nil {
				at.Say(doctor.Unchecked, "NotCalled", err.Error(), "mend that, and call again")
			}
		}
	}
}

// greet sends none of the dataset's scenarios, which may write.
func (o *doctorOptions) greet(cmd *cobra.Command, p *patient) error {
	content, _, err := o.objects.Scenarios(p.namespace, p.spec.Dataset)
	if content == nil {
		return cmp.Or(err, errors.New("its dataset is a draft"))
	}
	logs, err := os.MkdirTemp("", "evalatch-doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(logs) }()
	// A greeting has no rubric and no simulated user, so it needs neither's key.
	p.spec.Judge, p.spec.Simulator = nil, nil
	run := engine.NewRun("doctor", localNamespace, "doctor", &p.spec, v1alpha1.DatasetIdentity{})
	stage, err := o.listeners.setStage(trial.NewCompiler(), run, content, filepath.Join(logs, "agent.log"))
	defer stage.close()
	if err != nil {
		return err
	}
	whom := p.spec.Target.FixedURL()
	if whom == "" {
		whom = fmt.Sprintf("the command %q", p.spec.Target.Command)
	}
	cmd.PrintErrf("Sending %q to %s.\n", scaffold.Greeting, v1alpha1.Printable(whom))
	prober := startProber(cmd.Context(), stage, run)
	defer prober.stop()
	result, err := prober.try(&v1alpha1.Scenario{
		ID: "greeting", Input: new(scaffold.Greeting), Expect: v1alpha1.Expect{Output: &v1alpha1.Output{Matches: []string{"."}}},
	}, "")
	if cause := context.Cause(prober.ctx); errors.Is(cause, errAgentNotReady) {
		result.Fault = &target.Fault{Cause: target.NoConnection, Message: cause.Error()}
	} else if err != nil {
		return err
	}
	doctor.Target(&o.report, doctor.Call{Object: p.object, Field: p.field, Target: &p.spec.Target, Trace: result.Trace, Fault: result.Fault},
		content.Select(p.spec.Select, false).Scenarios)
	return nil
}

// adviseDoctor is for a run with a scenario of which no trial could be tested. As a rule the agent is not talked to as it expects,
// or does not report what a check reads.
func adviseDoctor(cmd *cobra.Command, run *v1alpha1.EvalRun) {
	trials := run.Status.Trials
	if trials == nil || trials.Errored <= trials.AwaitingExpert || run.Spec.Target.Regrade != nil {
		return
	}
	const remedy = "With the same files, evalatch doctor --call greets the agent and says what to change.\n"
	if trials.Passed+trials.Failed == 0 {
		advise(cmd, "No trial could be tested. "+remedy)
	} else if run.Status.Verdict == v1alpha1.VerdictInconclusive &&
		slices.ContainsFunc(run.Status.Findings, func(f v1alpha1.Finding) bool { return f.Reason == v1alpha1.ReasonNoValidTrial }) {
		advise(cmd, "Not every scenario could be tested. "+remedy)
	}
}
