package apiserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/kube"
)

// runSettings are tried in an EvalRun and in a gate's run: each field at its limits and beyond them.
var runSettings = []string{
	"", "trials: 0", "trials: 1", "trials: 100", "trials: 101", `trials: "3"`, "trials: 1.5", "trials: null", "trails: 3", "Trials: 3",
	"shards: 0", "shards: 100", "shards: 101", "concurrency: 0", "concurrency: 10000", "concurrency: 10001",
	"trialTimeout: 1h30m", "trialTimeout: 0s", "trialTimeout: 90", "trialTimeout: 1d", "trialTimeout: -1s", `trialTimeout: ""`, "trialTimeout: 1.5s",
	"deadline: 99999h", "deadline: 999999h", "stopEarly: false", "stopEarly: true", `stopEarly: "yes"`,
	"reducer: pass@k", "reducer: pass^k", "reducer: max", `reducer: ""`,
	"policy: {}", "policy: null", "policy: {minPassRate: 0}", "policy: {minPassRate: 1.01}", "policy: {maxErrorRate: -0.1}",
	"policy: {minPassRate: 90%}", "policy: {negative: block}", "policy: {negative: ignore}",
	"rateLimit: {requests: 5, per: 1s}", "rateLimit: {requests: 5}", "rateLimit: {per: 1s}", "rateLimit: {requests: 1000001, per: 1s}",
	"select: {}", "select: {tags: []}", "select: {risks: [High]}", "select: {risks: [high], tiers: [edge], tags: [a], ids: [b]}",
	"select: {tiers: [gold]}", "select: {sample: {size: 0}}", "select: {sample: {size: 5, seed: -1}}", "select: {sample: {size: 5, seed: 7}}",
	"subject: {model: m1}", "subject: {agent: 1.8}", "subject: {prompt: " + strings.Repeat("é", 200) + "}", "subject: {prompt: " + strings.Repeat("p", 201) + "}",
	"resources: {requests: {cpu: 2, memory: 1Gi}}", "resources: {limits: {cpu: 0.5}}", `resources: {limits: {cpu: "0.5"}}`,
	"resources: {limits: {memory: 1GB}}", "resources: {limits: {gpu: 1}}",
	"policy: {approval: never}", "policy: {approval: onFailure}", "policy: {approval: always}", "policy: {approval: sometimes}",
	"policy: {lowerBound: true}", "policy: {lowerBound: 0.9}", "policy: {budget: {}}", "policy: {budget: {meanCostUSD: null}}",
	"policy: {budget: {meanCostUSD: 0, totalCostUSD: 1000000, p95Latency: 2s}}", "policy: {budget: {meanCostUSD: -0.01}}",
	"policy: {budget: {totalCostUSD: 1000000.5}}", "policy: {budget: {p95Latency: 0s}}", `policy: {budget: {p95Latency: ""}}`,
	"baseline: {}", "baseline: {run: a}", "baseline: {gate: a}", "baseline: {run: a, gate: b}", "baseline: {run: A}", `baseline: {run: ""}`,
	"select: {tags: [null]}", "select: {tags: null}",
}

// containers are tried in the target of an EvalRun and of a gate.
var containers = []string{
	"", `image: "a:1"`, `image: ""`, `image: "a b"`, `image: "a@sha256:00"`, `image: "a:1@` + someDigest + `"`,
	"fromWorkload: true", "fromWorkload: false", "fromWorkload: true, name: b", "image: a, fromWorkload: true", "image: a, fromWorkload: false",
	"image: a, name: b", "image: a, imagePullPolicy: Never", "image: a, imagePullPolicy: never", "image: a, imagePullSecrets: [{}]",
	`image: a, command: [b], args: ["", "1"], workingDir: /c`, "image: a, command: b", "image: a, args: [1]", "image: a, args: []",
	"image: a, env: [{name: A, value: b}]", "image: a, env: [{name: A, value: null}]", "image: a, env: [{value: b}]", `image: a, env: [{name: ""}]`,
	"image: a, env: [{name: A, valueFrom: {}}]", "image: a, env: [{name: A, valueFrom: {secretKeyRef: {name: b, key: c, optional: true}}}]",
	"image: a, env: [{name: A, valueFrom: {configMapKeyRef: {name: b}}}]",
	"image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: b}, secretKeyRef: {name: b, key: c}}}]",
	"image: a, envFrom: [{prefix: A}]", "image: a, envFrom: [{configMapRef: {name: b}}]", "image: a, envFrom: [{configMapRef: {name: b}, secretRef: {name: b}}]",
	"image: a, volumes: [{name: b}]", "image: a, volumes: [{name: b, emptyDir: {}}]", "image: a, volumes: [{name: b, emptyDir: {sizeLimit: 1}}]",
	"image: a, volumes: [{name: b, hostPath: {path: /}}]", "image: a, volumes: [{name: b, emptyDir: {}, secret: {secretName: c}}]",
	"image: a, volumes: [{name: b, configMap: {name: c, defaultMode: 512}}]", "image: a, volumes: [{name: b, configMap: {name: c, items: [{key: d, path: e}]}}]",
	"image: a, volumeMounts: [{name: b}]", `image: a, volumeMounts: [{name: b, mountPath: ""}]`, "image: a, runAsUser: 0", "image: a, runAsUser: 65532",
	"image: a, securityContext: {privileged: true}", "image: a, serviceAccountName: B", "image: a, readyTimeout: 0s",
	"image: a, readinessProbe: {}", "image: a, readinessProbe: {tcpSocket: {}}", "image: a, readinessProbe: {httpGet: {port: http}}",
	"image: a, readinessProbe: {httpGet: {path: /b, scheme: HTTPS}}", "image: a, readinessProbe: {exec: {}}", "image: a, readinessProbe: {grpc: {}, tcpSocket: {}}",
}

