package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/imageref"
	"github.com/evalatch/evalatch/internal/proof"
)

// The annotations by which users say what no manifest shows.
const (
	// AskedBy is "pipeline" on a gate that a CI system waits for.
	AskedBy = "evalatch.dev/asked-by"
	// SandboxedTools lists patterns of the tools that change nothing real in a gate's or a run's trials.
	SandboxedTools = "evalatch.dev/sandboxed-tools"
)

// exam is the objects and what has been found about them.
type exam struct {
	*Objects
	*Report
}

// Wiring checks the gates of those names, or with none every gate and run, and whatever asks a gate that is not there.
func Wiring(report *Report, objects *Objects, names []string) {
	e := exam{objects, report}
	for _, file := range ofKind(e.others, unbuiltKind) {
		Site{report: report, object: unbuiltKind, place: file.Place}.Say(Unchecked, "NotBuilt",
			"the files beside it were read as they are, without what kustomize does to them", "give the folder with -k in place of -f")
	}
	for _, gate := range e.gates {
		if len(names) == 0 || slices.Contains(names, gate.name()) {
			e.gate(gate)
		}
	}
	if len(names) > 0 {
		return
	}
	for _, run := range e.runs {
		e.runEffects(run)
		if holder := e.holderOf(&run.Meta); holder != nil && run.Folder != "" && e.isBuilt(&run.Meta) {
			e.at(&run.Meta, "").Say(Warning, "RunInGit", "Flux applies this run: an edit fails the apply, force deletes the evidence, and a deleted run is made again",
				"leave it out of "+holder.String()+"; the gate makes its own")
		}
	}
	e.strayRollouts()
	e.strayCanaries()
	e.strayJobs()
}

func (e exam) gate(gate *releaseGate) {
	served := e.workloadOf(gate)
	if gate.judgesPods() {
		e.canaryGate(gate, served)
	} else {
		e.predeployGate(gate, served)
	}
	e.prompts(gate, e.podsOf(served))
	e.gateScenarios(gate, e.podsOf(served))
	if bypassed := meta.FindStatusCondition(gate.Status.Conditions, v1alpha1.ConditionBypassed); bypassed != nil && bypassed.Status == "True" {
		e.at(&gate.Meta, "status.conditions").Say(Warning, "Bypassed", bypassed.Message, "roll back, or find how it went live; evalatch gate records "+gate.name()+" shows what was cleared")
	}
}

// judgesPods is true of a gate that needs its workload's new pods, and false of one that judges before anything is deployed.
func (g *releaseGate) judgesPods() bool {
	container := g.Spec.Run.Target.Container
	return g.Spec.Workload != nil && (container == nil || container.FromWorkload)
}

func (g *releaseGate) judges(kind, name string) bool {
	return g.judgesPods() && string(g.Spec.Workload.Kind) == kind && string(g.Spec.Workload.Name) == name
}

// patience is the longest that the gate takes to a verdict, people aside.
func (g *releaseGate) patience() time.Duration {
	return g.Spec.StartDeadline.Value() + g.Spec.Run.Deadline.Value()
}

// workloadOf is the one that the gate names, or else one that runs an image of its container's repository.
func (o *Objects) workloadOf(gate *releaseGate) *workload {
	if ref := gate.Spec.Workload; ref != nil {
		return o.workload(string(ref.Kind), gate.Metadata.Namespace, string(ref.Name))
	}
	var found *workload
	for _, w := range o.workloads {
		if w.Kind != "Job" && w.beside(&gate.Meta) && gate.twinIn(w) >= 0 && (found == nil || w.name() == gate.name()) {
			found = w
		}
	}
	return found
}

// twinIn is the index of the container whose image is of the same repository as the gate's, or -1.
func (g *releaseGate) twinIn(w *workload) int {
	return slices.IndexFunc(w.Spec.Template.Spec.Containers, func(c container) bool {
		return g.container.Image != "" && imageref.Split(c.Image).Repository == imageref.Split(g.container.Image).Repository
	})
}

func (e exam) canaryGate(gate *releaseGate, served *workload) {
	ref, at := gate.Spec.Workload, e.at(&gate.Meta, "spec.workload")
	name := string(ref.Name)
	if served == nil {
		e.missing(at, string(ref.Kind), name, "correct the name")
	}
	if ref.Kind == v1alpha1.WorkloadRollout {
		if served != nil {
			e.rollout(gate, served)
		}
		return
	}
	for _, c := range e.canaries {
		switch target := c.Spec.TargetRef.Name; {
		case !c.beside(&gate.Meta):
		case target == name && c.Spec.TargetRef.Kind == "Deployment":
			e.canary(gate, c)
			return
		case target+"-primary" == name:
			at.Say(Error, "WrongWorkload", "this is Flagger's primary, which changes only after a promotion", "name the Canary's targetRef, "+target)
			return
		}
	}
	for _, rollout := range ofKind(e.workloads, "Rollout") {
		if rollout.beside(&gate.Meta) && rollout.Spec.WorkloadRef.Name == name {
			at.Say(Error, "WrongWorkload", "this Deployment only lends its template to "+rollout.String(), fmt.Sprintf("write {kind: Rollout, name: %s}", rollout.name()))
			return
		}
	}
	switch {
	case e.Unread["Canary"] != nil:
		e.missing(at, "Canary", "of "+name, "")
	case served != nil:
		at.Say(Error, "NothingAsks", "no Flagger Canary targets Deployment "+name+", so each revision serves users before it is judged",
			"add a Canary (evalatch init --tool flagger), or judge the image first with run.target.container.image")
	}
}

