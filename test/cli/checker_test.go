package cli_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/judges"
)

func newCheckerProject(t *testing.T, more string) *project {
	example, err := os.ReadFile(filepath.Join(root, "config/checker/checker.yaml"))
	must(t, err)
	p := newProject(t)
	p.write("checker.yaml", string(example)+more)
	return p
}

func TestCheckerSelfTestExitCodes(t *testing.T) {
	t.Parallel()
	for says, test := range map[string]struct {
		script judges.Script
		code   int
	}{
		"every planted fault was found": {judges.Honest("bassoon", "knownToBeFalse"), exitPassed},
		"acceptedBad: offTopic[price]":  {judges.AlwaysPass, exitFailed},
		"rejectedGood: good":            {judges.Honest("kettle"), exitFailed},
		"inconclusive: good":            {judges.Garbled, exitInconclusive},
	} {
		p := newCheckerProject(t, "judge: {name: scripted, url: '"+serve(t, &judges.Server{Script: test.script})+"'}\n")
		contains(t, p.evalatch("checker", "self-test", "-f", "checker.yaml").exits(test.code).stdout.String(), says)
	}
	plain := newCheckerProject(t, "").evalatch("checker", "self-test", "-f", "checker.yaml", "-o", "yaml").exits(exitPassed)
	contains(t, plain.stdout.String(), "notChecked:\n- contradiction\n- offTopic\n", "\nresult: passed\n")
}

func TestCheckerRefusals(t *testing.T) {
	t.Parallel()
	p := newCheckerProject(t, "")
	p.evalatch("checker", "selftest").isRefused("selftest")
	p.evalatch("checker", "serve").isRefused("-f")
	p.evalatch("checker", "self-test", "-f", "none.yaml").isRefused("none.yaml: no such file")
	p.evalatch("checker", "serve", "-f", "checker.yaml", "--address", "8090").isRefused("--address")
	p.evalatch("checker", "serve", "-f", "checker.yaml", "--operator", "https://127.0.0.1:1").isRefused("namespace")
	p.evalatch("checker", "serve", "-f", "checker.yaml", "--operator", "https://127.0.0.1:1", "--namespace", "a", "--ca-file", "none").isRefused("evalatch-ca")
	p.evalatch("checker", "serve", "-f", "checker.yaml", "--operator", "https://127.0.0.1:1", "--namespace", "a", "--store", "a.db").isRefused("store")
	newCheckerProject(t, "judge: {name: m, url: 'http://127.0.0.1:1', token: {name: judge, key: token}}\n").
		evalatch("checker", "serve", "-f", "checker.yaml").isRefused("EVALATCH_SECRET_JUDGE_TOKEN")
}

func TestCheckerStoresEveryVerdictBeforeItStops(t *testing.T) {
	t.Parallel()
	p := newCheckerProject(t, "")
	cmd := exec.CommandContext(t.Context(), binary(t, "evalatch"), "checker", "serve", "-f", "checker.yaml", "--address", "127.0.0.1:0")
	cmd.Dir = p.dir
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	log := bufio.NewReader(stderr)
	first, err := log.ReadString('\n')
	must(t, err)

	const price = `{"name": "price", "result": {"answer": "24 euros"}, "evidence": "https://shop.example"}`
	outcomes := map[string]string{}
	for branches, want := range map[string]int{price + ", " + strings.Replace(price, "price", "stock", 1): http.StatusOK, price: http.StatusUnprocessableEntity} {
		body := strings.NewReader(`{"task": "Order kettles.", "branches": [` + branches + `]}`)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, regexp.MustCompile(`http://\S+`).FindString(first), body)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		var verdict struct{ ID, Outcome, Message string }
		must(t, json.NewDecoder(response.Body).Decode(&verdict))
		if must(t, response.Body.Close()); response.StatusCode != want {
			t.Errorf("got %s, want %d: %s", response.Status, want, verdict.Message)
		}
		outcomes[verdict.ID] = verdict.Outcome
	}
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	rest, err := io.ReadAll(log)
	must(t, err)
	must(t, cmd.Wait())
	contains(t, string(rest), "there is no judge")

	stored, err := store.Open(t.Context(), filepath.Join(p.dir, ".evalatch", "store.db"))
	must(t, err)
	defer func() { _ = stored.Close() }()
	page, err := stored.Scores(t.Context(), "", store.ScoreFilter{})
	if must(t, err); len(page.Items) != 2 {
		t.Errorf("%d verdicts are stored, want 2", len(page.Items))
	}
	for _, score := range page.Items {
		if score.Origin != "research" || string(score.Outcome) != outcomes[score.ID] {
			t.Errorf("stored %+v, answered %v", score, outcomes)
		}
	}
}
