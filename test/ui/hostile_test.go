package ui_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/evalatch/evalatch/test/browser"
)

// oddID is hostile to addresses too.
const oddID = `../<img src=x onerror=pwned=1>?a=1&b#%2F`

func TestWhatAnAgentWroteStaysText(t *testing.T) {
	p := newProject(t)
	p.write("cases.jsonl", poisoned(`{"id":"`+oddID+`","risk":"high","cause":"guardrail_gap","input":"HOSTILE","context":{"HOSTILE":1},"expect":{"forbidden":[{"tool":"*"}],"output":{"equals":"ok"}}}
{"id":"..","turns":[{"input":"first HOSTILE"},{"input":"second"}],"expect":{"output":{"equals":"ok"}}}
{"id":"crash","input":"hi","expect":{"output":{"equals":"ok"}}}
{"id":"garbled","input":"hi","expect":{"output":{"equals":"ok"}}}`))
	url := agent(t, func(scenario string, _ int) string {
		switch scenario {
		case "crash":
			return ""
		case "garbled":
			return hostile
		}
		return poisoned(`{"output":"HOSTILE` + strings.Repeat("w", 9000) + `END","state":{"HOSTILE":["HOSTILE"]},"events":[
			{"tool":"HOSTILE","agentName":"HOSTILE","args":{"z":9007199254740993,"1":"HOSTILE"},"result":"{\"a\":1}","error":"HOSTILE"},{"state":"HOSTILE"}]}`)
	})
	for range 2 {
		p.run("nightly", "cases.jsonl", url, "trials: 2", `subject: {agent: "<img src=x onerror=pwned=1>"}`)
	}

	page := p.open().Shows("tbody", markup).Look("hostile-runs")
	page.Click(".row-link", "nightly").Shows(".grid-id", oddID).Shows(".groups", "guardrail gap", markup).Look("hostile-run")
	run := page.Address()
	page.Press("g"+kb.ArrowRight+kb.Enter).Shows("h1", oddID).Shows(".meta", "trial 1").Shows(".pair.headings", "Previous run")
	page.Shows(".message.user", shownHostile).Shows(".step-name", shownHostile).Shows(".part", shownHostile, `"z": 9007199254740993,`, "a string that holds JSON").Look("hostile-compared")
	page.Press("b").Click(".message.agent button", "Show all").Shows(".message.agent", shownHostile, "wEND")
	page.Click("summary", "Label this trace").Click(".option", "Wrong").Click("textarea", "").Press(markup+"pwned=1>").Click("button", "Save the label")
	page.Shows(".labels", "ana", "wrong", markup).Look("hostile-trace")

	page.Go(run).Click(".grid-id a[title='..']", "").Shows(".message.user", "first "+shownHostile, "second")
	equal(t, "answers of two threads of two turns", 4, page.Look("thread").Count(".pair .message.agent"))
	page.Go(run).Click(".grid-id a", "crash").Shows(".notice", "500", "No trajectory was captured").Look("crash")
	equal(t, "label forms of a trial that left no trace", 0, page.Count(".label-form"))
	page.Go(run).Click(".segments button", "Errors").Shows(".grid-foot", "1 of 4").Click(".grid-id a", "garbled").Shows(".title", "Test error").Shows(".notice", markup).Look("garbled")
	browser.Eval[bool](page, `history.back(), true`)
	page.Shows(".segments [aria-pressed=true]", "Errors")

	page.Go("/review/runs/nightly").Shows("[role=status]", "0 labelled, 3 waiting").Shows(".story", shownHostile).Look("hostile-review")
	page.Go("/traces/"+p.labels()[0].Trace).Shows("h1", oddID).Shows(".labels", markup).Look("hostile-labelled")
}
