//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/evalatch/evalatch/test/kube"
)

// pluginExplainsAndSubmits takes a gate that the demo agent's bad variant has shut.
func pluginExplainsAndSubmits(n *kube.Namespace) {
	bin := n.T.TempDir()
	n.Must(os.Symlink(os.Getenv("EVALATCH"), filepath.Join(bin, "kubectl-evalatch")))
	kubectl(n.T, n.Name, "apply", "-k", "config/access")
	plugin := func(input, args string, code int, parts ...string) {
		n.T.Helper()
		cmd := exec.CommandContext(n.T.Context(), "kubectl", strings.Fields(fmt.Sprintf("evalatch %s -n %s --operator-namespace %s", args, n.Name, chartNamespace))...)
		cmd.Env, cmd.Stdin = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH")), strings.NewReader(input)
		said, _ := cmd.CombinedOutput() // the code is checked below
		n.T.Logf("%s\n%s", cmd, said)
		for _, part := range parts {
			if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(said), part) {
				n.T.Fatalf("it should exit %d and say %q, and exits %d", code, part, cmd.ProcessState.ExitCode())
			}
		}
	}
	plugin("", "gate status support", 1, "SHUT", "Scenario refund-", `call         refund {"`, "kubectl evalatch reproduce support-")
	plugin(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: fixed, labels: {submitted: e2e}},
  spec: {dataset: {name: support}, target: {container: {`+demoContainer+`}, port: 8080, path: /eval}}}`,
		"submit -f - -f config/samples/dataset.yaml", 0, "is on the cluster already", "PASSED  fixed-", "21 of 21 passed")
	kubectl(n.T, n.Name, "delete", "evalrun", "--selector", "submitted")
}
