package doctor

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/scaffold"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trap is what init writes with some edits, and all that must be found in it.
type trap struct {
	name string
	// edits are a file, a text in it and what replaces that. With no text the file is added to, and with neither it is removed.
	edits []string
	// want is "level reason field" for each error, warning and thing unchecked.
	want []string
}

func edits(all ...string) []string { return all }

var want = edits

func readTemplate(t *testing.T) string {
	text, err := os.ReadFile("../../config/argo/analysistemplate.yaml")
	must(t, err)
	return string(text)
}

func objectsOf(t *testing.T, tool scaffold.Tool, changes []string) *Objects {
	t.Helper()
	written, err := (&scaffold.Project{
		Name: "shop", Dataset: "shop", Version: "v1", Folder: "evals", Tool: tool, URL: "http://localhost:8080/eval", Question: "Where is it?", Answer: "Here",
		Connection: v1alpha1.Connection{Protocol: "native"}, Image: "registry.example/shop:1", OwnImage: "evalatch:dev", Namespace: "shop", OperatorNamespace: "evalatch-system",
	}).Files()
	must(t, err)
	files := map[string]string{}
	for _, file := range written {
		if name := path.Base(file.Path); !slices.Contains([]string{"kustomization.yaml", "image-fields.yaml", "release.sh", "run.yaml"}, name) {
			files[file.Path] = string(file.Content)
		}
	}
	if tool == scaffold.ArgoRollouts {
		files["template.yaml"] = readTemplate(t)
	}
	for change := range slices.Chunk(changes, 3) {
		switch file, old, with := change[0], change[1], change[2]; {
		case old == "" && with == "":
			delete(files, file)
		case old == "":
			files[file] += with + "\n"
		case !strings.Contains(files[file], old):
			t.Fatalf("%s has no %q", file, old)
		default:
			files[file] = strings.Replace(files[file], old, with, 1)
		}
	}
	var names []string
	objects := &Objects{Unread: map[string]error{}}
	for name, text := range files {
		names = append(names, name)
		documents, err := strict.Documents(name, []byte(text))
		must(t, err)
		for _, document := range documents {
			must(t, objects.Add(Origin{Place: name, Folder: path.Join("/repository/evals", path.Dir(name))}, "", document.JSON))
		}
	}
	bundle, err := manifest.LoadFrom(names, func(name string) ([]byte, error) { return []byte(files[name]), nil }, nil, trial.NewCompiler())
	must(t, err)
	objects.Scenarios = func(namespace string, ref v1alpha1.DatasetReference) (*dataset.Content, v1alpha1.VersionName, error) {
		if found, ok := bundle.Dataset(namespace, ref.Name); ok {
			return found.Content, found.Version, nil
		}
		return nil, "", errors.New("it is not there")
	}
	return objects
}

func faultsIn(t *testing.T, report *Report) (found []string) {
	t.Helper()
	report.Sort()
	for _, f := range report.Findings {
		if f.Level != OK && f.Level != Skipped {
			found = append(found, strings.TrimSpace(fmt.Sprint(f.Level, " ", f.Reason, " ", f.Field)))
			if f.Object == "" || f.Fix == "" {
				t.Errorf("%+v lacks its object or its fix", f)
			}
		}
	}
	return slices.Sorted(slices.Values(found))
}

func springs(t *testing.T, tool scaffold.Tool, traps ...trap) {
	for _, trap := range traps {
		t.Run(trap.name, func(t *testing.T) {
			var report Report
			Wiring(&report, objectsOf(t, tool, trap.edits), nil)
			if diff := cmp.Diff(slices.Sorted(slices.Values(trap.want)), faultsIn(t, &report)); diff != "" {
				t.Errorf("(-want +got):\n%s\n%+v", diff, report.Findings)
			}
			if holds := slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Reason == "Holds" }); len(trap.want) == 0 && !holds && tool != scaffold.Pipeline {
				t.Errorf("nothing says that the gate holds: %+v", report.Findings)
			}
		})
	}
}

const (
	firstStep = "      - setWeight: 50 "
	asking    = "spec.strategy.canary.steps[1].analysis"
	ask       = `{templates: [{templateName: evalatch, clusterScope: true}], args: [{name: gate, value: shop},
      {name: namespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}, {name: hash, valueFrom: {podTemplateHashValue: Latest}}]}`
)