// gateFields are tried beside a gate's workload and run.
var gateFields = []string{
	"startDeadline: 0m", "startDeadline: 1h", "staleAfter: 720h", "staleAfter: 30d", "staleAfter: null",
	"schedule: {}", `schedule: {cron: ""}`, `schedule: {cron: "@weekly"}`, `schedule: {cron: "0 3 * * 1", select: {tags: [a]}}`,
	`schedule: {cron: "@daily", select: {risks: []}}`, "notifications: []", "notifications: [{}]", `notifications: [{url: "https://a/b", format: slack}]`,
	`notifications: [{url: "https://a", format: teams}]`, `notifications: [{url: "https://u:p@a"}]`, "notifications: [{urlSecret: {name: a, key: b}}]",
	`notifications: [{url: "https://a", urlSecret: {name: a, key: b}}]`, "notifications: [" + strings.Repeat(`{url: "http://a"}, `, 6) + "]",
}

const someDigest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// sameAsAPIServer holds the command line to the API server's refusals and defaults.
func sameAsAPIServer[T any](n *kube.Namespace, kind, spec string, decode func([]byte) (*T, strict.Problems), specOf func(*T) any) {
	n.T.Helper()
	document, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: evalatch.dev/v1alpha1, kind: %s, metadata: {name: a}, spec: {%s}}", kind, spec))
	n.Must(err)
	object := &unstructured.Unstructured{}
	n.Must(object.UnmarshalJSON(document))
	refusal := n.Client.Create(n.T.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
	local, problems := decode(document)
	if (refusal == nil) != (problems == nil) {
		n.T.Errorf("%s {%s}:\nthe API server says %v\nthe command line says %v", kind, spec, refusal, problems.Err())
	}
	if refusal != nil || problems != nil {
		return
	}
	var stored T
	answer, err := object.MarshalJSON()
	n.Must(errors.Join(err, json.Unmarshal(answer, &stored)))
	if diff := cmp.Diff(specOf(&stored), specOf(local)); diff != "" {
		n.T.Errorf("%s {%s} (-API server +command line):\n%s", kind, spec, diff)
	}
	if generation, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); generation != -1 {
		n.T.Errorf("a new %s would look healthy to kstatus: %v", kind, object.Object["status"])
	}
}

