package ui

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/inspect"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	// cachedRuns is enough for two runs and their baselines.
	cachedRuns     = 4
	shownMembers   = 3
	maxReasonBytes = 160
)

// runCache keeps the last runs that were read. A finished run never changes, and an unfinished one keeps its dataset.
type runCache struct {
	mu   sync.Mutex
	runs []*inspect.Run
}

func (c *runCache) load(ctx context.Context, archive store.Archive, record *store.RunRecord) (run *inspect.Run, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	same := func(other *inspect.Run) bool { return other.Record.UID == record.UID }
	switch at := slices.IndexFunc(c.runs, same); {
	case at < 0:
		run, err = inspect.Load(ctx, archive, record)
	case c.runs[at].Record.Result == nil:
		run, err = inspect.LoadWith(ctx, archive, record, c.runs[at].Content)
	default:
		run = c.runs[at]
	}
	if err == nil {
		c.runs = append(slices.DeleteFunc(c.runs, same), run)
		c.runs = slices.Delete(c.runs, 0, max(len(c.runs)-cachedRuns, 0))
	}
	return run, err
}

// grid is a whole run, small enough for the page to filter by itself.
type grid struct {
	K      int32                `json:"k"`
	Counts v1alpha1.TrialCounts `json:"counts"`
	Rows   []gridRow            `json:"rows"`
	// Groups have only their first members. The rows say which they are in.
	Groups []gridGroup `json:"groups"`
}

type gridRow struct {
	ID       string        `json:"id"`
	Risk     v1alpha1.Risk `json:"risk"`
	Tier     v1alpha1.Tier `json:"tier,omitzero"`
	Tags     []string      `json:"tags,omitempty"`
	Critical bool          `json:"critical,omitzero"`
	Explores bool          `json:"explores,omitzero"`
	// Outcomes has the first letter of each trial's.
	Outcomes string `json:"outcomes"`
	// Reason is that of the first trial that failed, or else of the first TestError.
	Reason string `json:"reason,omitzero"`
	Groups []int  `json:"groups,omitempty"`
}

type gridGroup struct {
	inspect.Group
	Scenarios int `json:"scenarios"`
}

func rowOf(scenario *inspect.Scenario) gridRow {
	outcomes, reason, failed := make([]byte, len(scenario.Trials)), "", false
	for i := range scenario.Trials {
		trial := &scenario.Trials[i]
		outcomes[i] = trial.Outcome[0]
		if trial.Outcome == trace.Fail && !failed {
			reason, failed = trial.Failures()[0].Reason, true
		} else if trial.Outcome == trace.TestError && reason == "" {
			reason = trial.Message
		}
	}
	return gridRow{scenario.ID, scenario.Risk, scenario.Tier, scenario.Tags, scenario.Critical, scenario.Explores, string(outcomes), v1alpha1.Truncate(reason, maxReasonBytes), nil}
}

func (s *server) loadRun(ctx context.Context, name string) (*inspect.Run, error) {
	record, err := s.Archive.Run(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.loaded.load(ctx, s.Archive, record)
}

func (s *server) grid(r *http.Request) (*grid, error) {
	run, err := s.loadRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	if run.Swept() {
		return nil, refused("run %s: %v", run.Record.Name, inspect.ErrSwept)
	}
	g := &grid{K: run.Record.Spec.Trials, Rows: make([]gridRow, len(run.Scenarios))}
	counts := map[trace.Outcome]*int32{trace.Pass: &g.Counts.Passed, trace.Fail: &g.Counts.Failed, trace.TestError: &g.Counts.Errored, trace.NotRun: &g.Counts.NotRun}
	rows := make(map[string]*gridRow, len(g.Rows))
	for i := range run.Scenarios {
		scenario := &run.Scenarios[i]
		if g.Rows[i], rows[scenario.ID] = rowOf(scenario), &g.Rows[i]; scenario.Explores {
			continue
		}
		for _, trial := range run.Planned(scenario) {
			g.Counts.Planned++
			*counts[trial.Outcome]++
		}
	}
	for i, group := range run.Groups() {
		for _, member := range group.Members {
			rows[member.Scenario].Groups = append(rows[member.Scenario].Groups, i)
		}
		scenarios := len(group.Members)
		group.Members = group.Members[:min(scenarios, shownMembers)]
		g.Groups = append(g.Groups, gridGroup{group, scenarios})
	}
	return g, nil
}
