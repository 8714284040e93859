// Package notify tells a gate's webhooks about blocks and warnings.
package notify

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// window keeps a new webhook, or a store that was lost, from replaying a gate's history.
const window = time.Hour

// Event says what a notice is about: one of the constants, or one of v1alpha1.GateWarnings.
type Event string

// The events that come of a decision.
const (
	EventBlocked    Event = "Blocked"
	EventOverridden Event = "Overridden"
	EventWarning    Event = "PassedWithWarnings"
)

// Notice is one piece of news about a gate.
type Notice struct {
	Event     Event                   `json:"event"`
	Namespace string                  `json:"namespace"`
	Gate      string                  `json:"gate"`
	Time      metav1.Time             `json:"time"`
	Verdict   v1alpha1.Verdict        `json:"verdict,omitempty"`
	Reason    v1alpha1.Reason         `json:"reason"`
	Message   string                  `json:"message"`
	Record    *v1alpha1.ReleaseRecord `json:"record,omitempty"`

	// occasion tells it from the gate's other notices of that event. It stays the same when the gate is made again.
	occasion []string
}

// Due lists what a gate's status holds of the last hour's news, oldest first, whether or not it has been sent.
func Due(gate *v1alpha1.ReleaseGate, now time.Time) []Notice {
	notices := append(decisions(&gate.Status), warnings(&gate.Status)...)
	notices = slices.DeleteFunc(notices, func(notice Notice) bool { return now.Sub(notice.Time.Time) > window })
	for i := range notices {
		notices[i].Namespace, notices[i].Gate = gate.Namespace, gate.Name
	}
	slices.SortStableFunc(notices, func(a, b Notice) int { return a.Time.Compare(b.Time.Time) })
	return notices
}

func decisions(status *v1alpha1.ReleaseGateStatus) (notices []Notice) {
	inconclusive := status.Verdict == v1alpha1.VerdictInconclusive && status.Since != nil
	for i := range slices.Backward(status.History) {
		record := &status.History[i]
		event := eventOf(record)
		if event == "" {
			continue
		}
		at := record.Time
		if i == 0 && inconclusive && record.Revision == status.Revision {
			at = *status.Since // a retry that ends as the first try did keeps that one's record
		}
		notices = append(notices, Notice{
			Event: event, Time: at, Verdict: record.Verdict, Reason: record.Reason, Message: record.Message, Record: record,
			// The run's verdict can come after an override, and is news then.
			occasion: []string{stamp(at), string(record.Revision), string(record.Verdict), record.User, string(record.RunVerdict)},
		})
	}
	if state := status.State(); inconclusive && status.Revision == "" {
		notices = append(notices, Notice{
			Event: EventBlocked, Time: *status.Since, Verdict: status.Verdict, Reason: state.Reason, Message: state.Message,
			occasion: []string{stamp(*status.Since)},
		})
	}
	return notices
}

// eventOf is empty for a decision that is no news.
func eventOf(record *v1alpha1.ReleaseRecord) Event {
	switch {
	case record.Verdict != v1alpha1.VerdictPassed:
		return EventBlocked
	case record.Reason == v1alpha1.ReasonOverridden:
		return EventOverridden
	case len(record.Warnings) > 0:
		return EventWarning
	default:
		return ""
	}
}

func warnings(status *v1alpha1.ReleaseGateStatus) (notices []Notice) {
	for _, kind := range v1alpha1.GateWarnings {
		condition := meta.FindStatusCondition(status.Conditions, kind)
		if condition == nil {
			continue
		}
		notice := Notice{
			Event: Event(kind), Time: condition.LastTransitionTime, Reason: v1alpha1.Reason(condition.Reason), Message: condition.Message,
			occasion: []string{condition.Message},
		}
		if again := renewed(status, kind); notice.Time.Before(again) {
			notice.Time = *again
		}
		if kind == v1alpha1.ConditionBypassed {
			notice.occasion = append(notice.occasion, stamp(notice.Time)) // one build can go round the gate twice
		}
		notices = append(notices, notice)
	}
	return notices
}

// renewed is when a warning's cause last happened, if that is known. A second bypass or failure is no transition of the condition.
func renewed(status *v1alpha1.ReleaseGateStatus, kind string) *metav1.Time {
	switch {
	case kind == v1alpha1.ConditionBypassed && status.Live != nil:
		return &status.Live.Since
	case kind == v1alpha1.ConditionDrifted && status.Schedule != nil && status.Schedule.Verdict == v1alpha1.VerdictFailed:
		return status.Schedule.CompletionTime
	default:
		return nil
	}
}

func stamp(at metav1.Time) string { return at.UTC().Format(time.RFC3339) }
