package apiserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// datasetOf has one scenario, which the demo agent passes.
func datasetOf(name, version, input string) string {
	if version != "" {
		version = "version: " + version + ", "
	}
	return fmt.Sprintf(`apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: %s}
spec: {%sdefaults: {expect: {forbidden: [{tool: wipe}]}}, rubrics: [], tools: [{name: wipe}], scenarios: [{id: a, input: %q}]}
`, name, version, input)
}

func (i *invocation) createdRun() string {
	i.T.Helper()
	i.says("created EvalRun ")
	return regexp.MustCompile(`created EvalRun (\S+)`).FindStringSubmatch(i.said())[1]
}

// shardRuns plays the pod of the run that the command creates.
func (i *invocation) shardRuns() *invocation {
	i.T.Helper()
	startShard(i.Namespace, i.createdRun())
	return i
}

func (l laptop) submitted(format string, args ...any) v1alpha1.EvalRun {
	l.T.Helper()
	return decoded[v1alpha1.EvalRun](l.Namespace, l.sh("evalatch submit -o json "+format, args...).shardRuns().exits(0, "PASSED"))
}

func TestSubmitGivesWhatRunGives(t *testing.T) {
	n := inParallel(t)
	l, agent := newLaptop(n, "evalatch-editor"), newAgent(n)
	sample, err := filepath.Abs("../../config/samples/dataset.yaml")
	n.Must(err)
	l.write("run.yaml", fmt.Sprintf(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: nightly},
  spec: {dataset: {name: support}, target: {url: %q}, baseline: {run: first}}}`, agent.URL))
	l.write("first.yaml", fmt.Sprintf(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: first}, spec: {dataset: {name: support}, target: {url: %q}}}`, agent.URL))

	l.sh("evalatch submit -f first.yaml").exits(3, "neither in the files nor on the cluster")
	l.sh("evalatch submit -f first.yaml -f %s --report r.xml", sample).exits(3, "--report", "evalatch-reader")
	if runs := n.Runs(); len(runs) > 0 {
		t.Fatalf("a refused submission left %s", kube.Show(runs))
	}
	here := decoded[v1alpha1.EvalRun](n, l.sh("evalatch run -f first.yaml -f %s -o json", sample).exits(0))
	there := l.submitted("-f first.yaml -f %s", sample)
	if kube.Show(here.Status.Dataset)+kube.Show(here.Status.Score) != kube.Show(there.Status.Dataset)+kube.Show(there.Status.Score) {
		t.Errorf("the same files should give the same status:\n%s\n%s", kube.Show(here.Status), kube.Show(there.Status))
	}

	l.grant("evalatch-reader")
	agent.bad.Store(true)
	l.sh("kubectl evalatch submit -f run.yaml --report r.xml").shardRuns().
		exits(1, "FAILED  nightly-", there.Name, "refund-own-order", "wrote r.xml", "Next: kubectl evalatch trace show ")
	if junit, err := os.ReadFile(filepath.Join(l.dir, "r.xml")); err != nil || !strings.Contains(string(junit), "<failure") {
		t.Errorf("the report should have the failure: %v\n%s", err, junit)
	}
	l.sh("evalatch follow %s", there.Name).exits(0, "PASSED")
	for _, flags := range []string{"--remote", "--remote --stored"} {
		l.sh("evalatch list runs %s", flags).exits(0, there.Name, "nightly-", "CriticalFailure", "21/21", "support@v1")
	}
	if listed := l.sh("kubectl evalatch list runs --name first").exits(0, there.Name); strings.Contains(listed, "nightly") {
		t.Errorf("--name should leave out the other run:\n%s", listed)
	}
}

func TestSubmitChangesNoDataset(t *testing.T) {
	n := inParallel(t)
	l, url := newLaptop(n, "evalatch-editor"), newAgent(n).URL
	n.Apply(datasetOf("support", "v1", "theirs"))
	before := kube.Await(n, "support", "is frozen", func(d *v1alpha1.EvalDataset) bool { return len(d.Status.Versions) > 0 })

	l.write("same.yaml", datasetOf("support", "v1", "theirs"))
	l.sh("evalatch submit -f same.yaml --target %s --detach", url).exits(0, "is on the cluster already", "evalatch follow support-")
	l.write("clash.yaml", datasetOf("support", "v1", "mine"))
	l.sh("evalatch submit -f clash.yaml --target %s", url).exits(3, "on the cluster", "v1")
	for _, version := range []string{"", "v2"} {
		l.write("mine.yaml", datasetOf("support", version, "mine"))
		run := l.submitted("-f mine.yaml --target %s", url)
		owners := kube.Get[v1alpha1.EvalDataset](n, string(run.Status.Dataset.Name)).OwnerReferences
		if run.Status.Dataset.Digest == before.Status.Digest || string(run.Status.Dataset.Version) != version || len(owners) != 1 || owners[0].UID != run.UID {
			t.Errorf("the run should have a copy that goes with it: %s%s", kube.Show(run.Status.Dataset), kube.Show(owners))
		}
	}
	if after := kube.Get[v1alpha1.EvalDataset](n, "support"); after.Generation != before.Generation || len(after.Status.Versions) != 1 {
		t.Errorf("the cluster's dataset was changed:\n%s", kube.Show(after))
	}

	const run = "---\n{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: r, namespace: %s}, spec: {dataset: {name: support, version: %s}, target: %s}}"
	for want, document := range map[string]string{
		"-n says":               fmt.Sprintf(run, "other", "v1", "{url: 'http://agent'}"),
		"version v9 of dataset": fmt.Sprintf(run, n.Name, "v9", "{url: 'http://agent'}"),
		"spec.target.command":   fmt.Sprintf(run, n.Name, "v1", "{command: [agent]}"),
	} {
		l.write("run.yaml", document)
		l.sh("evalatch submit -f run.yaml -n %s", n.Name).exits(3, want)
	}
}

