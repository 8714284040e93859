package checker

import (
	"fmt"
	"slices"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/trace"
)

// maxRecordBytes leaves room for what the operator adds.
const maxRecordBytes = label.MaxOutsideScoreBytes - 4<<10

// record is a verdict as it is stored, with its size as JSON.
type record struct {
	label.OutsideScore
	bytes int
}

// redacted is the verdict for the store. The caller, who sent the values, gets them back in its reasons.
func (c *Config) redacted(v Verdict, f fanOut) *Verdict {
	if !slices.ContainsFunc(v.Scores, func(s Score) bool { return s.Source != trace.CodeCheck || s.Outcome != trace.Pass }) {
		return &v
	}
	session := c.redaction.Begin()
	session.Learn(jsonvalue.Append(nil, f.task))
	for _, b := range f.branches {
		session.Learn(jsonvalue.Append(nil, []any{b.result, b.evidence}))
	}
	v.Scores = slices.Clone(v.Scores)
	for i := range v.Scores {
		session.Score(&v.Scores[i].Score)
	}
	return &v
}

// recordOf gives up detail where a verdict is more than the store takes, but no outcome.
func (c *Config) recordOf(v *Verdict, now time.Time) (record, error) {
	r := record{OutsideScore: label.OutsideScore{ID: v.ID, Origin: c.Name, Trace: v.Trace, Time: now, Outcome: v.Outcome, Scores: plain(folded(v.Scores))}}
	encoded, problems := r.Encode()
	for reason := maxReasonBytes / 4; reason > 4 && (encoded == nil || len(encoded) > maxRecordBytes); reason /= 4 {
		for i := range r.Scores {
			if r.Scores[i].Reason = v1alpha1.Truncate(r.Scores[i].Reason, reason); reason < 100 {
				r.Scores[i].Judgment = nil
			}
		}
		encoded, problems = r.Encode()
	}
	r.bytes = len(encoded)
	return r, problems.Err()
}

// folded makes one score of the passes of each code check, which all say the same. The store then keeps several times as many verdicts.
func folded(scores []Score) []Score {
	passes := map[string]int{}
	kept := slices.DeleteFunc(slices.Clone(scores), func(s Score) bool {
		folds := s.Source == trace.CodeCheck && s.Outcome == trace.Pass
		if folds {
			passes[s.Check]++
		}
		return folds
	})
	for _, check := range codeChecks {
		if count := passes[check]; count > 0 && !slices.ContainsFunc(kept, func(s Score) bool { return s.Check == check }) {
			kept = append(kept, Score{Score: trace.Score{Check: check, Source: trace.CodeCheck, Outcome: trace.Pass, Reason: fmt.Sprintf("holds for %d of %[1]d", count)}})
		}
	}
	return kept
}