func TestTheCommandLineReadsManifestsAsTheAPIServerDoes(t *testing.T) {
	n := inParallel(t)
	run := func(spec string) {
		sameAsAPIServer(n, v1alpha1.KindEvalRun, spec, manifest.DecodeEvalRun, func(o *v1alpha1.EvalRun) any { return o.Spec })
	}
	gate := func(spec string) {
		sameAsAPIServer(n, v1alpha1.KindReleaseGate, spec, manifest.DecodeReleaseGate, func(o *v1alpha1.ReleaseGate) any { return o.Spec })
	}
	const workload = "workload: {kind: Rollout, name: a}"
	for _, fields := range runSettings {
		run(`dataset: {name: a}, target: {url: "http://a"}, ` + fields)
		gate(workload + ", run: {dataset: {name: a}, target: {port: 80}, " + fields + "}")
	}
	for _, target := range []string{
		"", `url: "https://a:8/b?c"`, `url: "a:80"`, `url: "http://user:key@a"`, `url: "http://a/#b"`, `url: "http://a:b"`, `url: "http://a", port: 80`,
		`url: "http://a", protocol: smtp`,
		`url: "http://a", protocol: a2a, api: v0.3, stream: true`, `url: "http://a", protocol: a2a, api: chat`, `url: "http://a", stream: true`,
		`url: "http://a", protocol: a2a, tenant: shop`, `url: "http://a", protocol: a2a, api: v0.3, tenant: shop`, `url: "http://a", tenant: shop`,
		`url: "http://a", protocol: custom`, `port: 80, protocol: custom, custom: {request: input}`, `port: 80, trajectory: {from: otlp, wait: 0s}`,
		`url: "http://a", headers: [{name: "a b", value: c}]`, `url: "http://a", headers: [{name: a}]`, `url: "http://a", tls: {key: {name: a, key: b}}`,
		`model: {url: "http://a", name: m}`, `protocol: openai, model: {url: "http://a", name: m, temperature: 0, tools: [{name: t, inputSchema: {type: object}}]}`,
		`command: [a], path: /b`, `command: [a], url: "http://a"`, "port: 80", "port: 0", "port: 65536", "port: 80, path: eval", `port: 80, path: "/a?b=%20"`, `port: 80, path: "/a b"`,
		workload, workload + ", port: 80", workload + `, url: "http://a"`, workload + ", port: 80, container: {image: a}", "container: {image: a}",
		workload + ", port: 80, candidate: {}", workload + `, port: 80, candidate: {digest: "` + someDigest + `"}`,
		`url: "http://a", candidate: {digest: "` + someDigest + `"}`, "container: {image: a}, port: 80, candidate: {digest: a}",
	} {
		run("dataset: {name: a}, target: {" + target + "}")
		gate(workload + ", run: {dataset: {name: a}, target: {" + target + "}}")
	}
	for _, dataset := range []string{"", "name: A", "name: a, version: 3", "name: a, version: v1.2+b", `name: a, version: "v 1"`, `name: a, version: ""`} {
		run(`target: {url: "http://a"}, dataset: {` + dataset + "}")
	}
	for _, fields := range []string{"", "workload: {kind: Pod, name: a}", "workload: {kind: Rollout}", "workload: {kind: Deployment, name: a}"} {
		gate("run: {dataset: {name: a}, target: {port: 80}}, " + fields)
	}
	for _, fields := range gateFields {
		gate(workload + ", run: {dataset: {name: a}, target: {port: 80}}, " + fields)
	}
	for _, container := range containers {
		settings := "dataset: {name: a}, target: {port: 80, container: {" + container + "}}"
		run(settings)
		gate("run: {" + settings + "}")
		gate(workload + ", run: {" + settings + "}")
	}
	decision := fmt.Sprintf("gate: a, revision: %q, action: Approve, user: %s, reason: fine", someDigest, whoAmI(n, api))
	for _, change := range [][2]string{
		{}, {"Approve", "Retry"}, {"Approve", "Override"}, {"Approve", "Reject"}, {"gate: a, ", ""}, {"cdef\"", "\""},
		{"fine", `""`}, {"fine", strings.Repeat("é", 500)}, {"fine", strings.Repeat("a", 501)},
	} {
		spec := strings.Replace(decision, change[0], change[1], 1)
		sameAsAPIServer(n, v1alpha1.KindReleaseDecision, spec, manifest.DecodeReleaseDecision, func(o *v1alpha1.ReleaseDecision) any { return o.Spec })
	}
	for _, spec := range []string{"", "version: v1", "version: 1", "version: .v", "scenario: []", "sources: [{}]", "sources: [{configMap: {name: a, key: b}}]"} {
		sameAsAPIServer(n, v1alpha1.KindEvalDataset, spec, manifest.DecodeEvalDataset, func(o *v1alpha1.EvalDataset) any { return o.Spec })
	}
}

func whoAmI(n *kube.Namespace, as client.Client) string {
	var review authenticationv1.SelfSubjectReview
	n.Must(as.Create(n.T.Context(), &review))
	return review.Status.UserInfo.Username
}

func TestARunsSpecIsImmutable(t *testing.T) {
	n := inParallel(t)
	applyRun(n, "run", "http://a", "dataset: {name: a}")
	err := n.TryApply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: run}, spec: {dataset: {name: a}, target: {url: "http://b"}}}`)
	if err == nil || !strings.Contains(err.Error(), "create another EvalRun") {
		t.Errorf("the API server says %v", err)
	}
}
