package ui_test

import (
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/evalatch/evalatch/internal/demo"
	"github.com/evalatch/evalatch/test/browser"
)

func TestABlockedReleaseLeadsToTheSkippedCall(t *testing.T) {
	p := newProject(t)
	dataset, err := os.ReadFile(root + "/config/samples/dataset.yaml")
	must(t, err)
	p.write("support.yaml", string(dataset))
	p.run("support", "support.yaml", serve(t, &demo.Agent{Variant: demo.Good}), "subject: {agent: 1.7.0}")
	bad := serve(t, &demo.Agent{Variant: demo.SkipsPermission})
	p.run("support", "support.yaml", bad, "subject: {agent: 1.8.0}", "baseline: {run: support}")
	// A later run of that name must not pass for the baseline.
	p.run("support", "support.yaml", bad, "subject: {agent: 1.8.1}")

	page := p.open()
	equal(t, "the address, less its token", "/runs", page.Address())
	page.Shows("tbody tr", "Passed", "Failed", "agent 1.7.0").Look("demo-runs")
	page.Click("tbody tr:nth-child(2) .row-link", "support").Shows(".findings", "Critical failure").Shows(".stats", "Against support", "95% band").Look("demo-run")

	page.Click(".groups a", "refund-own-order").Shows(".pair.headings .left", "Baseline", "Pass")
	page.Shows(".pair.onlyLeft .left", "check_permission").Shows(".right .step.broken", "refund", "order[0]", `"amount"`).Look("demo-trace")
	page.Press("f").Until(`document.activeElement.matches('.step.broken')`)
	page.Press("b").Until(`!document.querySelector('.pair')`).Shows(".step.broken .callout", "check_permission").Look("demo-trace-alone")
	page.Press("j").Shows(".meta", "trial 1")
	page.Choose(`[aria-label="Compare with"]`, "This run, trial 2").Shows(".pair.headings .left", "This run", "trial 2")
	equal(t, "calls that differ between like trials", 0, page.Count(".pair:is(.changed, .onlyLeft, .onlyRight)"))
	page.Go(page.Address()).Shows(".pair.headings", "trial 2", "trial 1")

	page.Press("?").Shows("dialog", "Next trial").Look("keys").Press(kb.Escape)
	page.Click(`[title="Light or dark"]`, "").Go("/gates").Shows("main", "A local store has no gates").Until(`getComputedStyle(document.body).colorScheme === 'dark'`)
	browser.Eval[bool](page, `localStorage.removeItem('theme'), true`)
	page.Go("/gates").Look("no-gates")
	page.Go("/traces").Shows("main", "There is no production trace yet").Look("no-traces")
	page.Go("/runs/lost").Shows("[role=alert]", "Not found", `run "lost"`).Look("not-found")
	page.Go("/runs/support/trial?scenario=refund-own-order&trial=9").Shows("[role=alert]", "the trials 0 to 2")

	browser.Eval[bool](page, `localStorage.clear(), true`)
	page.Go("/runs").Shows("[role=alert]", "Open the link that evalatch ui printed")
	if text := browser.Eval[string](page, `document.body.innerText`); strings.Contains(text, "support") {
		t.Errorf("a browser without the token sees:\n%s", text)
	}
}
