package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
)

const gateSpec = "workload: {kind: Rollout, name: a}, run: {dataset: {name: cases}, target: {port: 80}}"

func toJSON(t *testing.T, document string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSONStrict([]byte(document))
	if err != nil {
		t.Fatalf("%s: %v", document, err)
	}
	return converted
}

func TestDefaultsOfARun(t *testing.T) {
	for settings, change := range map[string]func(*v1alpha1.EvalRunSpec){
		"": func(*v1alpha1.EvalRunSpec) {},
		"trials: null, stopEarly: null, policy: {minPassRate: null}": func(*v1alpha1.EvalRunSpec) {},
		"policy: null":             func(*v1alpha1.EvalRunSpec) {},
		"policy: {minPassRate: 0}": func(s *v1alpha1.EvalRunSpec) { s.Policy.MinPassRate = new(0.0) },
		"subject: {agent: ''}":     func(s *v1alpha1.EvalRunSpec) { s.Subject = &v1alpha1.Subject{} },
		"resources: {limits: {cpu: 2}}": func(s *v1alpha1.EvalRunSpec) {
			s.Resources = &v1alpha1.Resources{Limits: v1alpha1.ResourceAmounts{CPU: "2"}}
		},
	} {
		want := v1alpha1.DefaultEvalRunSpec()
		want.Dataset.Name, want.Target.URL = "cases", "http://agent/eval"
		change(&want)
		run, problems := manifest.DecodeEvalRun(toJSON(t, object("EvalRun", "r", runSpec+", "+settings)))
		if diff := cmp.Diff(want, run.Spec); diff != "" || problems != nil {
			t.Errorf("%s: %v (-want +got):\n%s", settings, problems, diff)
		}
	}
}

func TestDefaultsOfAGate(t *testing.T) {
	want := v1alpha1.DefaultReleaseGateSpec()
	want.Workload = &v1alpha1.WorkloadReference{Kind: v1alpha1.WorkloadRollout, Name: "a"}
	want.Run.Dataset.Name, want.Run.Target.Port = "cases", 80
	gate, problems := manifest.DecodeReleaseGate(toJSON(t, object("ReleaseGate", "g", gateSpec)))
	if diff := cmp.Diff(want, gate.Spec); diff != "" || problems != nil {
		t.Errorf("%v (-want +got):\n%s", problems, diff)
	}
}

func TestAGateStopsEarlyUnlessToldNotTo(t *testing.T) {
	for spec, want := range map[string]bool{gateSpec: true, strings.Replace(gateSpec, "run: {", "run: {stopEarly: false, ", 1): false} {
		if gate, problems := manifest.DecodeReleaseGate(toJSON(t, object("ReleaseGate", "g", spec))); problems != nil || *gate.Spec.Run.StopEarly != want {
			t.Errorf("%s: stopEarly is %t, %v", spec, *gate.Spec.Run.StopEarly, problems)
		}
	}
}

