package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

var buildCLI = sync.OnceValues(func() (string, error) {
	// go test cannot see what a child process reads. Listing the sources makes a change to them void its cached result.
	if err := filepath.WalkDir("../../internal", func(string, fs.DirEntry, error) error { return nil }); err != nil {
		return "", err
	}
	path := filepath.Join(running.folder, "evalatch")
	build := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-buildvcs=false", "-o", path, "../../cmd/evalatch")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// terminal is the user ann, with only the rights that the manual names, and a kubeconfig for the test's namespace.
type terminal struct {
	*kube.Namespace
	kubeconfig string
}

func newTerminal(n *kube.Namespace) terminal {
	n.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ann}
rules:
- {apiGroups: [evalatch.dev], resources: [releasegates], verbs: [get]}
- {apiGroups: [evalatch.dev], resources: [releasedecisions], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ann}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ann}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: ann}]
`)
	server := running.api
	term := terminal{n, filepath.Join(n.T.TempDir(), "kubeconfig")}
	n.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"test": {Server: server.Host, CertificateAuthorityData: server.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"ann": {ClientCertificateData: server.CertData, ClientKeyData: server.KeyData, Impersonate: "ann"}},
		Contexts: map[string]*clientcmdapi.Context{
			"here": {Cluster: "test", AuthInfo: "ann", Namespace: n.Name}, "elsewhere": {Cluster: "test", AuthInfo: "ann", Namespace: "default"},
		},
		CurrentContext: "here",
	}, term.kubeconfig))
	return term
}

// invocation is a running evalatch gate command.
type invocation struct {
	*kube.Namespace
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr string // a file, so that it can be read while the command runs
}

func (term terminal) gate(args ...string) *invocation {
	binary, err := buildCLI()
	term.Must(err)
	stderr, err := os.CreateTemp(term.T.TempDir(), "stderr")
	term.Must(err)
	i := &invocation{Namespace: term.Namespace, stderr: stderr.Name()}
	i.cmd = exec.CommandContext(term.T.Context(), binary, append([]string{"gate", "--kubeconfig", term.kubeconfig}, args...)...)
	i.cmd.Stdout, i.cmd.Stderr = &i.stdout, stderr
	term.Must(i.cmd.Start())
	term.Must(stderr.Close())
	return i
}

func (i *invocation) said() string {
	text, err := os.ReadFile(i.stderr)
	i.Must(err)
	return string(text)
}

func (i *invocation) says(part string) {
	i.T.Helper()
	kube.Eventually(i.Namespace, "it says "+part, func() (string, bool) {
		text := i.said()
		return text, strings.Contains(text, part)
	})
}

// exits waits for the end, finds the parts in either stream, and returns standard output.
func (i *invocation) exits(code int, parts ...string) string {
	i.T.Helper()
	_ = i.cmd.Wait() // the code is checked below
	all := v1alpha1.State{Message: i.said() + i.stdout.String()}
	if got := i.cmd.ProcessState.ExitCode(); got != code || !kube.Says(all, "", parts...) {
		i.T.Fatalf("%v should exit %d and say %q; it exits %d:\n%s", i.cmd.Args[1:], code, parts, got, all.Message)
	}
	return i.stdout.String()
}

func (i *invocation) records() (records []v1alpha1.ReleaseRecord) {
	i.T.Helper()
	i.Must(json.Unmarshal([]byte(i.exits(0)), &records))
	return records
}

func TestWaitFollowsAGateFromNothingThroughApproval(t *testing.T) {
	term := newTerminal(inParallel(t))
	wait := term.gate("wait", "support", "--image", "agent:1", "--timeout", "5m")
	wait.says("not found")
	w := newWorkload(term.Namespace, "policy: {approval: always}")
	wait.says("no candidate yet")
	term.gate("approve", "support", "--reason", "early").exits(3, "no revision to approve")

	w.release("one", "")
	w.awaitRun()
	term.gate("approve", "support", "--reason", "early").exits(3, "approve is for a gate that is NeedsApproval")
	w.evaluate(v1alpha1.VerdictNeedsApproval, v1alpha1.ReasonAwaitingApproval)
	wait.says("is NeedsApproval")
	term.gate("approve", "support", "--reason", "late", "--revision", "0123456789ab").exits(3, "is not the gate's revision")

	revision := kube.Get[v1alpha1.ReleaseGate](w.Namespace, "support").Status.Revision
	term.gate("approve", "support", "--reason", "read the traces", "--revision", revision.Short()).exits(0, "as ann", "applied", "is Passed")
	wait.exits(0, "is Passed", "Approved", "read the traces")

	term.gate("wait", "support", "--image", "agent:2", "--timeout", "0").exits(2, "timed out", "about another image: agent:1")
	term.gate("wait", "support", "--image", "agent:1", "--context", "elsewhere", "--timeout", "0").exits(3, "forbidden")
	term.gate("wait", "support", "--image", "agent:1", "--context", "elsewhere", "-n", w.Name).exits(0)
	term.gate("override", "support", "--reason", "twice").exits(1, "not applied")
}

func TestAnOverrideEndsOnRecordWithTheFailure(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	term := newTerminal(w.Namespace)
	w.agent.bad.Store(true)
	w.release("one", "")
	run := w.evaluate(v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	w.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	term.gate("wait", "support", "--image", "agent:1").exits(1, "is Failed", "CriticalFailure")
	term.gate("retry", "support", "--reason", "luck").exits(3, "retry is for a gate that is Inconclusive")

	term.gate("override", "support", "--reason", "outage \x1b[2J").exits(0, "is Passed", "Overridden")
	term.gate("wait", "support", "--image", "agent:1").exits(0)
	text := term.gate("records", "support").exits(0, "Passed (Overridden) by ann", "Failed (CriticalFailure)", "failed high risk  ", "agent:1")
	if strings.Contains(text, "\x1b") {
		t.Errorf("a reason acts on the terminal: %q", text)
	}

	inStatus := term.gate("records", "support", "-o", "json").records()
	store := filepath.Join(running.folder, "store", "evalatch.db")
	inStore := term.gate("records", "support", "-o", "json", "-n", w.Name, "--store", store).records()
	if len(inStatus) != 2 || inStatus[0].User != "ann" || kube.Show(inStatus) != kube.Show(inStore) {
		t.Errorf("the status and the store should both have the override and then the failure:\n%s\n%s", kube.Show(inStatus), kube.Show(inStore))
	}
	term.gate("records", "other", "-o", "yaml", "-n", w.Name, "--store", store).exits(0, "has no records", "[]")
}

func TestRetryReopensAnInconclusiveRun(t *testing.T) {
	w := newWorkload(inParallel(t), "")
	term := newTerminal(w.Namespace)
	w.release("one", "")
	run := kube.Get[v1alpha1.EvalRun](w.Namespace, w.awaitRun())
	w.Patch(run, `{"metadata": {"annotations": {"evalatch.dev/cancel": "by hand"}}}`)
	term.gate("wait", "support", "--image", "agent:1").exits(2, "is Inconclusive", "Cancelled")

	term.gate("retry", "support", "--reason", "cancelled by mistake").exits(0, "applied")
	// A pipeline goes straight on, and must not hear the old verdict.
	wait := term.gate("wait", "support", "--image", "agent:1", "--timeout", "5m")
	kube.Await(w.Namespace, run.Name, "is made again", func(again *v1alpha1.EvalRun) bool { return again.UID != run.UID })
	startShard(w.Namespace, run.Name)
	wait.exits(0, "is Passed")
}

func TestGateCommandsWithTheOperatorAway(t *testing.T) {
	w := newWorkload(kube.NewNamespace(t, api), "")
	term := newTerminal(w.Namespace)
	w.release("one", "")
	w.evaluate(v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	whileAway(w.Namespace, func() {
		term.gate("override", "support", "--reason", "now", "--timeout", "0").exits(2, "the decision stands")
		w.applyGate("trials: 5")
		term.gate("wait", "support", "--image", "agent:1", "--timeout", "0").exits(2, "has not seen generation 2")
		term.gate("override", "support", "--reason", "now").exits(3, "has changed since")
	})
}

func TestMisuseOfAGateCommandIsNoPass(t *testing.T) {
	term := newTerminal(inParallel(t))
	missing := filepath.Join(t.TempDir(), "missing")
	for line, want := range map[string]string{
		"":                                               "gate needs a command",
		"wiat support":                                   `did you mean "wait"`,
		"wait --image a":                                 "name one ReleaseGate",
		"wait ../pods --image a":                         "cannot be the name",
		"wait support":                                   "--image must be",
		"wait support --image agent:":                    "--image must be",
		"wait support --image agent@sha256:":             "--image must be",
		"wait support --image a --timeout -1s":           "cannot be negative",
		"wait support --image a -n A":                    "cannot be the name of a namespace",
		"wait support --image a --context no":            `"no"`,
		"approve support":                                "say why with --reason",
		"approve support --reason a --revision=":         "--revision is empty",
		"records support -o wide":                        "use json or yaml",
		"records support --store " + missing:             "give the gate's namespace",
		"records support -n a --store " + missing:        "there is no store",
		"wait support --image a --kubeconfig " + missing: "no such file",
	} {
		term.gate(strings.Fields(line)...).exits(3, want)
	}
}
