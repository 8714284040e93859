package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/postgres"
)

func storeLocations(t *testing.T, test func(t *testing.T, newStore func() string)) {
	t.Run("SQLite", func(t *testing.T) { test(t, func() string { return filepath.Join(t.TempDir(), "store.db") }) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, func() string { return postgres.Database(t) }) })
}

func TestABackupOfARunUnderWayIsStreamedAndResumesToTheSameVerdict(t *testing.T) {
	storeLocations(t, func(t *testing.T, newStore func() string) {
		p, first, second := newProject(t), newStore(), newStore()
		var calls atomic.Int32
		halfway, backedUp := make(chan struct{}), make(chan struct{})
		p.write("cases.jsonl", scenarios("s", v1alpha1.RiskMedium, 200))
		p.writeRun(agent(t, func(r *http.Request, asked trial) string {
			// One call waits, so the run goes on writing and cannot end.
			if calls.Add(1) == 300 {
				close(halfway)
				select {
				case <-backedUp:
				case <-r.Context().Done():
				}
			}
			if strings.HasSuffix(asked.Scenario, "7") {
				return wrongAnswer
			}
			return rightAnswer
		}), "stopEarly: false", "concurrency: 4")
		running := p.start("run", "-f", ".", "-o", "json", "--store", first)
		<-halfway
		p.stdin = p.evalatch("store", "backup", "-", "--store", first).exits(exitPassed).stdout.String()
		close(backedUp)
		want := running.wait().status()

		contains(t, p.evalatch("store", "restore", "-", "--store", second).exits(exitPassed).stdout.String(), "Restored ")
		calls.Store(1000)
		got := p.run("--store", second, "--resume").exits(running.code).status()
		if diff := cmp.Diff(want.Score, got.Score) + cmp.Diff(want.Trials.Failed, got.Trials.Failed); diff != "" {
			t.Errorf("the restored run (-want +got):\n%s", diff)
		}
		if again := calls.Load() - 1000; again == 0 || again >= 600 {
			t.Errorf("the restored run made %d of the 600 calls", again)
		}
		p.evalatch("store", "restore", "-", "--store", second).isRefused("not empty")
	})
}

func TestAStoreMovesToPostgreSQLAndNoCommandShowsItsPassword(t *testing.T) {
	p, url := newProject(t), postgres.Database(t)
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskHigh, 3))
	p.writeRun(agentSaying(t, wrongAnswer), "stopEarly: false")
	p.run().exits(exitFailed)
	p.evalatch("report", "nightly", "--store", url).isRefused("there is no store at postgres://evalatch@127.0.0.1")
	p.evalatch("store", "move", "mistyped.db", url).isRefused("there is no store at mistyped.db")

	moved := p.evalatch("store", "move", filepath.Join(".evalatch", "store.db"), url).exits(exitPassed)
	here, there := p.evalatch("report", "nightly", "-o", "jsonl").exits(exitPassed), p.evalatch("report", "nightly", "-o", "jsonl", "--store", url).exits(exitPassed)
	if diff := cmp.Diff(here.stdout.String(), there.stdout.String()); diff != "" {
		t.Errorf("the run (-SQLite +PostgreSQL):\n%s", diff)
	}
	again := p.evalatch("store", "move", filepath.Join(".evalatch", "store.db"), url)
	again.isRefused("not empty")

	ran := p.evalatch("run", "-f", ".", "--store", url).exits(exitFailed)
	contains(t, ran.stdout.String(), "postgres://evalatch@127.0.0.1")
	t.Setenv("EVALATCH_POSTGRES_URL", url)
	inPod := p.evalatch("store", "backup", "evalatch.backup").exits(exitPassed)
	contains(t, inPod.stderr.String(), "from postgres://evalatch@127.0.0.1")
	for _, called := range []*process{
		inPod, moved, again, ran,
		p.evalatch("validate", "-f", ".", "--store", url).exits(exitPassed),
		p.evalatch("regrade", "unknown", "-f", ".", "--store", url).exits(exitBadInput),
		p.evalatch("store", "backup", url).exits(exitBadInput),
		p.evalatch("report", "nightly", "--store", url+"_missing").exits(exitBadInput),
	} {
		if output := called.stdout.String() + called.stderr.String(); strings.Contains(output, postgres.Password) {
			t.Errorf("%v shows the password:\n%s", called.cmd.Args[1:3], output)
		}
	}
}

func TestABackupReplacesOnlyABackupAndABadOneRestoresNothing(t *testing.T) {
	p := newProject(t)
	p.evalatch("store", "backup", "evalatch.backup").isRefused("there is no store")
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskMedium, 3))
	p.writeRun(agentSaying(t, rightAnswer))
	p.run().exits(exitPassed)
	for range 2 {
		p.evalatch("store", "backup", "evalatch.backup").exits(exitPassed)
	}
	p.evalatch("store", "backup", filepath.Join(".evalatch", "store.db")).isRefused("something other than a backup")
	contains(t, p.evalatch("store", "verify", "evalatch.backup").exits(exitPassed).stdout.String(), "The backup is whole")
	contains(t, p.evalatch("store", "verify", "evalatch.backup", "-o", "yaml").exits(exitPassed).stdout.String(), "name: attempts", "rows: 9")

	whole, err := os.ReadFile(filepath.Join(p.dir, "evalatch.backup"))
	must(t, err)
	for backup, why := range map[string]string{
		string(whole[:len(whole)-1]): "cut short or damaged",
		"":                           "not what evalatch store backup writes",
		"error: pod not found\n":     "not what evalatch store backup writes",
	} {
		p.write("bad.backup", backup)
		p.evalatch("store", "verify", "bad.backup").isRefused("bad.backup", why)
		p.evalatch("store", "restore", "bad.backup", "--store", "new.db").isRefused("bad.backup", why)
		p.evalatch("report", "nightly", "--store", "new.db").isRefused("there is no store")
	}
	p.evalatch("store", "restore", "evalatch.backup", "--store", "new.db").exits(exitPassed)
	contains(t, p.evalatch("report", "nightly", "--store", "new.db").exits(exitPassed).stdout.String(), "nightly")
}
