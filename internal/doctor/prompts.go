package doctor

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// use is a field that names a ConfigMap.
type use struct{ name, field string }

func usesIn(field string, c *container) (uses []use) {
	for i, variable := range c.Env {
		uses = append(uses, use{variable.ValueFrom.ConfigMapKeyRef.Name, fmt.Sprintf("%s.env[%d]", field, i)})
	}
	for i, source := range c.EnvFrom {
		uses = append(uses, use{source.ConfigMapRef.Name, fmt.Sprintf("%s.envFrom[%d]", field, i)})
	}
	return uses
}

func usesOfVolumes(field string, volumes []volume) (uses []use) {
	for i, v := range volumes {
		at := fmt.Sprintf("%s.volumes[%d]", field, i)
		uses = append(uses, use{v.ConfigMap.Name, at})
		for _, source := range v.Projected.Sources {
			uses = append(uses, use{source.ConfigMap.Name, at})
		}
	}
	return uses
}

// distinct keeps the first use of each ConfigMap.
func distinct(uses []use) []use {
	seen := map[string]bool{"": true, "kube-root-ca.crt": true}
	return slices.DeleteFunc(uses, func(u use) bool {
		repeated := seen[u.name]
		seen[u.name] = true
		return repeated
	})
}

func (w *workload) configMapUses() []use {
	const field = "spec.template.spec"
	pod := &w.Spec.Template.Spec
	uses := usesOfVolumes(field, pod.Volumes)
	for i := range pod.Containers {
		uses = append(uses, usesIn(fmt.Sprintf("%s.containers[%d]", field, i), &pod.Containers[i])...)
	}
	for i := range pod.InitContainers {
		uses = append(uses, usesIn(fmt.Sprintf("%s.initContainers[%d]", field, i), &pod.InitContainers[i])...)
	}
	return distinct(uses)
}

func (g *releaseGate) configMapUses() []use {
	const field = "spec.run.target.container"
	uses := append(usesIn(field, &g.container.container), usesOfVolumes(field, g.container.Volumes)...)
	if model := g.Spec.Run.Target.Model; model != nil && model.SystemFrom != nil {
		uses = append(uses, use{string(model.SystemFrom.Name), "spec.run.target.model.systemFrom"})
	}
	return distinct(uses)
}

// ConfigMapsUsed names those that the gates and their workloads read.
func (o *Objects) ConfigMapsUsed() (names []string) {
	for _, gate := range o.gates {
		uses := gate.configMapUses()
		if pods := o.podsOf(o.workloadOf(gate)); pods != nil {
			uses = append(uses, pods.configMapUses()...)
		}
		for _, u := range uses {
			names = append(names, u.name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

var (
	// hashSuffix is kustomize's, which has no vowel and no 0, 1 or 3, or a plain one in hex.
	hashSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-([245-9bcdfghkmt]{10}|[0-9a-f]{8,})$`) })
	promptWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)prompt|instruction|persona|system|model|agent|llm|\.(md|txt|j2|jinja2?|tmpl)\b`)
	})
)

// gravity is Error for a ConfigMap whose name or keys suggest that it steers the agent.
func gravity(name string, config *configMap) Level {
	words := []string{name}
	if config != nil {
		words = slices.AppendSeq(slices.AppendSeq(words, maps.Keys(config.Data)), maps.Keys(config.BinaryData))
	}
	if promptWord().MatchString(strings.Join(words, " ")) {
		return Error
	}
	return Warning
}

// prompts finds configuration that reaches users with no verdict. pods may be nil.
func (e exam) prompts(gate *releaseGate, pods *workload) {
	if gate.judgesPods() && pods == nil {
		if rollout := e.workloadOf(gate); rollout != nil {
			e.missing(e.at(&rollout.Meta, "spec.workloadRef"), rollout.Spec.WorkloadRef.Kind, rollout.Spec.WorkloadRef.Name, "correct the name")
		}
		return
	}
	reader, uses, judged := &gate.Meta, gate.configMapUses(), gate.configMapUses()
	if pods != nil {
		reader, uses = &pods.Meta, pods.configMapUses()
	}
	if len(uses) == 0 {
		return
	}
	copied := slices.ContainsFunc(e.canaries, func(c *canary) bool {
		return c.beside(&gate.Meta) && gate.judges(c.Spec.TargetRef.Kind, c.Spec.TargetRef.Name)
	})
	before := len(e.Findings)
	for _, u := range uses {
		at, config := e.at(reader, "%s", u.field), named(e.configMaps, gate.Metadata.Namespace, u.name)
		const hashed = "put a hash of its content in its name, as kustomize's configMapGenerator does"
		switch {
		case !gate.judgesPods() && !slices.ContainsFunc(judged, func(j use) bool { return e.sameConfigMap(j.name, u.name) }):
			at.Say(gravity(u.name, config), "UngatedConfigMap", fmt.Sprintf("it reads ConfigMap %s, and %s does not, so no change of it is judged", u.name, &gate.Meta), "name it in the gate's container too")
		case copied && config != nil && len(config.BinaryData) > 0 && !untracked(config):
			e.at(&config.Meta, "binaryData").Say(Error, "BinaryDataNotCopied", "Flagger leaves it out of the primary's copy, so what serves users is not what was tested",
				"put text under data, and other files in the image")
		case hashSuffix().MatchString(u.name), config != nil && config.Immutable:
		case config == nil:
			e.missing(at, "ConfigMap", u.name, hashed)
		case copied && untracked(config):
			e.at(&config.Meta, "metadata.annotations").Say(gravity(u.name, config), "UngatedConfigMap",
				"Flagger does not track it, so the primary reads an edit that no gate has seen", "remove flagger.app/config-tracking")
		case !copied:
			at.Say(gravity(u.name, config), "UngatedConfigMap", "ConfigMap "+u.name+" can be edited in place, and the pods that serve users then read it with no release and no verdict",
				hashed+", or make it immutable")
		}
	}
	if len(e.Findings) == before {
		e.at(reader, "").Say(OK, "ConfigMapsGated", "a change of its ConfigMaps is a new release", "")
	}
}

func untracked(config *configMap) bool {
	return strings.HasPrefix(config.Metadata.Annotations["flagger.app/config-tracking"], "disable")
}

// sameConfigMap allows for a cluster, where the gate is a hash ahead of the workload while it holds a release.
func (o *Objects) sameConfigMap(a, b string) bool {
	return a == b || (o.OnCluster() && hashSuffix().ReplaceAllString(a, "") == hashSuffix().ReplaceAllString(b, ""))
}
