package doctor

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/doctor"
	"github.com/evalatch/evalatch/internal/scaffold"
)

// user works in a folder.
type user struct {
	t      *testing.T
	folder string
}

func (u user) runs(script string, args ...any) string {
	u.t.Helper()
	output, _, err := shell(u.folder, fmt.Sprintf(script, args...))
	if err != nil {
		u.t.Fatal(err)
	}
	return output
}

// finds wants an exit code, and exactly these errors, warnings and things unchecked.
func (u user) finds(command string, code int, want ...string) {
	u.t.Helper()
	output, exit, err := shell(u.folder, command+" -o json")
	var report doctor.Report
	if json.Unmarshal([]byte(output), &report) != nil {
		u.t.Fatal(err)
	}
	var got []string
	for _, f := range report.Findings {
		if f.Level != doctor.OK && f.Level != doctor.Skipped {
			got = append(got, fmt.Sprint(f.Level, " ", f.Reason))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Compact(slices.Sorted(slices.Values(got)))); diff != "" || exit != code {
		u.t.Errorf("%s exited with %d, want %d (-want +got):\n%s%s", command, exit, code, diff, output)
	}
}

const ownCase = "--ask 'How long do returns take?' --expect '30 days' --image registry.example/agent:1"

// manifests print what each tool would apply.
var manifests = map[scaffold.Tool]string{
	scaffold.Flux:   "kubectl kustomize evalatch; echo ---; kubectl kustomize evalatch/app",
	scaffold.ArgoCD: "kubectl kustomize evalatch",
}

func TestEveryProtocolWithEveryToolIsValidAndBlocks(t *testing.T) {
	for _, tool := range scaffold.Tools {
		for _, protocol := range scaffold.Protocols {
			t.Run(fmt.Sprint(tool, "/", protocol), func(t *testing.T) {
				t.Parallel()
				u := user{t, t.TempDir()}
				steps := u.runs("evalatch init --token --tool %s --protocol %s %s", tool, protocol, ownCase)

				// No case that we write can have come from the user's production.
				complaint := u.runs("! evalatch validate --strict -f evalatch 2>&1")
				if !strings.Contains(complaint, "NothingFromProduction") || strings.Contains(complaint, "\n") {
					t.Errorf("validate --strict says:\n%s", complaint)
				}
				u.runs("sed -i.old 's/provenance: manual/provenance: production/' evalatch/dataset.yaml; evalatch validate --strict -f evalatch")

				command := regexp.MustCompile(`evalatch doctor .*`).FindString(steps)
				if tool == scaffold.None {
					command = "evalatch doctor -f evalatch"
				}
				u.finds(command+" --strict", 0)

				const apply = "kubectl apply --dry-run=server --validate=strict "
				if built, kustomized := manifests[tool]; !kustomized {
					u.runs(apply + "-f evalatch")
				} else if u.runs("(%s) | "+apply+"-f - -f evalatch/run.yaml", built); tool == scaffold.Flux {
					u.runs(apply + "-f evalatch/flux.yaml")
				}
			})
		}
	}
}

func TestOneValueChangesEveryImage(t *testing.T) {
	for tool, file := range map[scaffold.Tool]string{scaffold.Flux: "release/kustomization.yaml", scaffold.ArgoCD: "kustomization.yaml"} {
		u := user{t, t.TempDir()}
		u.runs(`evalatch init --tool %s %s; sed -i.old 's/newTag: .*/newTag: next/' evalatch/%s`, tool, ownCase, file)
		if built := u.runs("%s", manifests[tool]); strings.Contains(built, "agent:1") || strings.Count(built, "agent:next") < 2 {
			t.Errorf("%s:\n%s", tool, built)
		}
	}
}

func TestTheRecipesComeOutClean(t *testing.T) {
	for _, files := range []string{
		"-f config/samples -f config/argo/analysistemplate.yaml", "-f config/samples/dataset.yaml -k config/flagger/blue-green", "-f config/samples/dataset.yaml -k config/flagger/weighted",
		"-k config/argocd/presync", "-f config/flux/kustomizations.yaml -k config/flux/gate -k config/flux/app",
	} {
		user{t, root}.finds("evalatch doctor --strict "+files, 0)
	}
}

// onCluster applies what init writes to a namespace of the tool's name, with the labels that Flux would give it.
func onCluster(t *testing.T, tool scaffold.Tool, namespace string) user {
	u := user{t, t.TempDir()}
	u.runs("kubectl create namespace %[1]s; kubectl apply -n %[1]s -k '%[2]s/config/access'; evalatch init -n %[1]s --tool %[3]s %[4]s", namespace, root, tool, ownCase)
	switch tool {
	case scaffold.Flux:
		u.runs(`kubectl apply -f evalatch/flux.yaml; kubectl apply -n %[1]s -k evalatch; kubectl apply -n %[1]s -k evalatch/app
			kubectl label -n %[1]s releasegate/agent %[2]sname=agent-gate %[2]snamespace=flux-system
			kubectl label -n %[1]s deployment/agent %[2]sname=agent %[2]snamespace=flux-system`, namespace, "kustomize.toolkit.fluxcd.io/")
	case scaffold.ArgoCD:
		u.runs("kubectl apply -n %s -k evalatch", namespace)
	default:
		u.runs("rm evalatch/run.yaml; kubectl apply -n %s -f evalatch", namespace)
	}
	return u
}

func TestWiringOnACluster(t *testing.T) {
	for tool, c := range map[scaffold.Tool]struct{ object, patch, want string }{
		scaffold.ArgoRollouts: {"rollout/agent", `{"op": "add", "path": "/spec/strategy/canary/steps/1/analysis/dryRun", "value": [{"metricName": ".*"}]}`, "DryRun"},
		scaffold.Flagger:      {"canary/agent", `{"op": "add", "path": "/spec/skipAnalysis", "value": true}`, "SkipAnalysis"},
		scaffold.Flux:         {"-n flux-system kustomization/agent-gate", `{"op": "remove", "path": "/spec/wait"}`, "NoWait"},
		scaffold.ArgoCD:       {"job/agent-gate-wait", `{"op": "add", "path": "/metadata/annotations/argocd.argoproj.io~1hook", "value": "PostSync"}`, "NotBeforeWorkload"},
	} {
		t.Run(string(tool), func(t *testing.T) {
			u, command := onCluster(t, tool, string(tool)), "evalatch doctor -n "+string(tool)
			u.finds(command, 0)
			t.Log(u.runs("%s", command))
			u.runs("kubectl patch -n %s %s --type json -p '[%s]'", tool, c.object, c.patch)
			u.finds(command+" agent", 1, "error "+c.want)
		})
	}
}

func TestAPromptOnAClusterAndWhatKubectlPrintsOfIt(t *testing.T) {
	u := onCluster(t, scaffold.ArgoRollouts, "prompt")
	u.runs(`kubectl create -n prompt configmap config --from-literal SYSTEM_PROMPT=Hi
		kubectl patch -n prompt rollout/agent --type json -p '[{"op": "add", "path": "/spec/template/spec/containers/0/envFrom", "value": [{"configMapRef": {"name": "config"}}]}]'`)
	u.finds("evalatch doctor -n prompt", 1, "error UngatedConfigMap")
	u.finds("kubectl get -n prompt rollouts,configmaps,releasegates,evaldatasets -o yaml | evalatch doctor -f -", 1, "error UngatedConfigMap")
	u.runs(`kubectl patch -n prompt configmap/config -p '{"immutable": true}'`)
	u.finds("evalatch doctor -n prompt", 0)
	u.runs("kubectl delete -n prompt evaldataset/agent")
	u.finds("evalatch doctor -n prompt", 1, "error NotFound")
}

func TestThePipelineDeploysNothingThatHasNotPassed(t *testing.T) {
	u := onCluster(t, scaffold.Pipeline, "pipeline")
	u.runs("kubectl create -n pipeline deployment agent --image registry.example/agent:1; sed -i.old 's/gate wait/& --timeout 0/' evalatch/release.sh")
	_, code, err := shell(u.folder, "evalatch/release.sh registry.example/agent:2")
	images := u.runs("kubectl get -n pipeline releasegate/agent deployment/agent -o jsonpath='{.items[0].spec.run.target.container.image} {.items[1].spec.template.spec.containers[0].image}'")
	if code != 2 || images != "registry.example/agent:2 registry.example/agent:1" {
		t.Errorf("the gate and the Deployment have %s, after %v", images, err)
	}
}

func TestABrokenInstallation(t *testing.T) {
	u := onCluster(t, scaffold.Flagger, "installation")
	const command = "evalatch doctor -n installation"
	for _, c := range []struct{ breaks, mends, want string }{
		{setReady(0), setReady(1), "NotReady"},
		{
			`kubectl patch -n evalatch-system pvc/evalatch --subresource status --type merge -p '{"status": {"phase": "Lost"}}'`,
			`kubectl patch -n evalatch-system pvc/evalatch --subresource status --type merge -p '{"status": {"phase": "Bound"}}'`, "StoreNotBound",
		},
		{
			`kubectl patch clusteranalysistemplate/evalatch --type json -p '[{"op": "remove", "path": "/spec/metrics/0/consecutiveSuccessLimit"}]'`,
			"kubectl apply -k '" + root + "/config/argo'", "NoSuccessLimit",
		},
		{
			`kubectl patch crd/releasegates.evalatch.dev --type json -p '[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/schedule"}]'`,
			"kubectl apply --server-side --force-conflicts -k '" + root + "/config/crd'", "OldDefinition",
		},
	} {
		u.runs("%s", c.breaks)
		u.finds(command, 1, "error "+c.want)
		u.runs("%s", c.mends)
	}
	u.finds(command+" --operator-namespace elsewhere", 1, "error NotFound", "error WrongURL", "unchecked VersionNotKnown", "warning NoUserAPI")
	u.finds("evalatch doctor -n default", 0, "warning NoUserAPI")
	u.finds(command+" --as nobody", 2, "unchecked NotRead", "warning NotAllowed", "warning NoUserAPI")
	u.finds(command, 0)
}
