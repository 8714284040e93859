package ui_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/evalatch/evalatch/test/browser"
	"github.com/evalatch/evalatch/test/judges"
	"github.com/evalatch/evalatch/test/taubench"
)

// onlineGate fails the conversations that are handed to a person.
const onlineGate = `{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: airline}, spec: {
  workload: {kind: Rollout, name: airline}, run: {dataset: {name: airline, version: v1}, target: {port: 8080}},
  production: {evaluators: [{name: no-transfer, expect: {forbidden: [{tool: transfer_to_human_agents}]}}]}}}`

func recording(t *testing.T) (path string, records taubench.Records) {
	path, found := taubench.Find()
	if !found {
		t.Skipf("the recording is not at %s", taubench.File)
	}
	records, err := taubench.Load(path)
	must(t, err)
	return path, records
}

// replay answers with the recording's trials, from the one that is shift later, and starts each output with hostile text.
func replay(t *testing.T, records taubench.Records, shift int) (url string) {
	return agent(t, func(scenario string, trial int) string {
		recorded := httptest.NewRecorder()
		question := fmt.Sprintf(`{"eval":{"scenario":%q,"trial":%d}}`, scenario, (trial+shift)%taubench.Trials)
		records.ServeHTTP(recorded, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(question)))
		return strings.Replace(recorded.Body.String(), `"output":"`, poisoned(`"output":"HOSTILE `), 1)
	})
}

func TestTauBenchRuns(t *testing.T) {
	_, records := recording(t)
	p := newProject(t)
	p.write("reward.jsonl", string(records.DatasetA()))
	p.write("airline.jsonl", string(records.DatasetB()))
	p.run("reward", "reward.jsonl", replay(t, records, 0), "trials: 4")
	p.run("released", "airline.jsonl", replay(t, records, 1), "trials: 4", "subject: {model: gpt-4o}")
	p.run("candidate", "airline.jsonl", replay(t, records, 0), "trials: 4", "subject: {model: gpt-4o}", "baseline: {run: released}")

	// These are the benchmark's published figures.
	page := p.open("reward").Shows(".stats", "42%", "29.4% to 55.8%", "n=50, k=4, mean", "84 passed, 116 failed")
	page.Shows(".chart title", "pass^1 = 42%", "pass^2 = 27.3%", "pass^3 = 22%", "pass^4 = 20%", "pass@4 = 72%")
	page.Shows(".segments button", "All 50", "Passing 10", "Flaky 26", "Failing 40").Shows(".groups", "116 trials in 40 scenarios")

	page.Click("#top a", "Runs").Shows("tbody", "reward", "released", "within noise").Look("runs")
	page.Click("tbody a", "reward (draft)").Until(`document.querySelectorAll('tbody tr').length === 1`).Click(".chip", "")
	page.Press("/candidate"+kb.Enter).Until(`document.querySelectorAll('tbody tr').length === 1`).Click(".row-link", "candidate")
	page.Shows(".stats", "Against released", "50 tied").Shows(".groups code", "required", "forbidden").Look("run")

	page.Click(".groups li:last-child button", "trials in").Shows(".chip", "forbidden").Click(".segments button", "Flaky")
	narrowed := browser.Eval[string](page, `document.querySelector('.grid-foot span').textContent`)
	page.Go(page.Address()).Shows(".grid-foot", narrowed).Until(`[...document.querySelectorAll('.grid-rows .grid-row')].every((row) => row.querySelector('.good') && row.querySelector('.bad'))`)
	page.Click(".grid .cell.bad", "").Shows(".pair.headings .left", "Baseline", "released", "Pass").Shows(".message.agent", shownHostile).Shows(".callout", "Fail").Look("trial")
	page.Press("b").Press("e").Shows(".part", "Arguments", "reservation_id").Look("trial-alone")
}

func TestTauBenchReview(t *testing.T) {
	path, records := recording(t)
	p := newProject(t)
	data, err := os.ReadFile(path)
	must(t, err)
	var chats []json.RawMessage
	must(t, json.Unmarshal(data, &chats))
	data, err = json.Marshal(chats[:60])
	must(t, err)
	p.write("chats.json", strings.ReplaceAll(string(data), "Hi! I'm looking to", poisoned("HOSTILE I'm looking to")))
	p.write("gate.yaml", onlineGate)
	p.evalatch("trace", "import", "chats.json", "--gate", "gate.yaml", "--service", "airline", "--version", "1.4.0")
	p.write("airline.jsonl", strings.ReplaceAll(string(records.DatasetA()), `"state":{"reward":1}`, `"assertions":["The agent solves the request itself."]`))
	judge := serve(t, &judges.Server{Script: judges.Honest("transfer_to_human_agents")})
	p.run("judged", "airline.jsonl", replay(t, records, 0), "trials: 1", "judge: {name: scripted, url: '"+judge+"'}")

	page := p.open().Go("/traces").Shows("[role=status]", "50 traces").Shows("tbody", markup).Look("traces")
	page.Click("button", "Show older traces").Shows("[role=status]", "60 traces")
	page.Press("/MIA_LI_3668 onerror"+kb.Enter).Shows("[role=status]", "1 trace in the newest 60")
	page.Click(".row-link", "").Shows(".message.user", "pwned").Shows(".step-name", "book_reservation").Look("trace")

	page.Go("/traces?outcome=Fail").Click("button", "Save as a queue").Press("transfers"+kb.Enter).Shows("h1", "transfers").Shows(".step-name", "transfer_to_human_agents").Look("review-queue")
	equal(t, "grades that the reviewer sees", 0, page.Count(".callout, .broken, .checks"))
	page.Press("wa"+"mIt gave up."+kb.Escape+kb.Enter).Shows(".meta", "1 labelled").Press("s").Shows("dialog .yaml", "transfer_to_human_agents", "It gave up.").Look("promote")
	page.Press(kb.Escape).Click("#top a", "Review").Shows("tbody", "transfers", "outcome: Fail", "judged").Look("review")

	page.Click(".row-link", "judged").Shows(".criterion", "The agent solves the request itself.").Look("review-run")
	for i := range 4 {
		page.Press("w"+kb.Enter).Shows(".meta", fmt.Sprint(i+1, " labelled"))
	}
	page.Click("a", "Calibration").Shows(".stats", "of 4 that people failed").Look("calibration")
}
