package gate

import "github.com/evalatch/evalatch/api/v1alpha1"

// ModelCandidate identifies a model with its prompt and tools. resolved holds the prompt, and is nil while that cannot be read.
func ModelCandidate(written, resolved *v1alpha1.Model, subject *v1alpha1.Subject) *v1alpha1.Candidate {
	candidate := &v1alpha1.Candidate{Hash: digestOf(modelForm, written).Short()}
	if written.SystemFrom != nil {
		candidate.ConfigMaps = []string{string(written.SystemFrom.Name)}
	}
	if resolved == nil {
		return candidate
	}
	// How long evalatch lets it go on is no part of the model, so raising that gives no second roll.
	model := *resolved
	model.MaxSteps = 0
	template := digestOf(modelForm, model)
	candidate.Build, candidate.Digest = digestOf(candidateForm, identity{Template: template}), digestOf(candidateForm, identity{Template: template, Subject: subject})
	return candidate
}
