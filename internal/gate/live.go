package gate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// PrimarySuffix ends the names of the copies that Flagger serves users from.
const PrimarySuffix = "-primary"

// PromotedTo says whether Flagger's primary is a copy of this sighting, with its ConfigMaps and the candidate's images.
func (s *Sighting) PromotedTo(primary *Sighting, candidate *v1alpha1.Candidate) bool {
	if !slices.ContainsFunc(primary.Pods, func(pod Pod) bool { return maps.Equal(primary.ImagesOf(pod), digestsOf(candidate)) }) {
		return false
	}
	likeness := func(of *Sighting) []byte {
		contents := make([]v1alpha1.Digest, len(of.Config))
		for i, configMap := range of.Config {
			contents[i] = configMap.Digest
		}
		template := of.Template.DeepCopy()
		for _, metadata := range []map[string]string{template.Labels, template.Annotations} {
			// Flagger leaves these out, or Flux would prune the primary.
			maps.DeleteFunc(metadata, func(key, _ string) bool { return strings.Contains(key, "toolkit.fluxcd.io") })
		}
		encoded, _ := json.Marshal(struct {
			Template *corev1.PodTemplateSpec
			Config   []v1alpha1.Digest
		}{template, asSet(contents)})
		return bytes.ReplaceAll(encoded, []byte(PrimarySuffix+`"`), []byte(`"`))
	}
	return bytes.Equal(likeness(s), likeness(primary))
}

// trackLive follows what serves users. What was live when the gate first looked is no bypass, unless it then fails.
func (d *decider) trackLive() {
	status := &d.plan.Status
	if seen := d.seenLive(); seen != nil {
		last := status.Live
		if last == nil || last.Build != seen.Build {
			seen.Since, seen.Bypassed = *d.now(), last != nil && !seen.Cleared
			status.Live = seen
			status.Warn(v1alpha1.ConditionDrifted, v1alpha1.State{})
		} else if seen.Cleared {
			last.Cleared, last.Run = true, seen.Run
		}
		if live := status.Live; d.CandidateIsLive && !live.Cleared && status.Verdict == v1alpha1.VerdictFailed {
			live.Bypassed = true
		}
		if before := d.Gate.Status.Live; status.Live.Bypassed && (before == nil || before.Build != seen.Build || !before.Bypassed) {
			status.Bypasses++
		}
	}

	var bypass v1alpha1.State
	if live := status.Live; live != nil && live.Bypassed && !live.Cleared {
		bypass = *stalled(v1alpha1.ReasonNotCleared, "build %s went live without the gate having cleared it", live.Build.Short())
	}
	status.Warn(v1alpha1.ConditionBypassed, bypass)
}

// seenLive is nil if the facts say nothing new about what is live.
func (d *decider) seenLive() *v1alpha1.Live {
	status := &d.plan.Status
	open := status.Verdict == v1alpha1.VerdictPassed
	switch {
	case JudgesWorkload(&d.Gate.Spec):
		if !d.CandidateIsLive || d.Candidate == nil || d.Candidate.Build == "" {
			return nil
		}
		return d.liveBuild(d.Candidate.Build)
	case open && (d.Gate.Spec.Workload == nil || uses(d.Serving, d.Candidate.Images[SidecarName])):
		// Without a workload to look at, what the gate opens for is taken as released.
		return d.liveBuild(d.Candidate.Build)
	case d.Serving == nil:
		return nil
	}
	// Of such a workload, only the images can be held against what was cleared.
	for _, record := range status.History {
		if record.Verdict == v1alpha1.VerdictPassed && slices.ContainsFunc(record.Images, func(image v1alpha1.Image) bool { return uses(d.Serving, image) }) {
			return d.liveBuild(record.Build)
		}
	}
	var images []string
	for _, container := range d.Serving.Containers {
		images = append(images, container.Image)
	}
	return &v1alpha1.Live{Build: digestOf(candidateForm, images)}
}

// liveBuild goes by the last word on a build that has just gone live. One that was cleared then stays so.
func (d *decider) liveBuild(build v1alpha1.Digest) *v1alpha1.Live {
	history := d.plan.Status.History
	i := slices.IndexFunc(history, func(record v1alpha1.ReleaseRecord) bool { return record.Build == build && judges(&record) })
	if i >= 0 && history[i].Verdict == v1alpha1.VerdictPassed {
		return &v1alpha1.Live{Build: build, Run: history[i].Run, Cleared: true}
	}
	if last := d.plan.Status.Live; last != nil && last.Build == build {
		return last.DeepCopy()
	}
	return &v1alpha1.Live{Build: build}
}

// lastRelease is what a gate that was made again knew to be live.
func (f *Facts) lastRelease() *v1alpha1.Live {
	for _, record := range f.History {
		if record.Run == f.Released && record.Run != "" && record.Verdict == v1alpha1.VerdictPassed {
			return &v1alpha1.Live{Build: record.Build, Run: record.Run, Cleared: true, Since: record.Time}
		}
	}
	return nil
}

func uses(pod *corev1.PodSpec, image v1alpha1.Image) bool {
	return pod != nil && slices.ContainsFunc(pod.Containers, func(container corev1.Container) bool {
		return container.Image == image.Name || strings.HasSuffix(container.Image, "@"+image.Digest)
	})
}