// strategy replaces the Rollout with one of that strategy.
func strategy(text string) []string {
	return edits("rollout.yaml", "", "", "other.yaml", "", "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: shop}\nspec:\n  strategy: "+text)
}

func TestArgoRollouts(t *testing.T) {
	const rollout, template, metric = "rollout.yaml", "template.yaml", "spec.metrics[0]."
	const patient = "\n  progressDeadlineSeconds: 4500"
	springs(t, scaffold.ArgoRollouts,
		trap{"as written", nil, nil},
		trap{"the chart's template is assumed", edits(template, "", ""), nil},
		trap{"no analysis", strategy("{canary: {steps: [{setWeight: 10}, {pause: {}}]}}"), want("error NothingAsks spec.strategy")},
		trap{"no steps", strategy("{canary: {}}"), want("error NothingAsks spec.strategy")},
		trap{"background", strategy("{canary: {analysis: " + ask + ", steps: [{setWeight: 10}]}}"), want("error AnalysisCannotHold spec.strategy.canary.analysis")},
		trap{"first step", edits(rollout, firstStep, "#"), want("error NoPodsYet spec.strategy.canary.steps[0].analysis")},
		trap{"after full traffic", edits(rollout, "setWeight: 50", "setWeight: 100"), want("error AfterFullTraffic spec.strategy.canary.steps[0].setWeight")},
		trap{"scaled behind a router", strategy("{canary: {trafficRouting: {nginx: {}}, steps: [{setCanaryScale: {replicas: 1}}, {analysis: " + ask + "}]}}"), nil},
		trap{"scaled to nothing", strategy("{canary: {trafficRouting: {}, steps: [{setCanaryScale: {replicas: 0}}, {analysis: " + ask + "}]}}"), want("error NoPodsYet " + asking)},
		trap{"scaled with no router", edits(rollout, "setWeight: 50", "setCanaryScale: {replicas: 1}"), want("error NoPodsYet spec.strategy.canary.steps[0].setCanaryScale")},
		trap{"weight behind a router", edits(rollout, "      steps:", "      trafficRouting: {nginx: {}}\n      steps:"), want("warning TrafficBeforeVerdict spec.strategy.canary.steps[0].setWeight")},
		trap{"mirrored", edits(rollout, firstStep, "      - setMirrorRoute: {match: [{}]}\n"+firstStep), want("warning TrafficBeforeVerdict spec.strategy.canary.steps[0]")},
		trap{"no stable Service", edits(rollout, "stableService: shop", ""), want("warning TrafficBeforeVerdict spec.strategy.canary.stableService")},
		trap{"a shared Service", edits(rollout, "stableService: shop", "stableService: other"), want("warning TrafficBeforeVerdict spec.selector")},
		trap{"blue-green", strategy("{blueGreen: {abortScaleDownDelaySeconds: 1, prePromotionAnalysis: " + ask + "}}" + patient), nil},
		trap{"aborted pods that linger", strategy("{blueGreen: {prePromotionAnalysis: " + ask + "}}" + patient), want("warning RetrySkipsAnalysis spec.strategy.blueGreen.abortScaleDownDelaySeconds")},
		trap{"blue-green in a hurry", strategy("{blueGreen: {abortScaleDownDelaySeconds: 1, prePromotionAnalysis: " + ask + "}}"), want("warning ShortTimeout spec.progressDeadlineSeconds")},
		trap{"after promotion", strategy("{blueGreen: {postPromotionAnalysis: " + ask + "}}"), want("error AnalysisCannotHold spec.strategy.blueGreen.postPromotionAnalysis")},
		trap{"rollback window", edits(rollout, "  replicas: 2", "  rollbackWindow: {revisions: 3}"), want("warning RollbackWindow spec.rollbackWindow")},
		trap{"dry run", edits(rollout, "          args:", "          dryRun: [{metricName: .*}]\n          args:"), want("error DryRun " + asking + ".dryRun[0]")},
		trap{"dry run by a part of the name", edits(template, "  args:", "  dryRun: [{metricName: eval}]\n  args:"), want("error DryRun spec.dryRun[0]")},
		trap{"dry run of another metric", edits(rollout, "          args:", "          dryRun: [{metricName: latency}]\n          args:"), nil},
		trap{"another gate", edits(rollout, "value: shop", "value: shpo"), want("error WrongGate " + asking + ".args")},
		trap{"the gate's name from the Rollout's", edits(rollout, "value: shop", "valueFrom: {fieldRef: {fieldPath: metadata.name}}"), nil},
		trap{"no gate", edits("gate.yaml", "", ""), want("unchecked NotInFiles " + asking + ".args")},
		trap{"a gate of another workload", edits("gate.yaml", "Rollout, name: shop", "Rollout, name: cart"), want("error WrongGate "+asking+".args", "unchecked NotInFiles spec.workload")},
		trap{"the stable hash", edits(rollout, "Latest", "Stable"), want("error WrongArgument " + asking + ".args")},
		trap{"no hash", edits(rollout, "name: hash", "name: hsah"), want("error WrongArgument " + asking + ".args")},
		trap{"another namespace", edits(rollout, "valueFrom: {fieldRef: {fieldPath: metadata.namespace}}", "value: staging", rollout, "  name: shop\n", "  name: shop\n  namespace: live\n"),
			want("error WrongArgument " + asking + ".args")},
		trap{"no clusterScope", edits(rollout, ", clusterScope: true", ""), want("error NotFound " + asking + ".templates")},
		trap{"an unseen template", edits(rollout, "templateName: evalatch", "templateName: ours"), want("unchecked NotInFiles " + asking + ".templates")},
		trap{"nested templates that loop", edits(rollout, "templateName: evalatch, clusterScope: true", "templateName: ours", "ours.yaml", "",
			"{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: ours}, spec: {templates: [{templateName: ours}, {templateName: evalatch, clusterScope: true}]}}"), nil},
		trap{"no success limit", edits(template, "consecutiveSuccessLimit: 1", ""), want("error NoSuccessLimit " + metric + "consecutiveSuccessLimit")},
		trap{"one failure of one", edits(template, "consecutiveSuccessLimit: 1", "", template, "count: 17280", "count: 1", template, "failureLimit: 0", `failureLimit: "1"`),
			want("error FailureLimit " + metric + "failureLimit")},
		trap{"failures off", edits(template, "failureLimit: 0", "failureLimit: -1"), want("warning FailureLimit " + metric + "failureLimit")},
		trap{"no count", edits(template, "count: 17280", ""), want("error NoCount " + metric + "count")},
		trap{"a short count", edits(template, "inconclusiveLimit: 17280", "inconclusiveLimit: 3"), want("warning ShortTimeout " + metric + "count")},
		trap{"no condition", edits(template, "successCondition", "x", template, "failureCondition", "z"), want("error WeakCondition " + metric + "successCondition")},
		trap{"Pending succeeds", edits(template, `result.verdict == "Passed" &&`, `result.verdict != "Failed" &&`), want("error WeakCondition " + metric + "successCondition")},
		trap{"a condition of one's own", edits(template, `"Passed" &&`, `"Passed" ||`), want("unchecked UnknownCondition " + metric + "successCondition")},
		trap{"a proxy", edits(template, "evalatch.evalatch-system.svc", "proxy.example"), want("unchecked UnknownHost " + metric + "provider.web.url")},
		trap{"the wrong port", edits(template, ":8080", ":8082"), want("error WrongURL " + metric + "provider.web.url")},
		trap{"a GET", edits(template, "method: POST", ""), want("error WrongRequest " + metric + "provider.web")},
		trap{"a draft", edits("dataset.yaml", "version: v1", "", "gate.yaml", ", version: v1", ""), want("error Draft spec.run.dataset")},
		trap{"no dataset", edits("dataset.yaml", "", ""), want("unchecked DatasetNotRead spec.run.dataset")},
	)
}

