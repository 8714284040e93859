package cli_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	_ "modernc.org/sqlite" // to read the store as anyone with its file could

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/test/judges"
	"github.com/evalatch/evalatch/test/taubench"
)

// stored is every cell of every table of a store, decompressed.
func (p *project) stored(file string) string {
	p.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(p.dir, file))
	must(p.t, err)
	defer func() { must(p.t, db.Close()) }()
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	cells := func(query string) (all []string) {
		rows, err := db.QueryContext(p.t.Context(), query)
		must(p.t, err)
		defer func() { must(p.t, rows.Close()) }()
		for rows.Next() {
			var cell []byte
			must(p.t, rows.Scan(&cell))
			if plain, err := decoder.DecodeAll(cell, nil); err == nil {
				cell = plain
			}
			all = append(all, string(cell))
		}
		must(p.t, rows.Err())
		return all
	}
	var all []string
	for _, query := range cells(`SELECT 'SELECT "' || c.name || '" FROM "' || t.name || '"' FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`) {
		all = append(all, cells(query)...)
	}
	return strings.Join(all, "\n")
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("%q is in: %q", part, text[max(0, i-100):min(len(text), i+100)])
		}
	}
}

func TestNothingRawIsStoredOrShown(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "crash") {
			http.Error(w, strings.Repeat("no ", 62)+"zelda.quux@example.com", http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprintf(w, `{"output":"%szelda.quux@example.com, Zebulon, own@example.com","debug":{"api_key":"hunter2"},
			"events":[{"tool":"find","args":{"id":7},"result":{"first_name":"Zebulon"}}]}`, strings.Repeat("so ", 36))
	}))
	judge, _ := judgeOf(t, judges.Honest("zelda.quux@example.com"))
	p.write("cases.yaml", `
- {id: crash, input: crash, expect: {allowed: []}}
- {id: cut, input: hi, expect: {output: {equals: never}}}
- {id: judged, input: hi, expect: {rubrics: [{name: discreet, passIf: It is discreet.}]}}
- {id: needs, input: I am own@example.com, expect: {output: {matches: ["z.lda"]}}}
- {id: untouched, input: hi, expect: {required: [{tool: find, args: {id: 7}}]}}`)
	p.writeRun(url, judge, "trials: 1", "redact: {fields: [first_name]}")
	live := p.run("--store", "a.db").exits(exitFailed)
	equal(t, "live", v1alpha1.TrialCounts{Planned: 5, Passed: 2, Failed: 3}, *live.status().Trials)
	contains(t, live.stderr.String(), "the agent said [EMAIL_1]", "so [EMAIL_1]…", "no no …")

	again := p.regrade("--store", "a.db", "-f", ".")
	contains(t, again.stdout.String(), "it needs [EMAIL_1], which was redacted")
	equal(t, "errors of the regrade", 1, again.status().Trials.Errored)

	recorded := p.evalatch("dataset", "record", "nightly", "--store", "a.db", "-f", "cases.yaml").exits(exitPassed)
	contains(t, recorded.stderr.String(), "for 1 of 5", "needs: its checks do not hold on what redaction has left")
	form := p.evalatch("label", "export", "nightly", "--store", "a.db").exits(exitPassed).stdout.String()
	p.evalatch("label", "add", regexp.MustCompile(`trace-\w{32}`).FindString(form), "--store", "a.db", "--by", "ana", "--verdict", "wrong",
		"--comment", "ask zelda.quux@example.com").exits(exitPassed)

	store := p.stored("a.db")
	contains(t, store, "[FIRST_NAME_1], own@example.com", `"api_key":"[SECRET_1]"`, "ask [EMAIL_1]")
	lacks(t, store+form+live.stdout.String()+live.stderr.String()+again.stdout.String()+recorded.stdout.String(), "zel", "Zeb", "hunter2")

	p.writeRun(url, judge, "trials: 1", "redact: {rawEvalTraces: true}")
	raw := p.run("--store", "b.db").exits(exitFailed)
	lacks(t, raw.stdout.String()+raw.stderr.String(), "zel")
	contains(t, p.stored("b.db"), "zelda.quux@example.com, Zebulon")
	equal(t, "a regrade of raw traces", *raw.status().Trials, *p.regrade("--store", "b.db").status().Trials)
}

func TestABadRedactionIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("a", v1alpha1.RiskHigh, 1))
	p.writeRun(uncalledAgent(t), `redact: {patterns: ["(a"]}`)
	p.run().isRefused("spec.redact.patterns[0]", "(a")
	contains(t, p.evalatch("validate", "-f", ".").exits(exitBadInput).stderr.String(), "spec.redact.patterns[0]")
}

func TestRealTracesLoseTheirAddressesAndNothingElse(t *testing.T) {
	t.Parallel()
	airline, found := taubench.Find()
	retail := filepath.Join(filepath.Dir(airline), "../agentrx/tau_dataset_failed.json")
	if _, err := os.Stat(retail); !found || err != nil {
		t.Skipf("the recordings are not at %s and in agentrx beside it", taubench.File)
	}
	address := regexp.MustCompile(`[\w.]+@\w+\.\w+`)
	for _, path := range []string{airline, retail} {
		data, err := os.ReadFile(path)
		must(t, err)
		var runs []struct{ Traj json.RawMessage }
		must(t, json.Unmarshal(data, &runs))
		p, replies := newProject(t), make([]string, len(runs))
		for i, run := range runs {
			replies[i] = fmt.Sprintf(`{"output":%q,"events":[],"state":%s}`, "Sent to "+address.FindString(string(run.Traj)), run.Traj)
		}
		p.write("cases.jsonl", scenarios("run", v1alpha1.RiskMedium, len(runs)))
		p.writeRun(agent(t, func(_ *http.Request, asked trial) string {
			i, _ := strconv.Atoi(strings.TrimPrefix(asked.Scenario, "run-"))
			return replies[i]
		}), "trials: 1")
		ended := p.run("--store", "a.db").exits(exitFailed)
		// With its addresses and placeholders left out, each stored trace is the agent's reply byte for byte.
		store := p.stored("a.db")
		left, addresses := redact.Fill(store, func(redact.Placeholder) string { return "" }), 0
		for i, reply := range replies {
			if addresses += len(address.FindAllString(string(runs[i].Traj), -1)); !strings.Contains(left, address.ReplaceAllString(reply, "")) {
				t.Errorf("%s: run %d lost more than its addresses", filepath.Base(path), i)
			}
		}
		if survivor := address.FindString(store + ended.stdout.String() + ended.stderr.String()); survivor != "" || addresses == 0 {
			t.Errorf("%s: of %d addresses, %q is left", filepath.Base(path), addresses, survivor)
		}
		t.Logf("%s: %d runs, %d addresses", filepath.Base(path), len(runs), addresses)
	}
}
