package label

import (
	"cmp"

	"github.com/evalatch/evalatch/internal/trace"
)

// ByTrace groups labels.
func ByTrace(labels []Label) map[string][]Label {
	grouped := map[string][]Label{}
	for _, label := range labels {
		grouped[label.Trace] = append(grouped[label.Trace], label)
	}
	return grouped
}

// On is Pass or Fail, or empty if the label says nothing of that criterion.
func (l *Label) On(criterion string) trace.Outcome {
	return cmp.Or(l.Criteria[criterion], l.Implied[criterion])
}

// Deciding picks, among the labels of one trace, the one that stands for a criterion: an expert's before
// anyone else's, and among equals a Fail. It is nil if none speaks of the criterion.
func Deciding(labels []Label, criterion string) (deciding *Label) {
	for i := range labels {
		switch label := &labels[i]; {
		case label.On(criterion) == "":
		case deciding == nil, label.Expert && !deciding.Expert,
			label.Expert == deciding.Expert && label.On(criterion) == trace.Fail && deciding.On(criterion) == trace.Pass:
			deciding = label
		}
	}
	return deciding
}

// AwaitsExpert says whether the labels of a subject leave a rubric to an expert, with none failed by one.
func AwaitsExpert(subject *Subject, labels []Label) (awaits bool) {
	for _, r := range subject.Rubrics() {
		switch deciding := Settling(labels, &r); {
		case !r.Expert:
		case deciding == nil:
			awaits = true
		case deciding.On(r.Name) == trace.Fail:
			return false
		}
	}
	return awaits
}
