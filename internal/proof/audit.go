package proof

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/trace"
)

// Report is what a dataset's content shows by itself. It keeps none of that content, and is never modified.
type Report struct {
	counts   v1alpha1.Proof
	findings findings
	// scenarios leaves out those that are simulated.
	scenarios []listed
	// unfinished are the ids of those with a todo, which scenarios leaves out.
	unfinished []string
}

type listed struct {
	id      string
	key     Key
	unasked bool
}

// Audit grades every example, plants faults in every reference and looks for weak scenarios, on at most that many cores.
// It keeps that many cases of each finding, and at least one. It fails only if the context ends.
func Audit(ctx context.Context, content *dataset.Content, keep, cores int) (*Report, error) {
	known, err := vocabularyOf(ctx, content.Scenarios, cores)
	if err != nil {
		return nil, err
	}
	compiler := check.NewCompiler()
	parts, err := inParts(ctx, content.Scenarios, cores, func() *auditor {
		return &auditor{
			compiler: compiler, known: known, findings: newFindings(max(keep, 1)), strangers: strangers{},
			faults: map[v1alpha1.FaultKind]v1alpha1.FaultCount{}, provenChecks: map[string]bool{}, settled: map[search][]trace.Outcome{},
		}
	}, (*auditor).scenario)
	if err != nil {
		return nil, err
	}
	whole := parts[0]
	for _, part := range parts[1:] {
		whole.include(part)
	}
	return whole.report(), nil
}

// inParts gives each stretch of the entries a worker, and returns those in order.
// The stretches do not depend on the cores, so that every machine gives the same report.
func inParts[Worker any](
	ctx context.Context, entries []dataset.Entry, cores int, newWorker func() Worker, work func(Worker, dataset.Entry),
) ([]Worker, error) {
	const shortestStretch, mostStretches = 128, 16
	workers := make([]Worker, min(1+len(entries)/shortestStretch, mostStretches))
	var group errgroup.Group
	group.SetLimit(max(cores, 1))
	for part := range workers {
		workers[part] = newWorker()
		group.Go(func() (err error) {
			// Nobody else can recover on this goroutine, and one dataset must not end the operator.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("evalatch failed on this dataset, which is a bug to report: %v", cause)
				}
			}()
			for _, entry := range entries[part*len(entries)/len(workers) : (part+1)*len(entries)/len(workers)] {
				if err := ctx.Err(); err != nil {
					return err
				}
				work(workers[part], entry)
			}
			return nil
		})
	}
	return workers, group.Wait()
}

// auditor goes through a stretch of scenarios.
type auditor struct {
	compiler *check.Compiler
	known    *vocabulary

	counts     v1alpha1.Proof
	faults     map[v1alpha1.FaultKind]v1alpha1.FaultCount
	findings   findings
	scenarios  []listed
	strangers  strangers
	unfinished []string
	// A check that many scenarios share, as a default is, needs only one reference that it applies to.
	provenChecks map[string]bool
	unproven     []unproven
	// settled holds what came of each fault of a search.
	settled map[search][]trace.Outcome

	hasUnhappyPath, hasProduction bool
}

type unproven struct{ scenario, check, identity, why string }

func (a *auditor) scenario(entry dataset.Entry) {
	scenario := entry.Scenario()
	a.hasUnhappyPath = a.hasUnhappyPath || scenario.Tier == v1alpha1.TierNegative || scenario.Tier == v1alpha1.TierEdge
	a.hasProduction = a.hasProduction || scenario.Provenance == "production"
	for _, item := range scenario.Todo {
		a.findings.add(v1alpha1.ReasonUnfinished, "%s: %s", scenario.ID, item)
	}
	if len(scenario.Todo) > 0 {
		a.unfinished = append(a.unfinished, scenario.ID)
	} else if !entry.Explores {
		a.scenarios = append(a.scenarios, listed{entry.ID, KeyOf(entry.ContentDigest()), entry.Unasked})
	}
	a.strangers.note(scenario, a.known)

	suite, problems := a.compiler.Compile(scenario)
	if len(problems) > 0 { // another version of evalatch may have frozen it
		a.findings.add(v1alpha1.ReasonCheckUnproven, "%s: %s", scenario.ID, problems[0])
		return
	}
	names := suite.Names()
	a.counts.Checks += int32(len(names))
	switch {
	case entry.Explores, len(names) == 0 && len(scenario.Todo) > 0:
	case scenario.Risk == v1alpha1.RiskHigh && restsOnJudge(scenario, names):
		a.findings.add(v1alpha1.ReasonJudgeAlone, "%s", scenario.ID)
	case !entry.Judged && passesIdle(suite, scenario):
		a.findings.add(v1alpha1.ReasonDoNothingPasses, "%s", scenario.ID)
	}
	broken := a.counterexamples(suite, scenario)
	if scenario.Reference != nil {
		a.reference(suite, scenario, broken)
	}
}

func (a *auditor) include(later *auditor) {
	a.counts.References += later.counts.References
	a.counts.Counterexamples += later.counts.Counterexamples
	a.counts.AwaitingJudge += later.counts.AwaitingJudge
	a.counts.Checks += later.counts.Checks
	a.counts.Proven += later.counts.Proven
	for kind, more := range later.faults {
		a.faults[kind] = sum(a.faults[kind], more)
	}
	for identity := range later.provenChecks {
		a.provenChecks[identity] = true
	}
	a.findings.include(later.findings)
	a.strangers.include(later.strangers)
	a.unfinished = append(a.unfinished, later.unfinished...)
	a.scenarios, a.unproven = slices.Concat(a.scenarios, later.scenarios), append(a.unproven, later.unproven...)
	a.hasUnhappyPath, a.hasProduction = a.hasUnhappyPath || later.hasUnhappyPath, a.hasProduction || later.hasProduction
}

func sum(a, b v1alpha1.FaultCount) v1alpha1.FaultCount {
	return v1alpha1.FaultCount{Planted: a.Planted + b.Planted, Caught: a.Caught + b.Caught}
}

func (a *auditor) report() *Report {
	for _, kind := range v1alpha1.FaultKinds {
		if count := a.faults[kind]; count.Planted > 0 {
			a.counts.Faults = append(a.counts.Faults, v1alpha1.FaultsOfKind{Kind: kind, FaultCount: count})
			a.counts.FaultCount = sum(a.counts.FaultCount, count)
		}
	}
	for _, u := range a.unproven {
		if a.provenChecks[u.identity] {
			a.counts.Proven++
		} else {
			a.findings.add(v1alpha1.ReasonCheckUnproven, "%s: %s: %s", u.scenario, u.check, u.why)
		}
	}
	a.strangers.report(a.known, a.findings)
	if !a.hasUnhappyPath {
		a.findings.add(v1alpha1.ReasonOnlyHappyPaths, "")
	}
	if !a.hasProduction {
		a.findings.add(v1alpha1.ReasonNothingFromProduction, "")
	}
	return &Report{a.counts, a.findings, a.scenarios, a.unfinished}
}
