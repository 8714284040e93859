package report

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/plan"
	"github.com/evalatch/evalatch/internal/verdict"
)

// maxPlanned is how many names each list of a plan shows.
const maxPlanned = 10

// Plan writes what a run will take and what it can show.
func Plan(w io.Writer, planned *plan.Plan, colour bool) error {
	p := page{colour: colour}
	p.line("%s %s\n", planned.Kind, planned.Name)
	p.row("dataset", Dataset(planned.Dataset))
	p.row("trials", fmt.Sprintf("%d: %s (%d counted, %d critical), k=%d",
		planned.Trials, Plural(planned.Scenarios, "scenario"), planned.Counted, planned.Critical, planned.K))
	p.pastRuns(planned.PastRuns)
	p.effort(planned)
	p.calls(planned)
	p.power(planned)
	p.flakiness(planned)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) caution(label, text string) {
	p.row(label, p.paint(string(v1alpha1.EffectWarning), text))
}

func (p *page) pastRuns(runs []plan.PastRun) {
	if len(runs) == 0 {
		p.row("past runs", "none, so time, cost and flakiness are unknown")
		return
	}
	p.row("past runs", fmt.Sprintf("%d; the latest is %s", len(runs), runs[0].Name))
}

func (p *page) effort(planned *plan.Plan) {
	effort := planned.Effort
	if effort == nil {
		return
	}
	p.row("time", fmt.Sprintf("about %s, set by %s; going by %d of %d scenarios", roughly(effort.Seconds), effort.LimitedBy, effort.Measured, planned.Scenarios))
	if effort.PastDeadline {
		p.caution("", "that is past the deadline, so the run would be Inconclusive")
	}
	if effort.AgentCostUSD != nil {
		p.row("cost", "about "+verdict.USD(*effort.AgentCostUSD))
	}
	if effort.OverBudget {
		p.caution("", "that is over policy.budget, so the run would be Failed")
	}
	if effort.JudgeCostUSD != nil {
		p.row("judge's cost", "about "+verdict.USD(*effort.JudgeCostUSD))
	}
}

// roughly keeps no more of a time than an estimate is good for.
func roughly(seconds float64) string {
	if seconds >= 48*3600 {
		return fmt.Sprintf("%.0f days", seconds/(24*3600))
	}
	exact := time.Duration(seconds * float64(time.Second))
	if exact < time.Second {
		return max(exact.Round(time.Millisecond), time.Millisecond).String()
	}
	return exact.Round(time.Second).String()
}

func (p *page) calls(planned *plan.Plan) {
	calls := &planned.Calls
	columns := func(peer, passing, retries, confirmation string) {
		p.line("%s", strings.TrimRight(fmt.Sprintf("%-18s %-22s %-16s %s", peer, passing, retries, confirmation), " "))
	}
	ifCompared := func(text string) string {
		if !planned.Compared {
			return ""
		}
		return text
	}
	p.line("")
	columns("Calls", "if all trials pass", "retries", ifCompared("confirmation"))
	for _, peer := range []struct {
		name string
		plan.Bounds
	}{{"agent", calls.Agent}, {"judge", calls.Judge}, {"simulated user", calls.SimulatedUser}} {
		if peer.Most == 0 {
			columns("  "+peer.name, "none", "", "")
			continue
		}
		passing := fmt.Sprint(peer.Least)
		if peer.Most > peer.Least {
			passing += fmt.Sprint(" to ", peer.Most)
		}
		columns("  "+peer.name, passing, fmt.Sprint("up to +", peer.Retries), ifCompared(fmt.Sprint("up to +", peer.Confirmation)))
	}
	if calls.TrialsToConfirm > 0 {
		p.line("  Confirmation takes up to %s for each scenario that always passed in the baseline and now fails.", Plural(calls.TrialsToConfirm, "more trial"))
	}
	if planned.StopEarly {
		p.line("  A run that is sure to fail stops early.")
	}
}

