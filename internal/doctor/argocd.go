package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const (
	argoCDPrefix   = "argocd.argoproj.io/"
	hookAnnotation = argoCDPrefix + "hook"
	waveAnnotation = argoCDPrefix + "sync-wave"
)

func ofArgoCD(object *Meta) bool {
	notes := object.Metadata.Annotations
	return cmp.Or(notes[hookAnnotation], notes[waveAnnotation], notes[argoCDPrefix+"tracking-id"], object.Metadata.Labels[argoCDPrefix+"instance"]) != ""
}

// turn is when in a sync an object is applied.
type turn struct{ phase, wave int }

func turnOf(object *Meta) turn {
	hooks := strings.Split(strings.ReplaceAll(cmp.Or(object.Metadata.Annotations[hookAnnotation], "Sync"), " ", ""), ",")
	wave, _ := strconv.Atoi(object.Metadata.Annotations[waveAnnotation]) // Argo CD takes any other text for 0
	// Any other hook, Skip among them, is never applied in a sync that succeeds.
	return turn{slices.IndexFunc([]string{"PreSync", "Sync", "PostSync", ""}, func(phase string) bool { return phase == "" || slices.Contains(hooks, phase) }), wave}
}

func (t turn) after(other turn) bool {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(t.wave, other.wave)) > 0
}

// waiter is a Job that runs evalatch gate wait.
type waiter struct {
	*workload
	index int
	// words follow "gate wait", with the variables filled in.
	words    []string
	scripted bool
}

func (o *Objects) waiters() (found []waiter) {
	for _, job := range ofKind(o.workloads, "Job") {
		pod := &job.Spec.Template
		fields := metadataFields(pod.Metadata.Labels, pod.Metadata.Annotations)
		for i, c := range pod.Spec.Containers {
			command := slices.Concat(c.Command, c.Args)
			_, rest, waits := strings.Cut(strings.Join(command, " "), "gate wait ")
			if !waits {
				continue
			}
			for _, variable := range c.Env {
				rest = strings.ReplaceAll(rest, "$("+variable.Name+")", cmp.Or(variable.Value, fields[variable.ValueFrom.FieldRef.FieldPath], "$?"))
			}
			found = append(found, waiter{job, i, strings.Fields(rest), !slices.Contains(command, "wait")})
		}
	}
	return found
}

// flag is the value of --name=VALUE or --name VALUE.
func (w waiter) flag(name string) string {
	for i, word := range w.words {
		if value, joined := strings.CutPrefix(word, name+"="); joined {
			return value
		} else if word == name && i+1 < len(w.words) {
			return w.words[i+1]
		}
	}
	return ""
}

// gate is the first word that is neither a flag nor a flag's value.
func (w waiter) gate() string {
	for i, word := range w.words {
		if !strings.HasPrefix(word, "-") && (i == 0 || !strings.HasPrefix(w.words[i-1], "-") || strings.Contains(w.words[i-1], "=")) {
			return word
		}
	}
	return ""
}

func (o *Objects) jobsWaitingFor(gate *releaseGate) []waiter {
	return slices.DeleteFunc(o.waiters(), func(w waiter) bool { return !w.beside(&gate.Meta) || w.gate() != gate.name() })
}

// strayJobs finds those that wait for a gate that is not there.
func (e exam) strayJobs() {
	for _, w := range e.waiters() {
		if named(e.gates, w.Metadata.Namespace, w.gate()) == nil {
			e.missing(e.at(&w.Meta, "spec.template.spec.containers[%d].command", w.index), v1alpha1.KindReleaseGate, w.gate(), "correct the name")
		}
	}
}

func (e exam) argoCD(gate *releaseGate, served *workload, jobs []waiter) {
	at := e.at(&gate.Meta, "")
	const fix = "add the PreSync Job of evalatch init --tool argo-cd"
	switch {
	case len(jobs) == 0 && e.OnCluster():
		at.Say(Unchecked, "NothingAsks", "no Job that waits for it was found, though Argo CD may have deleted a finished hook", "check the application's folder with evalatch doctor -k")
		return
	case len(jobs) == 0:
		at.Say(Error, "NothingAsks", "no Job runs evalatch gate wait "+gate.name()+". Without a health script Argo CD takes a gate for done at once, "+
			"and with one it can still skip the gate or read its last verdict", fix)
		return
	}
	at.unlessFaulted("Holds", jobs[0].String()+" holds the sync until the gate has passed the image", func() {
		e.namesVersion(gate)
		e.waitCommand(gate, jobs[0])
		e.syncOrder(gate, served, jobs[0])
	})
	at.Say(Skipped, "ToolCanSkip", "Argo CD runs no hook in a selective sync or a self-heal", "put the workload under an image guard, with the chart's admission.guards")
}