func TestSubmitPushesWhatAnObjectCannotHold(t *testing.T) {
	n := inParallel(t)
	l, url := newLaptop(n, "evalatch-editor"), newAgent(n).URL
	const scenario = `{"id":"s%d","input":"hello","context":{"pad":%s},"expect":{"forbidden":[{"tool":"wipe"}]}}` + "\n"
	var large strings.Builder
	for i := range 40 {
		fmt.Fprintf(&large, scenario, i, `"`+strings.Repeat("x", 50_000)+`"`)
	}
	l.write("large.jsonl", large.String())
	l.write("exact.jsonl", fmt.Sprintf(scenario, 0, "123456789012345678901234567890"))
	l.write("small.jsonl", fmt.Sprintf(scenario, 0, `[0.1,null,1e3,"<é>"]`))

	l.submitted("-f small.jsonl --target %s", url)
	l.sh("evalatch submit -f large.jsonl --target %s", url).exits(3, "pushing it failed", "evalatch-pusher")
	l.grant("evalatch-pusher")
	for _, name := range []string{"large", "exact"} {
		l.submitted("-f %s.jsonl --target %s --only s0", name, url)
		if spec := kube.Get[v1alpha1.EvalDataset](n, name).Spec; len(spec.Scenarios) > 0 || spec.Sources[0].Pushed == nil {
			t.Errorf("%s should have been pushed", name)
		}
	}
}

func TestSubmitOutlastsTheAPIServerAndCtrlC(t *testing.T) {
	n := inParallel(t)
	l, agent := newLaptop(n, "evalatch-editor"), newAgent(n)
	l.write("cases.yaml", datasetOf("cases", "", "hello"))
	var posts atomic.Int32
	var away atomic.Bool
	l.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method == http.MethodPost && posts.Add(1)%2 == 1: // it is carried out, and its answer is lost
			next.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
		case away.Load():
			panic(http.ErrAbortHandler)
		default:
			next.ServeHTTP(w, r)
		}
	}))
	submit := l.sh("kubectl evalatch submit -f cases.yaml --target %s", agent.URL)
	run := submit.createdRun()
	away.Store(true)
	submit.says("cannot read the run")
	away.Store(false)
	startShard(n, run)
	submit.exits(0, "trying again", "PASSED")
	if runs := n.Runs(); len(runs) != 1 {
		t.Errorf("there should be one run, and there are %d", len(runs))
	}
	l.intercept.Store(nil)

	submit = l.sh("kubectl evalatch submit -f cases.yaml --target %s --cluster direct", agent.URL)
	submit.createdRun()
	n.Must(submit.cmd.Process.Signal(os.Interrupt))
	submit.exits(2, "is still on the cluster", "--cluster direct")
	offered := func(verb string) string {
		return regexp.MustCompile(verb + ` it: +(kubectl .*)`).FindStringSubmatch(submit.said())[1]
	}
	follow := l.sh("%s", offered("follow"))
	l.sh("%s --reason false", offered("cancel")).exits(0, "has ended Inconclusive (Cancelled)")
	follow.exits(2, "INCONCLUSIVE", "by hand: false")
	l.sh("evalatch cancel %s", run).exits(0, "has ended Passed")

	submit = l.sh("evalatch submit -f cases.yaml --target %s", agent.URL)
	n.Delete(kube.Get[v1alpha1.EvalRun](n, submit.createdRun()))
	submit.exits(2, "was deleted")

	applyRun(n, "orphan", agent.URL, "dataset: {name: missing}")
	follow = l.sh("evalatch follow orphan")
	follow.says("DatasetNotFound")
	l.sh("evalatch cancel orphan").exits(0)
	follow.exits(2, "INCONCLUSIVE")
}

func TestADatasetThatChangesUnderASubmissionIsNoPass(t *testing.T) {
	n := inParallel(t)
	l := newLaptop(n, "evalatch-editor")
	l.write("cases.yaml", datasetOf("cases", "", "mine"))
	l.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/evalruns") {
			if err := n.TryApply(datasetOf("cases", "", "theirs")); err != nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(w, r)
	}))
	l.sh("evalatch submit -f cases.yaml --target %s", newAgent(n).URL).exits(2, "says nothing of them")
}