func TestTheAssumedTemplateIsTheCharts(t *testing.T) {
	got, assumed := objectsOf(t, scaffold.ArgoRollouts, nil).templates[0], shipped()
	if diff := cmp.Diff(assumed.Spec.Metrics, got.Spec.Metrics) + cmp.Diff(assumed.Spec.analysis, got.Spec.analysis); diff != "" {
		t.Error(diff)
	}
}

func TestFlagger(t *testing.T) {
	const canary, hooks = "canary.yaml", "spec.analysis.webhooks"
	weighted := func(weights string, more ...string) []string {
		return append(edits(canary, "provider: kubernetes", "provider: nginx", canary, "iterations: 2", weights), more...)
	}
	noTrafficHook := edits(canary, "confirm-traffic-increase\n      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/passed", "event\n      url: http://log")
	springs(t, scaffold.Flagger,
		trap{"as written", nil, nil},
		trap{"no Canary", edits(canary, "", ""), want("error NothingAsks spec.workload")},
		trap{"the primary", edits("gate.yaml", "Deployment, name: shop", "Deployment, name: shop-primary"),
			want("error WrongWorkload spec.workload", "unchecked NotInFiles spec.workload", "error WrongGate "+hooks+"[0].metadata.gate")},
		trap{"skipAnalysis", edits(canary, "  analysis:", "  skipAnalysis: true\n  analysis:"), want("error SkipAnalysis spec.skipAnalysis")},
		trap{"no analysis", edits(canary, "  analysis:", "  unused:"), want("error NothingAsks spec.analysis")},
		trap{"confirm-rollout", edits(canary, "type: confirm-promotion", "type: confirm-rollout"), want("error WrongHook "+hooks+"[2].type", "error NothingAsks "+hooks)},
		trap{"post-rollout", edits(canary, "type: confirm-promotion", "type: post-rollout"), want("warning WrongHook "+hooks+"[2].type", "error NothingAsks "+hooks)},
		trap{"promotes when started", edits(canary, "promotion\n      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/passed", "promotion\n      url: http://evalatch.evalatch-system.svc:8080/flagger/v1/started"),
			want("error WrongRoute "+hooks+"[2].url", "error NothingAsks "+hooks)},
		trap{"rolls back a pass", edits(canary, "v1/failed", "v1/passed"), want("error WrongRoute "+hooks+"[3].url", "warning NoRollback "+hooks)},
		trap{"another gate", edits(canary, "{gate: shop}", "{gate: shpo}"), want("error WrongGate " + hooks + "[0].metadata.gate")},
		trap{"the Canary's name for the gate's", edits(canary, "metadata: {gate: shop}", ""), nil},
		trap{"weighted", weighted("stepWeight: 25"), nil},
		trap{"weighted to all traffic", weighted("stepWeight: 25", noTrafficHook...), want("error AfterFullTraffic " + hooks)},
		trap{"weighted to some", weighted("stepWeights: [5, 20]", noTrafficHook...), want("warning TrafficBeforeVerdict " + hooks)},
		trap{"A/B", edits(canary, "    webhooks:", "    match: [{headers: {}}]\n    webhooks:"), want("warning TrafficBeforeVerdict " + hooks)},
		trap{"mirrored and held", edits(canary, "threshold: 12", "threshold: 500\n    mirror: true", canary, "v1/started", "v1/passed"), nil},
		trap{"held with a low threshold", edits(canary, "v1/started", "v1/passed"), want("warning ShortTimeout spec.analysis.threshold")},
		trap{"the default threshold", edits(canary, "threshold: 12", ""), want("warning ShortTimeout spec.analysis.threshold")},
		trap{"one iteration", edits(canary, "iterations: 2", "iterations: 1"), want("warning OneIteration spec.analysis.iterations")},
	)
}

