//go:build e2e && linux

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/kube"
)

var (
	chaosSeed  = flag.Uint64("chaos.seed", 1, "what the workloads and the moments are drawn from")
	chaosCount = flag.Int("chaos.count", 0, "how many faults to inject; 0 for one of each quick kind")
	chaosOnly  = flag.Int("chaos.only", 0, "the number of the one injection to replay")
)

// injection follows from the seed and its number alone.
type injection struct {
	number int
	fault
	workload workload
	// moment is the call to the agent with which the fault starts.
	moment int
	random *rand.Rand
}

// drawInjection goes round the faults, and round the workloads for each fault.
func drawInjection(number int) injection {
	round, kind := (number-1)/len(faults), (number-1)%len(faults)
	random := rand.New(rand.NewPCG(*chaosSeed, uint64(number)))
	i := injection{number, faults[kind], workloads[(int(*chaosSeed%4)+round+kind)%len(workloads)], 20 + random.IntN(1600), random}
	if i.workload.once && i.dropsReplies {
		i.moment = max(i.moment, int(decisiveTrial)+1)
	}
	return i
}

func planInjections() (plan []injection) {
	if *chaosOnly > 0 {
		return []injection{drawInjection(*chaosOnly)}
	}
	for number := 1; number <= max(*chaosCount, len(faults)); number++ {
		if i := drawInjection(number); number <= *chaosCount || (*chaosCount == 0 && i.quick) {
			plan = append(plan, i)
		}
	}
	return plan
}

// TestChaos kills processes, changes the firewall and mounts a filesystem, so it runs only inside the namespaces of hack/cluster.
func TestChaos(t *testing.T) {
	if home, err := os.Readlink("/proc/1/cwd"); err != nil || home != os.Getenv("CLUSTER_DIR") {
		t.Skip("faults are injected only into a cluster from hack/cluster; set E2E_CLUSTER=local")
	}
	connect(t)
	installChart(t)
	name := kubectl(t, chartNamespace, "get", "pvc/evalatch", "-o", "jsonpath={.spec.volumeName}")
	c := &campaign{
		volume:      kubectl(t, chartNamespace, "get", "pv/"+name, "-o", "jsonpath={.spec.hostPath.path}"),
		undisturbed: map[string]*v1alpha1.EvalRunStatus{}, rows: map[string]*counts{},
	}
	plan := planInjections()
	if slices.ContainsFunc(plan, func(i injection) bool { return !i.quick }) {
		mountSmallVolume(t, c.volume)
	}
	if !t.Run("undisturbed", c.runUndisturbed) {
		return
	}
	if *chaosCount > 0 && *chaosOnly == 0 {
		t.Run("a namespace is deleted with the operator gone", func(t *testing.T) { namespaceGoesWithoutTheOperator(t, c.volume) })
	}
	defer c.print()
	t.Run("alone", func(t *testing.T) { c.injectAll(t, plan, true) })
	t.Run("together", func(t *testing.T) { c.injectAll(t, plan, false) })
}

type campaign struct {
	volume string

	mu          sync.Mutex
	undisturbed map[string]*v1alpha1.EvalRunStatus
	rows        map[string]*counts
	failed      []int
}

// counts is a row of the table. The last three count trials.
type counts struct{ injected, same, inconclusive, failedEarly, falsePasses, lost, ranAgain, counted int }

func (c *counts) add(other counts) {
	c.injected, c.same = c.injected+other.injected, c.same+other.same
	c.inconclusive, c.failedEarly = c.inconclusive+other.inconclusive, c.failedEarly+other.failedEarly
	c.falsePasses, c.lost = c.falsePasses+other.falsePasses, c.lost+other.lost
	c.ranAgain, c.counted = c.ranAgain+other.ranAgain, c.counted+other.counted
}