func (p *page) power(planned *plan.Plan) {
	power := planned.Power
	if power == nil {
		p.line("\nNo scenario is counted, so the run cannot pass; select one that is medium risk or critical.")
		return
	}
	p.line("\nSeeing a drop of %v in the pass rate, four times in five", power.Drop)
	now := fmt.Sprintf("n=%d, k=%d is too few to see any drop", planned.Counted, planned.K)
	if power.DetectableDrop != nil {
		now = fmt.Sprintf("n=%d, k=%d sees a drop of %.3f", planned.Counted, planned.K, math.Ceil(*power.DetectableDrop*1000-1e-9)/1000)
	}
	if power.Enough {
		p.row("enough", now)
	} else {
		p.caution("not enough", now)
	}
	var sizes []string
	for _, size := range power.Sizes {
		sizes = append(sizes, fmt.Sprintf("n=%d at k=%d", size.N, size.K))
	}
	switch {
	case power.Drop > power.Rate:
		p.row("it takes", "a higher rate, since this one cannot fall that far")
	case len(sizes) == 0:
		p.row("it takes", "more scenarios than a dataset holds")
	case power.KAtThisN > 0:
		p.row("it takes", strings.Join(sizes, ", "))
		p.row("", fmt.Sprintf("or k=%d with these %d", power.KAtThisN, planned.Counted))
	default:
		p.row("it takes", strings.Join(sizes, ", "))
		p.row("", fmt.Sprintf("with these %d, no k up to %d will do", planned.Counted, plan.MostTrials))
	}
	switch {
	case power.From == "":
		p.row("assuming", fmt.Sprintf("a rate of %v and typical flakiness, for want of a complete run", power.Rate))
	case power.FlakinessAssumed:
		p.row("assuming", fmt.Sprintf("the rate of %s (%v) and typical flakiness, which k=1 cannot measure", power.From, power.Rate))
	default:
		p.row("assuming", fmt.Sprintf("the rate (%v) and flakiness of %s", power.Rate, power.From))
	}
	if !planned.Compared {
		p.row("baseline", "none is named, and only a comparison sees a drop; set baseline.run, or use run --baseline")
	}
}

func (p *page) flakiness(planned *plan.Plan) {
	f := planned.Flakiness
	if f == nil || len(planned.PastRuns) == 0 {
		return
	}
	p.line("\nAn unchanged agent blocked by a flaky critical scenario")
	switch {
	case f.Block == nil:
		p.row("chance", "unknown")
	case len(f.Flaky) == 0:
		p.row("chance", fmt.Sprintf("no flaky failure in %s, which still allows up to %s", Plural(f.Trials, "past trial"), percent(f.Block.NoiseBand.High)))
	default:
		p.caution("chance", fmt.Sprintf("%s, from %s", chance(*f.Block), Plural(f.Trials, "past trial")))
	}
	listRows(p, "flaky", f.Flaky, func(s plan.FlakyScenario) string {
		text := fmt.Sprintf("%s failed %d of %d: %s", s.ID, s.Failed, s.Trials, chance(s.Block))
		if s.Unproven {
			text += "; it may have been broken instead"
		}
		return text
	})
	listRows(p, "broken", f.Broken, func(s plan.BrokenScenario) string {
		if s.Still {
			return fmt.Sprintf("%s failed every trial in %s, the latest among them, and blocks until it is fixed", s.ID, Plural(s.Runs, "run"))
		}
		return fmt.Sprintf("%s failed every trial in %s, which is not counted", s.ID, Plural(s.Runs, "earlier run"))
	})
	var broken []string
	for _, run := range planned.PastRuns {
		if run.Broken != "" {
			broken = append(broken, fmt.Sprintf("run %s (%.8s): %s", run.Name, run.UID, run.Broken))
		}
	}
	listRows(p, "left out", broken, func(text string) string { return text })
	listRows(p, "not measured", f.Unmeasured, func(id string) string { return id })
}

func listRows[T any](p *page, label string, items []T, word func(T) string) {
	for _, item := range items[:min(len(items), maxPlanned)] {
		p.row(label, v1alpha1.Printable(word(item)))
		label = ""
	}
	if rest := len(items) - maxPlanned; rest > 0 {
		p.row("", fmt.Sprintf("and %d more, which -o json lists", rest))
	}
}

func chance(c plan.Chance) string {
	return fmt.Sprintf("%s of runs (95%% band %s to %s)", percent(c.Chance), percent(c.NoiseBand.Low), percent(c.NoiseBand.High))
}

// percent rounds no estimate to a certainty.
func percent(share float64) string {
	switch {
	case share < 0.01:
		return "<1%"
	case share > 0.99:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", 100*share)
	}
}
