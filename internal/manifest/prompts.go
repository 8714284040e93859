package manifest

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

// readPrompts puts each model's prompt in its place, as the operator does when a run starts.
func (l *loader) readPrompts() {
	for _, run := range l.bundle.Runs {
		l.readPrompt(run.Place+": spec.target.model.systemFrom", run.Object.Namespace, run.Object.Spec.Target.Model)
	}
	for _, gate := range l.bundle.Gates {
		l.readPrompt(gate.Place+": spec.run.target.model.systemFrom", gate.Object.Namespace, gate.Object.Spec.Run.Target.Model)
	}
}

func (l *loader) readPrompt(place, namespace string, model *v1alpha1.Model) {
	if model == nil || model.SystemFrom == nil {
		return
	}
	files, found := l.configMap(namespace, model.SystemFrom.Name)
	if !found {
		l.problems.Add(place, "ConfigMap %q was not found; add it to the files", model.SystemFrom.Name)
	} else if err := model.TakePrompt(files); err != nil {
		l.problems.Add(place, "%v", err)
	}
}

func (l *loader) configMap(namespace string, name v1alpha1.ObjectName) (files dataset.Files, found bool) {
	var first string
	for _, candidate := range l.configMaps {
		switch {
		case candidate.Object.name != string(name) || !sameNamespace(candidate.Object.namespace, namespace):
		case first != "":
			l.problems.Add(candidate.Place, "is already at %s, and the content of one would be dropped; merge them or rename one", first)
		default:
			first, files = candidate.Place, l.filesOf(candidate)
		}
	}
	return files, first != ""
}
