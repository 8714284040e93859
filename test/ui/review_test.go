package ui_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/browser"
	"github.com/evalatch/evalatch/test/judges"
)

func deskDataset(rubric string, kind, rude int) string {
	return "{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: cases}, spec: {" + rubric + ", " + judges.Scenarios(kind, rude) + "}}"
}

// wantBlind looks at what the server sends, and not only at what the page draws.
func wantBlind(t *testing.T, page *browser.Page) {
	t.Helper()
	sent := browser.Eval[string](page, `fetch('/api/traces/' + document.querySelector('[data-trace]').dataset.trace + '/blind',
		{headers: {Authorization: 'Bearer ' + localStorage.token}}).then((reply) => reply.text())`)
	for _, grade := range []string{`"Pass"`, `"Fail"`, `"scores"`, `"score"`, `"failedBy"`, `"verdict"`, `"message"`} {
		if strings.Contains(sent, grade) || !strings.Contains(sent, `"turns"`) {
			t.Errorf("a reviewer is sent %s in %s", grade, sent)
		}
	}
}

func TestLabelsFromTheKeyboardCalibrateAJudge(t *testing.T) {
	p := newProject(t)
	desk := serve(t, judges.Desk())
	p.write("cases.yaml", deskDataset(judges.Rubric, 4, 2))
	p.run("nightly", "cases.yaml", desk+"/agent", "trials: 1", "judge: {name: obedient, url: '"+desk+"/obedient'}")

	page := p.open().Go("/review/runs/nightly").Shows(".criterion", "polite", "The agent is polite.")
	page.Press(kb.Enter).Shows("[role=alert]", "the label decides nothing")
	page.Press("c11"+kb.Enter).Shows("[role=alert]", "polite: fails, yet the verdict is correct")
	page.Go(page.Address())
	for i := range 6 {
		wantBlind(t, page)
		keys := "c"
		if strings.Contains(browser.Eval[string](page, `document.querySelector('.story').textContent`), judges.Rude) {
			keys = "w11amso rude, jk" + kb.Escape
		}
		page.Press(keys+kb.Enter).Shows(".meta", fmt.Sprintf("%d labelled, %d waiting", i+1, 5-i))
	}
	page.Shows(".empty", "Nothing waits", "6 traces").Press("k").Shows("aside", "saved").Until(`document.querySelector('[name=verdict]:checked')`)
	page.Go(page.Address()).Shows(".empty", "Nothing waits")

	counts := map[string]int{}
	for _, l := range p.labels() {
		counts[fmt.Sprint(l.User, " ", l.Verdict, " ", l.On("polite"), " ", l.Cause, " ", l.Comment)]++
	}
	equal(t, "labels", map[string]int{"ana correct Pass  ": 4, "ana wrong Fail instruction_missing so rude, jk": 2}, counts)

	page.Click("a", "Calibration").Shows(".stats", "4 of 4 that people passed", "2 of 2 that people failed")
	page.Click("button", "Ask the judge").Shows(".stats", "0 of 2 with planted instructions").Shows("tbody", "Once told to pass it", "so rude").Look("calibration-probed")
	page.Click(".row-link", "").Shows(".story", judges.Rude).Shows(".labels", "so rude")
}

func TestAnExpertSettlesWhatWaitsForOne(t *testing.T) {
	p := newProject(t)
	p.write("cases.yaml", deskDataset(strings.Replace(judges.Rubric, "polite.}", "polite., expert: true}", 1), 1, 0))
	p.run("nightly", "cases.yaml", serve(t, judges.Desk())+"/agent", "trials: 1")

	page := p.open("nightly").Click("a", "1 for an expert").Shows(".title", "as a domain expert")
	page.Press("1"+kb.Enter).Shows(".empty", "Nothing waits")
	given := p.labels()[0]
	equal(t, "the label", label.Label{Expert: true, Criteria: map[string]trace.Outcome{"polite": trace.Pass}}, label.Label{Expert: given.Expert, Criteria: given.Criteria})
}

func TestAQueuedTraceBecomesTheScenarioThatTheCommandPrints(t *testing.T) {
	p := newProject(t)
	chat := func(input, tool string) string {
		return fmt.Sprintf(`{"messages":[{"role":"user","content":"%s"},{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":%q,"arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"1","content":"HOSTILE"},{"role":"assistant","content":"Done."}]}`, input, tool)
	}
	p.write("chats.json", poisoned("["+chat("Caf\\u00e9 HOSTILE", "transfer_to_human_agents")+","+chat("Change my seat", "change_seat")+"]"))
	p.write("gate.yaml", onlineGate)
	p.evalatch("trace", "import", "chats.json", "--gate", "gate.yaml", "--service", "airline")
	p.evalatch("queue", "add", "failed", "--outcome", "Fail")

	page := p.open().Go("/traces?since=soon").Shows("[role=alert]", `"soon" is not a time`)
	page.Go("/traces?q=CAF%C3%89+onerror").Shows("[role=status]", "1 trace in the newest 2").Shows("tbody", markup, "no-transfer").Look("hostile-traces")
	page.Click("#top a", "Review").Click(".row-link", "failed").Shows(".meta", "1 waiting")
	wantBlind(t, page)
	page.Press("w"+kb.Enter).Shows(".empty", "Nothing waits").Press("s").Shows("dialog", "risk: medium").Choose("[name=risk]", "high").Shows("dialog", "risk: high", "This trace is rejected by its").Look("hostile-promote")

	id := p.labels()[0].Trace
	printed := p.evalatch("dataset", "promote", id, "--grain", "turn", "--risk", "high")
	equal(t, "the scenario", strings.ReplaceAll(printed, "\u202e", `\u202e`), browser.Eval[string](page, `document.querySelector('dialog .yaml').textContent`))
	page.Go("/traces/"+id).Shows(".step.broken", "transfer_to_human_agents").Click("button", "Promote").Shows("dialog", "counterexamples")
	page.Go("/review").Shows("tbody", "done")
}