func TestRefusalsOfTheAPIServer(t *testing.T) {
	run := func(settings string) string { return object("EvalRun", "r", runSpec+", "+settings) }
	target := func(fields string) string { return object("EvalRun", "r", "dataset: {name: a}, target: {"+fields+"}") }
	gate := func(from, to string) string {
		return object("ReleaseGate", "g", strings.Replace(gateSpec, from, to, 1))
	}
	for document, want := range map[string]string{
		object("EvalRun", "Nightly", runSpec): "metadata.name: must be a name of lower-case letters",
		object("EvalRun", "a..b", runSpec):    "metadata.name: must be a name",
		object("EvalRun", "r", ""):            "spec.dataset.name: is required",

		run("trials: 0"):                          "spec.trials: must be from 1 to 100, not 0",
		run("shards: 101"):                        "spec.shards: must be from 1 to 100",
		run("concurrency: 0"):                     "spec.concurrency: must be from 1",
		run("trialTimeout: 2 minutes"):            "spec.trialTimeout: must be a length of time such as 500ms",
		run("deadline: 0s"):                       "spec.deadline: must be longer than zero",
		run("reducer: pass@3"):                    `spec.reducer: "pass@3" is not allowed; did you mean "pass@k"?`,
		run("policy: {minPassRate: 90}"):          "spec.policy.minPassRate: must be from 0 to 1, not 90",
		run("policy: {maxErrorRate: -1}"):         "spec.policy.maxErrorRate: must be from 0 to 1",
		run("policy: {negative: fail}"):           "use one of warn, block",
		run("select: {tags: []}"):                 "spec.select.tags: must list from 1 to 100 values, or be left out",
		run("select: {risks: [hihg]}"):            `spec.select.risks[0]: "hihg" is not allowed`,
		run("select: {sample: {seed: 1}}"):        "spec.select.sample.size: is required",
		run("rateLimit: {requests: 5}"):           "spec.rateLimit.per: is required",
		run("resources: {limits: {memory: 1GB}}"): "spec.resources.limits.memory: must be an amount",
		run("resources: {limits: {cpu: 0.5}}"):    "spec.resources.limits.cpu: must be text, but reads as 0.5; put it in quotes",

		target(""):                                  "spec.target: set one of url, container, workload, model, command and regrade",
		target("url: 'agent:8080'"):                 "spec.target.url: must be a URL such as",
		target("url: 'http://agent:port/'"):         "spec.target.url: must be a URL such as",
		target("url: 'http://me:hunter2@agent/'"):   "with no user name or password",
		target("url: 'http://agent', port: 80"):     "a url holds its own port and path",
		target("url: 'http://agent', protocol: a2"): `spec.target.protocol: "a2" is not allowed`,
		target("port: 80, candidate: {}"):           "spec.target.candidate.digest: is required",

		target("url: 'http://a', protocol: a2a, api: v0.3, tenant: shop"): "tenant goes with protocol a2a, in version v1.0",

		gate("Rollout", "Deploymnet"):           `spec.workload.kind: "Deploymnet" is not allowed; did you mean "Deployment"?`,
		gate("port: 80", "port: 0"):             "spec.run.target.port: must be from 1 to 65535",
		gate("port: 80", "port: 80, path: api"): "spec.run.target.path: must be a URL's path",
		gate("port: 80", "url: 'http://a'"):     "spec.run.target.url: unknown field",

		run("policy: {approval: always}"):                                  "spec: policy.approval is for a ReleaseGate",
		run("policy: {budget: {}}"):                                        "spec.policy.budget: must have at least 1 of meanCostUSD, p95Latency, totalCostUSD",
		run("shards: 2, concurrency: 10001"):                               "must be from 1 to 10000, not 10001",
		target("port: 80, container: {image: 'a b'}"):                      "spec.target.container.image: must be an image such as",
		target("port: 80, container: {image: a, env: [{value: hunter2}]}"): "spec.target.container.env[0].name: is required",
		target("port: 80, container: {image: a, readinessProbe: {}}"):      "readinessProbe: must have exactly 1 of exec, grpc",
		gate("workload: {kind: Rollout, name: a}, ", ""):                   "spec: set workload, or run.target.container.image",
		object("ReleaseDecision", "d", "gate: g, action: approve"):         `spec.action: "approve" is not allowed; did you mean "Approve"?`,

		// A template's unset variable must not turn a frozen version into a draft.
		object("EvalDataset", "d", "version: '', "+inline): "spec.version: is empty",
		gate("name: cases", "name: cases, version: ''"):    "spec.run.dataset.version: is empty",
		object("EvalDataset", "d", "version: v 1"):         "spec.version: must be a name of letters",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := files{"-": document}.load(t, "-")
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s gave %v", document, err)
			}
		})
	}
}

func TestASchedulesCronIsRead(t *testing.T) {
	for cron, want := range map[string]string{
		"0 3 * * 1": "", "@weekly": "", "CRON_TZ=Europe/Paris 0 3 * * *": "",
		"0 0 3 * * 1": "expected exactly 5 fields", "weekly": "expected exactly 5 fields", "0 25 * * *": "above maximum",
		"CRON_TZ=Mars/Olympus 0 3 * * *": "bad location", "CRON_TZ=UTC": "found 0", "0 0 30 2 *": "never comes",
	} {
		_, problems := manifest.DecodeReleaseGate(toJSON(t, object("ReleaseGate", "g", gateSpec+", schedule: {cron: '"+cron+"'}")))
		if (want == "") != (problems == nil) || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s gave %v, want %q", cron, problems.Err(), want)
		}
	}
}