func (e exam) predeployGate(gate *releaseGate, served *workload) {
	at := e.at(&gate.Meta, "")
	holder, jobs := e.holderOf(&gate.Meta), e.jobsWaitingFor(gate)
	switch {
	case gate.Metadata.Annotations[AskedBy] == "pipeline":
		at.Say(Skipped, "PipelineNotSeen", "a pipeline is said to wait for this gate, and no manifest shows that it does",
			"make sure that it deploys only if evalatch gate wait "+gate.name()+" --image IMAGE exits with 0")
		e.namesVersion(gate)
		return
	case len(jobs) > 0 || ofArgoCD(&gate.Meta):
		e.argoCD(gate, served, jobs)
	case holder != nil:
		e.flux(gate, holder, served)
	case gate.Metadata.Labels[helmReleaseLabel] != "":
		e.at(&gate.Meta, "metadata.labels").Say(Error, "GateInHelmRelease",
			"a HelmRelease applies the gate. Helm waits only after it has upgraded, and dependsOn between HelmReleases compares no revisions",
			"move the gate to a Flux Kustomization of its own, on which the one that applies the app's HelmRelease depends")
	case e.Unread["Kustomization"] != nil:
		e.missing(at, "Kustomization", "of the gate", "")
	default:
		at.Say(Unchecked, "NothingAsks", "nothing that was read waits for this gate",
			"give Flux's Kustomizations with -f and each of their paths with -k, or Argo CD's folder with -k; if a pipeline waits, annotate the gate "+AskedBy+": pipeline")
	}
	e.sameContainer(gate, e.podsOf(served))
}

// namesVersion is for tools that read the gate's status, which is about an earlier dataset until the operator has seen the new one.
func (e exam) namesVersion(gate *releaseGate) {
	if gate.Spec.Run.Dataset.Version == "" {
		e.at(&gate.Meta, "spec.run.dataset.version").Say(Error, "UnversionedDataset",
			"a new dataset leaves the gate's spec as it is, so a release can ride on the last Passed", "name the dataset's version")
	}
}

// sameContainer is for files. On a cluster the two differ for as long as the gate holds a release.
func (e exam) sameContainer(gate *releaseGate, pods *workload) {
	if pods == nil || e.OnCluster() || gate.container.Image == "" {
		return
	}
	i := gate.twinIn(pods)
	if i < 0 {
		e.at(&pods.Meta, "spec.template.spec.containers").Say(Error, "ImageDiffers", "none runs "+gate.container.Image+", which "+gate.String()+" judges", "derive both images from one value")
		return
	}
	twin, at := pods.Spec.Template.Spec.Containers[i], e.at(&pods.Meta, "spec.template.spec.containers[%d]", i)
	if twin.Image != gate.container.Image {
		at.under(".image").Say(Error, "ImageDiffers", fmt.Sprintf("%s is deployed, and %s judges %s", twin.Image, &gate.Meta, gate.container.Image), "derive both images from one value")
	} else if imageref.Split(twin.Image).Digest == "" {
		at.under(".image").Say(Skipped, "TagCanMove", "whether the tag still stands for the judged image when it is pulled is not known", "release by digest")
	}
	if deployed := slices.Concat(twin.Command, twin.Args); !slices.Equal(deployed, slices.Concat(gate.container.Command, gate.container.Args)) {
		at.under(".args").Say(Warning, "CommandDiffers", fmt.Sprintf("it starts with %q, which is not what %s judges", strings.Join(deployed, " "), &gate.Meta),
			"give the gate's container the same command and args")
	}
	// Other values are how the gate's container gets mock tools, so only those that sound like a prompt count.
	var unjudged []string
	for _, deployed := range twin.Env {
		i := slices.IndexFunc(gate.container.Env, func(judged variable) bool { return judged.Name == deployed.Name })
		if deployed.Value != "" && (i < 0 || (gate.container.Env[i] != deployed && promptWord().MatchString(deployed.Name))) {
			unjudged = append(unjudged, deployed.Name)
		}
	}
	if unjudged != nil {
		at.under(".env").Say(gravity(strings.Join(unjudged, " "), nil), "EnvNotJudged", fmt.Sprintf("%s judges the agent without its %s", &gate.Meta, proof.Some(unjudged)),
			"give the gate's container the same, or move them to a ConfigMap with a hash in its name that both read")
	}
}

// asksGate checks the name that a tool asks for. It is false if the answer would not be about the workload.
func (e exam) asksGate(at Site, asked string, asker *Meta, kind, name string) bool {
	other := named(e.gates, asker.Metadata.Namespace, asked)
	if other != nil && other.judges(kind, name) {
		return true
	}
	i := slices.IndexFunc(e.gates, func(g *releaseGate) bool { return g.beside(asker) && g.judges(kind, name) })
	switch {
	case i >= 0:
		at.Say(Error, "WrongGate", fmt.Sprintf("it asks gate %q, and the gate of %s %s is %s", asked, kind, name, e.gates[i].name()), "write "+e.gates[i].name())
	case other != nil:
		at.Say(Error, "WrongGate", fmt.Sprintf("gate %s does not judge the pods of %s %s, so it never answers Passed for them", asked, kind, name),
			fmt.Sprintf("give it workload: {kind: %s, name: %s} and no container.image", kind, name))
	default:
		e.missing(at, v1alpha1.KindReleaseGate, asked, "correct the name")
	}
	return false
}
