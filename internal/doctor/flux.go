package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const (
	fluxPrefix       = "kustomize.toolkit.fluxcd.io/"
	helmReleaseLabel = "helm.toolkit.fluxcd.io/name"
)

// kustomization is Flux's.
type kustomization struct {
	Meta
	Spec struct {
		Path, Interval, Timeout, TargetNamespace string
		SourceRef                                kindRef
		Wait                                     bool
		HealthChecks                             []kindRef
		HealthCheckExprs                         []struct{ Kind, Current string }
		DependsOn                                []struct{ Name, Namespace, ReadyExpr string }
		Images, Patches, Components              []json.RawMessage
		PostBuild                                *struct{}
	}
}

func (k *kustomization) source() kindRef {
	source := k.Spec.SourceRef
	source.Namespace = cmp.Or(source.Namespace, k.Metadata.Namespace)
	return source
}

// holderOf is the Kustomization that applies an object: by Flux's labels, or else by the path that leads closest to its folder.
func (o *Objects) holderOf(object *Meta) (holder *kustomization) {
	labels := object.Metadata.Labels
	if name := labels[fluxPrefix+"name"]; name != "" {
		return named(o.kustomizations, labels[fluxPrefix+"namespace"], name)
	}
	if name := labels[helmReleaseLabel]; name != "" && object.Kind != v1alpha1.KindReleaseGate && object.Kind != "HelmRelease" {
		if release := named(ofKind(o.others, "HelmRelease"), labels["helm.toolkit.fluxcd.io/namespace"], name); release != nil {
			return o.holderOf(release)
		}
	}
	closest, longest := -1, -1
	for _, k := range o.kustomizations {
		own := strings.TrimSuffix(path.Clean("/"+k.Spec.Path), "/") + "/"
		start := strings.LastIndex(object.Folder+"/", own)
		if object.Folder == "" || start < 0 {
			continue
		}
		end := start + len(own)
		if own == "/" {
			end = 0
		}
		if end > closest || (end == closest && len(own) > longest) {
			holder, closest, longest = k, end, len(own)
		}
	}
	return holder
}

// isBuilt is false of a file beside a kustomization, which may leave it out.
func (o *Objects) isBuilt(object *Meta) bool {
	return !slices.ContainsFunc(ofKind(o.others, unbuiltKind), func(file *Meta) bool { return file.Folder == object.Folder })
}

func (e exam) flux(gate *releaseGate, holder *kustomization, served *workload) {
	e.at(&gate.Meta, "").unlessFaulted("Holds", "Flux applies a commit to the app only after the gate has passed it", func() {
		e.namesVersion(gate)
		e.gateHealth(gate, holder)
		if served != nil {
			if app := e.holderOf(&served.Meta); app != nil {
				e.fluxApp(holder, app)
			} else if err := e.Unread["Kustomization"]; err != nil || served.Metadata.Labels[helmReleaseLabel] != "" || !e.OnCluster() {
				e.at(&served.Meta, "").Say(Unchecked, "NotInFiles", "which Flux Kustomization applies it is not known", "give that Kustomization with -f, and its path with -k")
			} else {
				e.at(&served.Meta, "metadata.labels").Say(Error, "NothingAsks", "no Flux Kustomization applies it, so nothing makes it wait for "+gate.String(), "apply it from one that depends on "+holder.name())
			}
			return
		}
		// Without the workload, those that wait can be checked, but not that it is among what they apply.
		for _, app := range e.kustomizations {
			if app != holder && len(e.chain(app, holder, nil)) > 0 {
				e.fluxApp(holder, app)
			}
		}
		e.at(&gate.Meta, "spec.workload").Say(Unchecked, "WorkloadNotSeen", "the agent's workload was not found, so it is not known to wait for "+holder.String(),
			"name it here, and where files are read, give its path with -k")
	})
}