func TestFlux(t *testing.T) {
	const flux = "flux.yaml"
	const appSource = "readyExpr.\n  sourceRef: {kind: GitRepository, name: flux-system"
	springs(t, scaffold.Flux,
		trap{"as written", nil, nil},
		trap{"one Kustomization", edits(flux, "./evals/app", "./elsewhere"), want("error SameKustomization spec.path")},
		trap{"no wait", edits(flux, "wait: true", ""), want("error NoWait spec.wait")},
		trap{"a health check", edits(flux, "wait: true", "healthChecks: [{kind: ReleaseGate, name: shop, namespace: shop}]"), nil},
		trap{"another gate's health", edits(flux, "wait: true", "healthChecks: [{kind: ReleaseGate, name: shop, namespace: staging}]"), want("error NoWait spec.wait")},
		trap{"no dependency", edits(flux, "- name: shop-gate", "- name: infra"), want("error NothingAsks spec.dependsOn")},
		trap{"a dependency of a dependency", edits(flux, "- name: shop-gate", "- name: infra", flux, "",
			"---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: infra, namespace: flux-system}, spec: {path: ./infra, sourceRef: {kind: GitRepository, name: flux-system}, dependsOn: [{name: shop}, {name: shop-gate}]}}"), nil},
		trap{"two sources", edits(flux, appSource, appSource+"-apps"), want("error OtherSource spec.sourceRef")},
		trap{"one source, written in full", edits(flux, appSource, appSource+", namespace: flux-system"), nil},
		trap{"readyExpr", edits(flux, "- name: shop-gate", "- {name: shop-gate, readyExpr: 'true'}"), want("error ReadyExpr spec.dependsOn[0].readyExpr")},
		trap{"images", edits(flux, "", "  images: [{name: x}]"), want("error ChangedPastGate spec.images")},
		trap{"postBuild", edits(flux, "", "  postBuild: {substituteFrom: [{name: x}]}"), want("warning ChangedPastGate spec.postBuild")},
		trap{"all()", edits(flux, "  prune: true", `  healthCheckExprs: [{kind: ReleaseGate, current: "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')"}]`),
			want("error WeakCondition spec.healthCheckExprs[0].current")},
		trap{"no timeout", edits(flux, "timeout: 80m", ""), want("warning ShortTimeout spec.timeout")},
		trap{"no version", edits("gate.yaml", ", version: v1", ""), want("error UnversionedDataset spec.run.dataset.version")},
		trap{"never updated", edits("gate.yaml", "  name: shop\n", "  name: shop\n  annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}\n"), want("error GateNotApplied metadata.annotations")},
		trap{"another image", edits("app/deployment.yaml", "shop:1", "shop:2"), want("error ImageDiffers spec.template.spec.containers[0].image")},
		trap{"other arguments", edits("app/deployment.yaml", "", "        args: [--model=new]"), want("warning CommandDiffers spec.template.spec.containers[0].args")},
		trap{"a model that only the app has", edits("app/deployment.yaml", "", "        env: [{name: MODEL, value: new}]"), want("error EnvNotJudged spec.template.spec.containers[0].env")},
		trap{"other tools under test", edits("app/deployment.yaml", "", "        env: [{name: TOOLS, value: real}]", "gate.yaml", "      port:", "        env: [{name: TOOLS, value: mock}]\n      port:"), nil},
		trap{"no workload", edits("app/deployment.yaml", "", ""), want("unchecked WorkloadNotSeen spec.workload")},
		trap{"no Kustomizations", edits(flux, "", ""), want("unchecked NothingAsks")},
		trap{"in a HelmRelease", edits(flux, "", "", "gate.yaml", "  name: shop\n", "  name: shop\n  labels: {helm.toolkit.fluxcd.io/name: shop}\n"), want("error GateInHelmRelease metadata.labels")},
		trap{"a run in Git", edits("r.yaml", "", "{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: r}, spec: {dataset: {name: shop}, target: {url: 'http://localhost:1/'}}}"), want("warning RunInGit")},
		trap{"not built", edits("k.yaml", "", "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}"), want("unchecked NotBuilt")},
	)
}

