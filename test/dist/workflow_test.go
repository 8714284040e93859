//go:build dist

package dist

import (
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const workflow = "/config/github/evaluate.yaml"

func TestActionlintAcceptsTheWorkflow(t *testing.T) {
	elsewhere(t).need("actionlint", "actionlint").run(`actionlint "$CHECKOUT"` + workflow)
}

// blocksABadAgent runs the workflow's scripts as a runner would, with the archive at a URL.
func blocksABadAgent(s shell, url, sha256 string) {
	var parsed struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	content, err := os.ReadFile(root + workflow)
	if err == nil {
		err = yaml.Unmarshal(content, &parsed)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.env = append(s.env, "URL="+url, "SHA256="+sha256, "RUNNER_TEMP="+s.t.TempDir(),
		"GITHUB_PATH="+s.folder+"/path", "GITHUB_STEP_SUMMARY="+s.folder+"/summary")
	s.run(`touch path; mkdir evals; cp "$CHECKOUT"/config/samples/dataset.yaml evals
		sed 's|http://support:8080/eval|` + serveAgent(s.t, "skips-permission") + `|' "$CHECKOUT"/config/samples/run.yaml >evals/run.yaml`)
	for _, step := range parsed.Jobs["evaluate"].Steps {
		want := map[string]int{"Evaluate": 1}[step.Name]
		if output, code := s.try(`PATH=$(tr '\n' : <path)$PATH` + "\n" + step.Run); code != want {
			s.t.Fatalf("%s exited with %d, and should with %d:\n%s", step.Name, code, want, output)
		}
	}
	if summary := s.run("test -s evalatch.xml -a -s evalatch.html; cat summary"); !strings.Contains(strings.ToLower(summary), "failed") {
		s.t.Errorf("the summary should give the verdict:\n%s", summary)
	}
}
