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