func TestArgoCD(t *testing.T) {
	const wait, command = "wait.yaml", "spec.template.spec.containers[0].command"
	const jobHook, words = "hook: PreSync\nspec:", "[/evalatch, gate, wait, shop, --image=$(IMAGE), --timeout=2h]"
	springs(t, scaffold.ArgoCD,
		trap{"as written", nil, nil},
		trap{"health alone", edits(wait, "", ""), want("error NothingAsks")},
		trap{"after the sync", edits(wait, jobHook, "hook: PostSync\nspec:"), want("error NotBeforeWorkload metadata.annotations")},
		trap{"beside the workload", edits(wait, jobHook, "hook: Sync\nspec:"), want("error NotBeforeWorkload metadata.annotations")},
		trap{"skipped", edits(wait, jobHook, "hook: Skip\nspec:"), want("error NotBeforeWorkload metadata.annotations")},
		trap{"a wave, and no hook", edits(wait, jobHook, "sync-wave: '-1'\nspec:"), want("error NotBeforeWorkload metadata.annotations")},
		trap{"a hook of an earlier wave", edits(wait, jobHook, "hook: Sync\n    argocd.argoproj.io/sync-wave: '-1'\nspec:"), nil},
		trap{"the gate is no hook", edits("gate.yaml", "argocd.argoproj.io/hook: PreSync", ""), want("error AppliedTooLate metadata.annotations")},
		trap{"the dataset is late", edits("dataset.yaml", `"-2"`, `"2"`), want("error AppliedTooLate metadata.annotations")},
		trap{"the account is no hook", edits(wait, "argocd.argoproj.io/hook: PreSync", ""), want("error AppliedTooLate metadata.annotations")},
		trap{"another gate", edits(wait, "wait, shop", "wait, shpo"), want("error NothingAsks", "unchecked NotInFiles "+command)},
		trap{"flags first", edits(wait, words, "[/evalatch, gate, wait, --image, $(IMAGE), shop]"), nil},
		trap{"no image", edits(wait, "--image=$(IMAGE),", ""), want("error WrongArgument " + command)},
		trap{"the last image", edits(wait, "shop:1", "shop:0"), want("error ImageDiffers " + command)},
		trap{"or true", edits(wait, words, "[sh, -c, 'evalatch gate wait shop --image x || true']"), want("error VerdictIgnored " + command)},
		trap{"a script", edits(wait, words, "[sh, -c, 'evalatch gate wait shop --image x; echo done']"), want("unchecked VerdictIgnored " + command)},
		trap{"no limits", edits(wait, "activeDeadlineSeconds: 7500", "", wait, "backoffLimit: 0", ""), want("warning NoDeadline spec.activeDeadlineSeconds", "warning Retries spec.backoffLimit")},
	)
}

