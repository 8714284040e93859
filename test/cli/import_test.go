package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnImportedScenarioRunsOnlyOnceItsTodoIsDone(t *testing.T) {
	p := newProject(t)
	p.write("tests.csv", "body,__expected1,__expected2\nHello,icontains:AHOY,fn:output.length < 9\n")
	imported := p.evalatch("dataset", "import", "tests.csv").exits(exitPassed)
	const todo = `write a check in place of promptfoo's javascript "output.length < 9"`
	contains(t, imported.stderr.String(), "todo: hello: "+todo, "1 scenario from the format promptfoo; 1 with a todo")
	text := imported.stdout.String()
	p.write("dataset.yaml", text)
	report := p.evalatch("validate", "-f", "dataset.yaml").exits(exitPassed).stderr.String()
	contains(t, report, "Unfinished", "hello: "+todo)
	lacks(t, report, "simulated")
	p.evalatch("run", "-f", "dataset.yaml", "--target", uncalledAgent(t)).isRefused(`scenario "hello" has a todo`)
	p.write("dataset.yaml", text+"  version: v1\n")
	p.evalatch("validate", "-f", "dataset.yaml").isRefused("spec.version", "has a todo")

	p.write("dataset.yaml", strings.Replace(text, "    todo:\n    - "+todo+"\n", "", 1)+"  version: v1\n")
	p.evalatch("run", "-f", "dataset.yaml", "--target", agentSaying(t, `{"output": "Ahoy"}`)).exits(exitPassed)

	lines := p.evalatch("dataset", "export", "-f", "dataset.yaml").exits(exitPassed).stdout.String()
	contains(t, lines, `"(?i)AHOY"`)
	p.write("frozen.csv", p.evalatch("dataset", "export", "tests@v1", "-o", "csv").exits(exitPassed).stdout.String())
	p.write("again.json", p.evalatch("dataset", "import", "frozen.csv", "-o", "json").exits(exitPassed).stdout.String())
	if again := p.evalatch("dataset", "export", "-f", "again.json").exits(exitPassed).stdout.String(); again != lines {
		t.Errorf("got %s, want %s", again, lines)
	}
	p.evalatch("dataset", "export", "tests").isRefused("name a frozen version")
	p.evalatch("dataset", "export", "tests@v2").isRefused("v2")
	p.evalatch("dataset", "import", "tests.csv", "--name", "My Tests").isRefused("cannot name a dataset")
}

func TestEveryPublicDatasetValidatesOrSaysWhatIsLeft(t *testing.T) {
	folder, err := filepath.Abs("../../../shared/data/datasets")
	must(t, err)
	if _, err := os.Stat(folder); err != nil {
		t.Skip("../shared/data is not beside the repository")
	}
	files, err := filepath.Glob(filepath.Join(folder, "*", "*.*"))
	must(t, err)
	for _, file := range files {
		p := newProject(t)
		imported := p.evalatch("dataset", "import", file).exits(exitPassed)
		p.write("dataset.yaml", imported.stdout.String())
		findings := p.evalatch("validate", "-f", "dataset.yaml", "--all").exits(exitPassed).stderr.String()
		for line := range strings.Lines(imported.stderr.String()) {
			if parts := strings.SplitN(line, ": ", 3); parts[0] == "todo" {
				contains(t, findings, parts[2])
			}
		}
	}
}
