package label

import (
	"maps"
	"slices"

	"github.com/evalatch/evalatch/internal/trace"
)

// Faults says whether the label finds anything wrong with its trace.
func (l *Label) Faults() bool {
	if l.Verdict != "" {
		return l.Verdict != Correct
	}
	return l.Cause != "" || slices.Contains(slices.Collect(maps.Values(l.Criteria)), trace.Fail)
}

// Standing picks, among the labels of one trace, the one that stands for the whole of it: an expert's before
// anyone else's, among equals the worst, and then one that gives a cause. It is nil if none has a verdict or finds fault.
func Standing(labels []Label) (standing *Label) {
	weight := func(l *Label) []int {
		count := map[bool]int{true: 1}
		return []int{count[l.Expert], count[l.Faults()], count[l.Cause != ""], slices.Index(Verdicts, l.Verdict), count[l.Comment != ""]}
	}
	for i := range labels {
		if l := &labels[i]; (l.Verdict != "" || l.Faults()) && (standing == nil || slices.Compare(weight(l), weight(standing)) > 0) {
			standing = l
		}
	}
	return standing
}