func (e exam) waitCommand(gate *releaseGate, job waiter) {
	at := e.at(&job.Meta, "spec.template.spec.containers[%d].command", job.index)
	switch image := job.flag("--image"); {
	case job.scripted && slices.ContainsFunc(job.words, func(word string) bool { return strings.HasPrefix(word, "||") }):
		at.Say(Error, "VerdictIgnored", "the script goes on when evalatch gate wait fails", "run evalatch itself, with no shell")
	case job.scripted:
		at.Say(Unchecked, "VerdictIgnored", "whether the script fails when evalatch gate wait does is not known", "run evalatch itself, with no shell")
	case image == "":
		at.Say(Error, "WrongArgument", "it names no image, so it cannot tell this release's verdict from the last one's", "add --image")
	case strings.Contains(image, "$"):
		at.Say(Unchecked, "WrongArgument", "the value of --image is not in the manifest", "take it from an annotation that kustomize sets, as evalatch init does")
	case image != gate.container.Image && !strings.HasSuffix(gate.container.Image, "@"+image[strings.Index(image, "@")+1:]):
		at.Say(Error, "ImageDiffers", fmt.Sprintf("it waits for %s, and %s judges %s", image, &gate.Meta, cmp.Or(gate.container.Image, "no image")), "derive both images from one value")
	}
	if job.Spec.ActiveDeadlineSeconds == nil {
		e.at(&job.Meta, "spec.activeDeadlineSeconds").Say(Warning, "NoDeadline", "a sync has no timeout by default, so a pod that never starts holds it for good", "set it above --timeout")
	}
	if limit := job.Spec.BackoffLimit; limit == nil || *limit > 0 {
		e.at(&job.Meta, "spec.backoffLimit").Say(Warning, "Retries", "the Job asks again after a refusal, and the sync fails that much later", "set it to 0")
	}
}

func (e exam) syncOrder(gate *releaseGate, served *workload, job waiter) {
	waits, applies := turnOf(&job.Meta), turn{phase: 1}
	if served != nil {
		applies = turnOf(&served.Meta)
	}
	if at := e.at(&job.Meta, "metadata.annotations"); job.Metadata.Annotations[hookAnnotation] == "" || !applies.after(waits) {
		at.Say(Error, "NotBeforeWorkload", "the Job is no hook that ends before the workload is applied, so it holds nothing", "make it "+hookAnnotation+": PreSync, and the workload no hook")
		return
	}
	if served == nil {
		e.at(&gate.Meta, "spec.workload").Say(Unchecked, "WorkloadNotSeen", "no workload with the gate's image was found, so what the sync deploys is not known", "name it here, and give the whole application with -k")
	}
	// What the Job and the gate need is looked for only among the same objects; anything else may be there already.
	needed := []*Meta{&gate.Meta}
	account := job.Spec.Template.Spec.ServiceAccountName
	for _, other := range e.others {
		isDataset := other.Kind == v1alpha1.KindEvalDataset && other.name() == string(gate.Spec.Run.Dataset.Name)
		isRight := slices.Contains([]string{"ServiceAccount", "Role", "RoleBinding"}, other.Kind) && other.name() == account
		if other.beside(&gate.Meta) && (isDataset || isRight) {
			needed = append(needed, other)
		}
	}
	for _, use := range gate.configMapUses() {
		if config := named(e.configMaps, gate.Metadata.Namespace, use.name); config != nil {
			needed = append(needed, &config.Meta)
		}
	}
	for _, object := range needed {
		if turnOf(object).after(waits) && (!e.OnCluster() || ofArgoCD(object)) {
			e.at(object, "metadata.annotations").Say(Error, "AppliedTooLate", "it is applied only after "+job.String()+", which cannot end without it",
				fmt.Sprintf("annotate it %s: PreSync and %s: \"%d\"", hookAnnotation, waveAnnotation, waits.wave-2))
		}
	}
}