func TestConfigMaps(t *testing.T) {
	const field = " UngatedConfigMap spec.template.spec.containers[0].envFrom[0]"
	reads := func(file, name, rest string, more ...string) []string {
		return append(edits(file, "        readinessProbe:", "        envFrom: [{configMapRef: {name: "+name+"}}]\n        readinessProbe:",
			"config.yaml", "", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "+name+"\n"+rest), more...)
	}
	springs(t, scaffold.ArgoRollouts,
		trap{"a prompt", reads("rollout.yaml", "config", "data: {SYSTEM_PROMPT: Be kind.}"), want("error" + field)},
		trap{"other settings", reads("rollout.yaml", "config", "data: {LOG: debug}"), want("warning" + field)},
		trap{"immutable", reads("rollout.yaml", "prompt", "immutable: true"), nil},
		trap{"hashed", reads("rollout.yaml", "prompt-7g9k2bt5cd", ""), nil},
		trap{"a word of ten letters", reads("rollout.yaml", "prompt-production", ""), want("error" + field)},
		trap{"not seen", reads("rollout.yaml", "prompt", "", "config.yaml", "", ""), want("unchecked NotInFiles spec.template.spec.containers[0].envFrom[0]")},
		trap{"projected", edits("rollout.yaml", "      containers:", "      volumes: [{projected: {sources: [{configMap: {name: prompt}}]}}]\n      containers:",
			"config.yaml", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: prompt}}"), want("error UngatedConfigMap spec.template.spec.volumes[0]")},
	)
	springs(t, scaffold.Flagger,
		trap{"copied to the primary", reads("deployment.yaml", "prompt", ""), nil},
		trap{"copied in part", reads("deployment.yaml", "prompt", "binaryData: {model: AA==}"), want("error BinaryDataNotCopied binaryData")},
		trap{"not tracked", reads("deployment.yaml", "prompt", "  annotations: {flagger.app/config-tracking: disabled}"), want("error UngatedConfigMap metadata.annotations")},
	)
	inGate := edits("gate.yaml", "      port:", "        envFrom: [{configMapRef: {name: prompt-7g9k2bt5cd}}]\n      port:")
	springs(t, scaffold.Flux,
		trap{"the gate does not read it", reads("app/deployment.yaml", "prompt-7g9k2bt5cd", ""), want("error" + field)},
		trap{"both read it", reads("app/deployment.yaml", "prompt-7g9k2bt5cd", "", inGate...), nil},
	)
	springs(t, scaffold.Pipeline,
		trap{"only the gate is seen", edits("gate.yaml", "      port:", "        envFrom: [{configMapRef: {name: prompt}}]\n      port:", "config.yaml", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: prompt}}"),
			want("error UngatedConfigMap spec.run.target.container.envFrom[0]")},
	)
}

func TestScenariosThatWrite(t *testing.T) {
	const target = " spec.run.target"
	with := func(scenario string, more ...string) []string {
		return append(edits("dataset.yaml", "", "  - {id: x, input: Refund it., "+scenario+"}"), more...)
	}
	const refund = "expect: {required: [{tool: refund}]}"
	copied := func(fields string) []string {
		return edits("gate.yaml", "      port:", "      container: {fromWorkload: true"+fields+"}\n      port:")
	}
	springs(t, scaffold.ArgoRollouts,
		trap{"required", with(refund), want("error RealWrites" + target)},
		trap{"in a turn", edits("dataset.yaml", "", "  - {id: x, turns: [{input: Refund it., "+refund+"}]}"), want("error RealWrites" + target)},
		trap{"in the reference", with("expect: {output: {contains: ok}}, reference: {output: ok, events: [{tool: sendMail}]}"), want("error RealWrites" + target)},
		trap{"forbidden", with("expect: {forbidden: [{tool: delete_*}]}"), want("warning MayWrite" + target)},
		trap{"a read", with("expect: {required: [{tool: get_order}], forbidden: [{tool: '*', args: {all: true}}]}"), nil},
		trap{"a class beats the name", with("tools: [{name: refund, class: draft}], " + refund), nil},
		trap{"a write with a harmless name", with("tools: [{name: get_money, class: external}], expect: {required: [{tool: get_money}]}"), want("error RealWrites" + target)},
		trap{"mocked", with("tools: [{name: refund, replies: [{result: 1}]}], " + refund), nil},
		trap{"setup", with("setup: [{url: /users, body: {}}], expect: {output: {contains: ok}}"), want("warning HookWrites" + target)},
		trap{"not selected", with(refund, "gate.yaml", "    target:", "    select: {tags: [starter]}\n    target:"), nil},
		trap{"selected by the schedule", with(refund, "gate.yaml", "  run:", "  schedule: {cron: '@weekly'}\n  run:\n    select: {tags: [starter]}"), want("error RealWrites" + target)},
		trap{"sandboxed", with(refund, "gate.yaml", "  name: shop\n", "  name: shop\n  annotations: {evalatch.dev/sandboxed-tools: 'mail, ref*'}\n"), nil},
		trap{"a plain copy", with(refund, copied("")...), want("error RealWrites" + target + ".container")},
		trap{"a copy with other tools", with(refund, copied(", env: [{name: TOOLS, value: mock}]")...), nil},
		trap{"a run on live pods", with(refund, append(copied(", args: [--mock]"), "r.yaml", "",
			"{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: r}, spec: {dataset: {name: shop}, target: {workload: {kind: Rollout, name: shop}, port: 80}}}")...), want("error RealWrites spec.target")},
	)
	springs(t, scaffold.Flux, trap{"a container with the same env", with(refund), want("error RealWrites" + target + ".container")})
}

func TestAScenarioThatNamesNoToolIsNotSaidToBeHarmless(t *testing.T) {
	var report Report
	Wiring(&report, objectsOf(t, scaffold.Flagger, nil), nil)
	if text := fmt.Sprint(report.Findings); !strings.Contains(text, "calls in answers-a-real-question make") || strings.Contains(text, "NoRealWrites") {
		t.Error(text)
	}
}

func TestWhatAClusterHidesIsNotFine(t *testing.T) {
	for kind, c := range map[string]struct {
		tool scaffold.Tool
		file string
	}{
		"Rollout": {scaffold.ArgoRollouts, "rollout.yaml"}, "ClusterAnalysisTemplate": {scaffold.ArgoRollouts, "template.yaml"},
		"Canary": {scaffold.Flagger, "canary.yaml"}, "Kustomization": {scaffold.Flux, "flux.yaml"}, "Job": {scaffold.ArgoCD, "wait.yaml"},
	} {
		objects := objectsOf(t, c.tool, edits(c.file, "", ""))
		objects.OperatorNamespace, objects.Unread[kind] = "evalatch-system", errors.New("forbidden")
		var report Report
		Wiring(&report, objects, nil)
		if report.Count(Unchecked) != 1 || report.Count(Error) != 0 || slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Reason == "Holds" }) {
			t.Errorf("without %s: %+v", kind, report.Findings)
		}
	}
}