func (e exam) gateHealth(gate *releaseGate, holder *kustomization) {
	spec := &holder.Spec
	listed := slices.ContainsFunc(spec.HealthChecks, func(check kindRef) bool {
		namespace := cmp.Or(spec.TargetNamespace, gate.Metadata.Namespace)
		return check.Kind == v1alpha1.KindReleaseGate && check.Name == gate.name() && (namespace == "" || check.Namespace == "" || check.Namespace == namespace)
	})
	if !spec.Wait && !listed {
		e.at(&holder.Meta, "spec.wait").Say(Error, "NoWait", "it is Ready as soon as it has applied "+gate.String()+", whatever the verdict", "set wait: true")
	}
	for i, expression := range spec.HealthCheckExprs {
		at, fix := e.at(&holder.Meta, "spec.healthCheckExprs[%d].current", i), "remove it; a gate needs none"
		switch {
		case expression.Kind != v1alpha1.KindReleaseGate:
		case strings.Contains(expression.Current, ".all(") && !strings.Contains(expression.Current, ".exists("):
			at.Say(Error, "WeakCondition", "all() is true of a gate that has no conditions yet", fix)
		default:
			at.Say(Unchecked, "UnknownCondition", "whether this is true only of a gate that has passed is not known", fix)
		}
	}
	interval, _ := time.ParseDuration(spec.Interval) // Flux's CRD refuses any other text
	timeout, _ := time.ParseDuration(spec.Timeout)
	if timeout = cmp.Or(timeout, max(interval-30*time.Second, 30*time.Second)); timeout < gate.patience() {
		e.at(&holder.Meta, "spec.timeout").Say(Warning, "ShortTimeout", fmt.Sprintf("Flux reports a failure after %s, and the gate may take %s", timeout, gate.patience()),
			"raise it above the gate's startDeadline and run.deadline together")
	}
	notes := gate.Metadata.Annotations
	if strings.EqualFold(notes[fluxPrefix+"reconcile"], "disabled") || slices.Contains([]string{"ignore", "ifnotpresent"}, strings.ToLower(notes[fluxPrefix+"ssa"])) {
		e.at(&gate.Meta, "metadata.annotations").Say(Error, "GateNotApplied", "Flux does not update the gate, so each commit rides on an old verdict", "remove "+fluxPrefix+"reconcile and "+fluxPrefix+"ssa")
	}
}

// link is one entry of a dependsOn.
type link struct {
	from, to *kustomization
	index    int
}

// chain leads from one Kustomization to another that it depends on, directly if it can. It is empty if there is no way.
func (o *Objects) chain(from, to *kustomization, seen map[*kustomization]bool) (longer []link) {
	if seen == nil {
		seen = map[*kustomization]bool{}
	}
	seen[from] = true
	for i, dependency := range from.Spec.DependsOn {
		next := named(o.kustomizations, cmp.Or(dependency.Namespace, from.Metadata.Namespace), dependency.Name)
		if next == to {
			return []link{{from, to, i}}
		}
		if next != nil && !seen[next] && longer == nil {
			if rest := o.chain(next, to, seen); rest != nil {
				longer = append([]link{{from, next, i}}, rest...)
			}
		}
	}
	return longer
}

func (e exam) fluxApp(holder, app *kustomization) {
	if app == holder {
		e.at(&app.Meta, "spec.path").Say(Error, "SameKustomization", "it applies the gate and the workload together, and checks health only afterwards",
			"give the gate a Kustomization of its own with wait: true, and name that in this one's dependsOn")
		return
	}
	links := e.chain(app, holder, nil)
	if links == nil {
		e.at(&app.Meta, "spec.dependsOn").Say(Error, "NothingAsks", "it applies the workload without waiting for "+holder.String(), "add {name: "+holder.name()+"}")
	}
	for _, l := range links {
		if l.from.source() != l.to.source() {
			e.at(&l.from.Meta, "spec.sourceRef").Say(Error, "OtherSource", "it differs from that of "+l.to.String()+", so Flux compares no revisions and a commit rides on the last Ready", "give both the same source")
		}
		if l.from.Spec.DependsOn[l.index].ReadyExpr != "" {
			e.at(&l.from.Meta, "spec.dependsOn[%d].readyExpr", l.index).Say(Error, "ReadyExpr",
				"it replaces Flux's comparison of revisions, unless the feature gate AdditiveCELDependencyCheck is on", "remove it")
		}
	}
	for _, change := range []struct {
		field string
		made  bool
		level Level
	}{
		{"images", len(app.Spec.Images) > 0, Error}, {"patches", len(app.Spec.Patches) > 0, Warning},
		{"components", len(app.Spec.Components) > 0, Warning}, {"postBuild", app.Spec.PostBuild != nil, Warning},
	} {
		if change.made {
			e.at(&app.Meta, "spec.%s", change.field).Say(change.level, "ChangedPastGate", "what this changes reaches the app with no new commit for the gate to judge",
				"make the agent's changes in the files that both are built from")
		}
	}
}
