package notify

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

var noon = time.Date(2026, time.May, 1, 12, 0, 0, 0, time.UTC)

// dueAtNoon reads a status in which T11:30 stands for that time of the day.
func dueAtNoon(t *testing.T, status string) []Notice {
	gate := &v1alpha1.ReleaseGate{}
	gate.Namespace, gate.Name = "shop", "support"
	if err := yaml.UnmarshalStrict([]byte(clockTime.ReplaceAllString(status, `"2026-05-01$0:00Z"`)), &gate.Status); err != nil {
		t.Fatal(err)
	}
	return Due(gate, noon)
}

var clockTime = regexp.MustCompile(`T\d\d:\d\d`)

func TestDue(t *testing.T) {
	for name, test := range map[string]struct {
		status string
		want   []string
	}{
		"a pass and an approval are no news": {`history: [{verdict: Passed, reason: Passed, time: T11:59}, {verdict: Passed, reason: Approved, user: ann, time: T11:58}]`, nil},
		"every block, though the gate has moved on": {`{verdict: Pending, history: [
  {verdict: NeedsApproval, reason: AwaitingApproval, time: T11:30}, {verdict: Inconclusive, reason: ShardsLost, time: T11:20},
  {verdict: Failed, reason: CriticalFailure, time: T11:10, warnings: [UnknownTag]}]}`,
			[]string{"11:10 Blocked CriticalFailure", "11:20 Blocked ShardsLost", "11:30 Blocked AwaitingApproval"}},
		"an override and a warning of one second, in their order": {`history: [
  {verdict: Passed, reason: Overridden, time: T11:30}, {verdict: Passed, reason: Passed, time: T11:30, warnings: [NegativeScenarioFailed]}]`,
			[]string{"11:30 PassedWithWarnings Passed", "11:30 Overridden Overridden"}},
		"nothing older than an hour": {`{history: [{verdict: Failed, reason: A, time: T11:00}, {verdict: Failed, reason: B, time: T10:59}],
  conditions: [{type: DatasetStale, lastTransitionTime: T10:59}]}`, []string{"11:00 Blocked A"}},
		"a gate that gave up before it had a revision": {`{verdict: Inconclusive, since: T11:45, conditions: [{type: Ready, status: "False", reason: Draft}],
  history: [{verdict: Inconclusive, reason: ShardsLost, revision: a, time: T09:00}]}`, []string{"11:45 Blocked Draft"}},
		"but not one that is still waiting": {`{verdict: Pending, since: T11:45}`, nil},
		"a retry that was Inconclusive again": {`{verdict: Inconclusive, revision: a, since: T11:45,
  history: [{verdict: Inconclusive, reason: ShardsLost, revision: a, time: T09:00}]}`, []string{"11:45 Blocked ShardsLost"}},
		"each warning": {`conditions: [{type: Stalled, lastTransitionTime: T11:50}, {type: Bypassed, reason: A, lastTransitionTime: T11:04},
  {type: Drifted, reason: B, lastTransitionTime: T11:03}, {type: DatasetStale, reason: C, lastTransitionTime: T11:02}, {type: ScheduleInvalid, reason: D, lastTransitionTime: T11:01},
  {type: ProductionInvalid, reason: E, lastTransitionTime: T11:05}]`,
			[]string{"11:01 ScheduleInvalid D", "11:02 DatasetStale C", "11:03 Drifted B", "11:04 Bypassed A", "11:05 ProductionInvalid E"}},
		"a second bypass and a second drift": {`{live: {since: T11:10}, schedule: {verdict: Failed, completionTime: T11:20},
  conditions: [{type: Bypassed, reason: A, lastTransitionTime: T08:00}, {type: Drifted, reason: B, lastTransitionTime: T08:00}]}`,
			[]string{"11:10 Bypassed A", "11:20 Drifted B"}},
		"but not a scheduled run that could not tell": {`{schedule: {verdict: Inconclusive, completionTime: T11:20},
  conditions: [{type: Drifted, lastTransitionTime: T08:00}]}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, notice := range dueAtNoon(t, test.status) {
				got = append(got, fmt.Sprint(notice.Time.UTC().Format("15:04 "), notice.Event, " ", notice.Reason))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnIDChangesOnlyWithTheNews(t *testing.T) {
	const failed = `history: [{verdict: Failed, revision: a, message: one, time: T11:10}]`
	const overridden = `history: [{verdict: Passed, reason: Overridden, time: T11:10}]`
	const warning = `conditions: [{type: %s, message: one, lastTransitionTime: T11:10}]`
	for name, test := range map[string]struct {
		status, from, to string
		same             bool
	}{
		"a record that learns more":            {failed, "one", "two", true},
		"a gate that has moved on":             {"verdict: Failed\nsince: T11:20\n" + failed, "Failed\n", "Pending\n", true},
		"another revision":                     {failed, "revision: a", "revision: b", false},
		"a revision that comes back":           {failed, "11:10", "11:20", false},
		"a verdict after an override":          {overridden, "time:", "runVerdict: Failed, time:", false},
		"a stale dataset on a gate made again": {fmt.Sprintf(warning, "DatasetStale"), "11:10", "11:20", true},
		"another scheduled run":                {fmt.Sprintf(warning, "Drifted"), "one", "two", false},
		"one build's second bypass":            {fmt.Sprintf(warning, "Bypassed"), "11:10", "11:20", false},
	} {
		before := dueAtNoon(t, test.status)[0].ID(v1alpha1.Notification{})
		after := dueAtNoon(t, strings.Replace(test.status, test.from, test.to, 1))[0].ID(v1alpha1.Notification{})
		if (before == after) != test.same || !strings.HasPrefix(before, "shop/support/") {
			t.Errorf("%s: %s, and then %s", name, before, after)
		}
	}
}

func TestEachWebhookHasItsOwnID(t *testing.T) {
	notice, ids := &Notice{}, map[string]bool{}
	for _, webhook := range []v1alpha1.Notification{
		{URL: "a"}, {URL: "b"}, {URL: "a", Format: v1alpha1.FormatSlack},
		{URLSecret: &v1alpha1.KeyReference{Name: "a", Key: "bc"}}, {URLSecret: &v1alpha1.KeyReference{Name: "ab", Key: "c"}},
	} {
		if ids[notice.ID(webhook)] {
			t.Errorf("%+v has another's", webhook)
		}
		ids[notice.ID(webhook)] = true
	}
	if !ids[notice.ID(v1alpha1.Notification{URL: "a", Format: v1alpha1.FormatJSON})] {
		t.Error("naming the default format makes another webhook")
	}
}