func (c *campaign) runUndisturbed(t *testing.T) {
	for _, behaviour := range workloads {
		t.Run(behaviour.name, func(t *testing.T) {
			t.Parallel()
			agent := newCountingAgent(t, behaviour, 0)
			agent.decisive.open()
			agent.over.open()
			status := startVictim(t, byEvalRun, agent, c.volume).ends()
			want := v1alpha1.TrialCounts{Planned: chaosTrials, Passed: chaosTrials - behaviour.failed, Failed: behaviour.failed}
			if status.Verdict != behaviour.verdict || *status.Trials != want {
				t.Fatalf("it should be %s with %+v:\n%s", behaviour.verdict, want, kube.Show(status))
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.undisturbed[behaviour.name] = status
		})
	}
}

func (c *campaign) injectAll(t *testing.T, plan []injection, alone bool) {
	for _, i := range plan {
		if i.alone != alone {
			continue
		}
		t.Run(fmt.Sprintf("%d,%s,%s,call-%d", i.number, i.name, i.workload.name, i.moment), func(t *testing.T) {
			if !alone {
				t.Parallel()
			}
			var seen counts
			defer func() { c.note(i, seen, t.Failed()) }()
			c.inject(t, i, &seen)
		})
	}
}

func (v *victim) awaitMoment() {
	select {
	case <-v.agent.due.opened:
	case <-time.After(3 * time.Minute):
		v.T.Fatalf("the agent never got call %d", v.agent.moment)
	}
}

func (c *campaign) inject(t *testing.T, i injection, seen *counts) {
	agent := newCountingAgent(t, i.workload, i.moment)
	if i.dropsReplies {
		agent.decisive.open()
	}
	v := startVictim(t, i.setting, agent, c.volume)
	v.random = i.random
	v.awaitMoment()
	acknowledged := v.results()
	for i.workload.once && i.dropsReplies && !slices.ContainsFunc(slices.Collect(maps.Keys(acknowledged)), func(r result) bool { return r.outcome == trace.Fail }) {
		acknowledged = poll(v, "more is acknowledged", func() (map[result]bool, bool) {
			now := v.results()
			return now, len(now) > len(acknowledged)
		})
	}
	callsBefore := agent.counts()

	i.inject(v)
	seen.injected++
	agent.decisive.open()
	agent.over.open()

	status := v.ends()
	c.judgeVerdict(t, i, status, seen)
	kept, calls := v.results(), agent.counts()
	for r := range acknowledged {
		if !kept[r] && i.excuse != v1alpha1.ReasonStoreLost {
			seen.lost++
			t.Errorf("acknowledged trial %d is lost", r.trial)
		}
		if calls[r.trial] != callsBefore[r.trial] {
			t.Errorf("acknowledged trial %d ran again", r.trial)
		}
	}
	for _, count := range calls {
		if count > 1 {
			seen.ranAgain++
		}
	}
	if seen.counted = int(status.Trials.Reissued + status.Trials.Retried); seen.ranAgain > seen.counted {
		t.Errorf("the agent got %d trials more than once, and the status counts %+v", seen.ranAgain, *status.Trials)
	}
	v.leavesNothing()
}

func (c *campaign) judgeVerdict(t *testing.T, i injection, status *v1alpha1.EvalRunStatus, seen *counts) {
	want := c.undisturbed[i.workload.name]
	excused := slices.ContainsFunc(status.Findings, func(finding v1alpha1.Finding) bool { return finding.Reason == i.excuse })
	switch diff := difference(want, status); {
	case diff == "":
		seen.same++
	case status.Verdict == v1alpha1.VerdictPassed && want.Verdict != v1alpha1.VerdictPassed:
		seen.falsePasses++
		t.Errorf("a false pass (-undisturbed +got):\n%s", diff)
	case excused && status.Verdict == v1alpha1.VerdictInconclusive:
		seen.inconclusive++
	case excused && status.Verdict == v1alpha1.VerdictFailed && want.Verdict == v1alpha1.VerdictFailed:
		seen.failedEarly++ // a critical failure from before the end still decides
	default:
		t.Errorf("the result differs (-undisturbed +got):\n%s%s", diff, kube.Show(status.Findings))
	}
}

func (c *campaign) note(i injection, seen counts, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rows[i.name] == nil {
		c.rows[i.name] = &counts{}
	}
	if c.rows[i.name].add(seen); failed {
		c.failed = append(c.failed, i.number)
	}
}

func (c *campaign) print() {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, n counts) {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", name, n.injected, n.same, n.inconclusive, n.failedEarly, n.falsePasses, n.lost, n.ranAgain, n.counted)
	}
	_, _ = fmt.Fprintln(table, "FAULT\tINJECTED\tSAME RESULT\tINCONCLUSIVE\tFAILED EARLY\tFALSE PASSES\tTRIALS LOST\tRAN AGAIN\tCOUNTED")
	var total counts
	for _, kind := range faults {
		if seen := c.rows[kind.name]; seen != nil {
			row(kind.name, *seen)
			total.add(*seen)
		}
	}
	row("all", total)
	_ = table.Flush() // it writes to memory
	fmt.Printf("\n%s\nInjections that broke a rule: %v\nTo replay one: make chaos SEED=%d ONLY=NUMBER\n\n", &text, c.failed, *chaosSeed)
}
