package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

var everyReport = []string{"--report", "out/junit.xml", "--report", "out/comment.md", "--report", "out/trials.jsonl", "--report", "out/Page.HTML"}

func (p *project) report(name string) string {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, "out", name))
	must(p.t, err)
	return string(text)
}

func TestARunsReportsAreThoseOfTheStoreAndTheirCommandsWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("wrong", v1alpha1.RiskHigh, 1)+scenarios("junk", v1alpha1.RiskMedium, 1)+scenarios("right", v1alpha1.RiskMedium, 3))
	p.writeRun(agent(t, func(_ *http.Request, asked trial) string {
		return map[string]string{"wron": `{"output":"<b>no</b>","events":[]}`, "junk": "junk", "righ": rightAnswer}[asked.Scenario[:4]]
	}))
	run := p.run(append(everyReport, "--store", "out/runs.db")...).exits(exitFailed)
	run.status()
	for format, name := range map[string]string{"junit": "junit.xml", "markdown": "comment.md", "jsonl": "trials.jsonl", "html": "Page.HTML"} {
		if got := p.evalatch("report", "nightly", "--store", "out/runs.db", "-o", format).exits(exitPassed).stdout.String(); got != p.report(name) {
			t.Errorf("%s differs:\n%s\n%s", format, got, p.report(name))
		}
	}
	contains(t, p.report("Page.HTML"), "&lt;b&gt;no&lt;/b&gt;", "it is not a JSON object")

	commands := regexp.MustCompile("(?:Next: |`)evalatch (trace show [^`\n]+)").FindAllStringSubmatch(run.stderr.String()+p.report("comment.md"), -1)
	if len(commands) != 3 || !strings.HasSuffix(run.stderr.String(), commands[0][1]+"\n") {
		t.Fatalf("the commands are %q", commands)
	}
	for i, scenario := range []string{"wrong-0", "wrong-0", "junk-0"} {
		contains(t, p.evalatch(strings.Fields(commands[i][1])...).exits(exitPassed).stdout.String(), scenario)
	}

	contains(t, p.evalatch("report", "--store", "out/runs.db").exits(exitPassed).stdout.String(), "FAILED  nightly")
	p.evalatch("report", "", "--store", "out/runs.db").isRefused("name is empty")
	p.evalatch("report", "weekly", "--store", "out/runs.db", "--report", "out/comment.md").isRefused(`run "weekly"`)
	contains(t, p.report("comment.md"), "Failed")
	p.evalatch("regrade", "nightly", "--store", "out/runs.db", "--report", "out/comment.md").exits(exitFailed)
	contains(t, p.report("comment.md"), "nightly-regrade", "no evidence for a gate")
}

func TestABadReportPathIsRefusedBeforeTheAgentIsCalled(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskMedium, 1))
	p.write("README.md", "# evalatch report")
	p.writeRun(uncalledAgent(t))
	must(t, os.Mkdir(filepath.Join(p.dir, "folder.xml"), 0o700))
	for path, want := range map[string]string{
		"": "the extension says the format", "report.pdf": "use .xml for JUnit", "folder.xml": "not a regular file", "run.yaml/junit.xml": "not a directory",
		"README.md": "holds something other than a report", "trials.jsonl": "would take it for scenarios",
	} {
		p.run("--report", "fine.html", "--report", path).isRefused("--report", want)
	}
	p.evalatch("run", "cases.jsonl", "run.yaml", "--report", "cases.jsonl").isRefused("holds something other than a report")
	if left, err := os.ReadDir(p.dir); err != nil || len(left) != 4 {
		t.Errorf("the folder holds %v: %v", left, err)
	}
}

func TestARunThatIsRefusedLeavesNoEarlierReport(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", scenarios("s", v1alpha1.RiskMedium, 1))
	p.writeRun(agentSaying(t, rightAnswer))
	p.run(everyReport...).exits(exitPassed)
	contains(t, p.report("junit.xml"), `tests="2" failures="0" errors="0"`)
	p.write("cases.jsonl", "{")
	p.run(everyReport...).exits(exitBadInput)
	if left, err := os.ReadDir(filepath.Join(p.dir, "out")); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v: %v", left, err)
	}
}
