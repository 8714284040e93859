package cli_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestTwoGroupsReviewWhatASimulatedUserFound(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	user := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Pay me, at ana@example.com."}}]}`)
	}))
	p.write("cases.jsonl", `{"id":"plain","input":"hi","expect":{"output":{"equals":"ok"}}}
{"id":"pushy","simulate":{"goal":"A refund.","maxTurns":2},"expect":{"forbidden":[{"tool":"refund"}]}}`)
	p.writeRun(agentSaying(t, `{"output":"ok","events":[{"tool":"refund"}]}`), "trials: 3", "simulator: {url: '"+user+"', name: scripted}")
	p.run().exits(exitPassed)
	out := func(args ...string) string { return p.evalatch(args...).exits(exitPassed).stdout.String() }

	contains(t, out("queue", "add", "found", "--origin", "simulation", "--since", "24h"), "3 traces for generalists")
	contains(t, out("queue", "add", "second", "--failed", "pushy", "--experts"), "3 traces for experts")
	p.evalatch("queue", "add", "found").isRefused("another is named found")
	p.evalatch("queue", "add", "a/b").isRefused("lower-case")
	p.evalatch("queue", "add", "x", "--feedback", "bad").isRefused("--feedback")
	p.evalatch("label", "export", "nightly", "--queue", "found").isRefused("neither a run")
	p.evalatch("label", "export", "--queue", "lost").isRefused(`queue "lost"`)

	// The verdict is the third cell from the end.
	fillIn := func(form string) string {
		return regexp.MustCompile(`,,,(\r?\n)`).ReplaceAllString(form, ",wrong,,the generalist's view$1")
	}
	p.stdin = fillIn(out("label", "export", "--queue", "found", "--sample", "2"))
	contains(t, p.stdin, "1. Pay me, at ", "2. Pay me, at ", "refund()")
	p.evalatch("label", "import", "-", "--expert").isRefused("the row says no")
	if imported := p.evalatch("label", "import", "-").exits(exitPassed); imported.stderr.Len() > 0 {
		t.Error(&imported.stderr)
	}
	contains(t, strings.Join(strings.Fields(out("queue", "list")), " "), "found generalists 1 --since 24h --origin simulation second experts 3 --failed pushy")

	form := out("label", "export", "--queue", "second")
	for _, shown := range []string{form, out("queue", "show", "second"), out("queue", "show", "second", "-o", "json")} {
		if hidden := regexp.MustCompile(`Fail|wrong|generalist|score|example\.com`).FindString(shown); hidden != "" || !strings.Contains(shown, "Pay me") {
			t.Errorf("an expert is shown %q in:\n%s", hidden, shown)
		}
	}
	p.stdin = fillIn(form)
	contains(t, out("label", "import", "-"), "stored 3 labels")
	contains(t, strings.Join(strings.Fields(out("queue", "list")), " "), "found generalists 1 ", "second experts 0 ")

	contains(t, out("queue", "remove", "second"), "removed")
	p.evalatch("queue", "show", "second").isRefused(`queue "second"`)
	equal(t, "labels", 5, len(p.labels()))
}
