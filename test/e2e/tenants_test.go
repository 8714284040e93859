//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/cluster"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/test/kube"
)

const (
	tenantDataset = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalDataset, metadata: {name: support}, spec: {%s}}`
	tenantRun     = `{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: support}, trials: 1, %s}}`
	greeting      = `{"id": "hi", "input": "Hi.", "expect": {"output": {"equals": "Hello."}}}`
	toWitness     = `target: {url: "http://support:8080"}`
	// idle keeps a run under way at no cost, since its shard fits on no node.
	idle = toWitness + ", resources: {requests: {cpu: 1000}}"
)

func setChartValues(t testing.TB, values string) {
	command(t, "", "helm", "upgrade", "evalatch", packagedChart(), "-n", chartNamespace, "--reuse-values", "--set", values)
	awaitOperator(t, chartNamespace)
}

// TestTenants shows the promises of docs/security.md.
func TestTenants(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	setChartValues(t, "runs.maxPerNamespace=2")
	together(t, "in all namespaces", map[string]scenario{
		"neighbours": neighboursSeeNothing, "trace right": tracesNeedTheirRight, "shard token": shardTokenIsForItsRun,
		"sidecar": sidecarLearnsNothing, "copied workload": copyIsNoWayUp, "credentials": credentialsStayOutOfSight,
		"forged run and webhook": gateTrustsOnlyItself, "cap": capHoldsOneNamespace, "network policy": policyCoversEachPort,
	})
	t.Run("one namespace", func(t *testing.T) { rolesSuffice(newNamespace(t)) })
}

func neighboursSeeNothing(n *kube.Namespace) {
	other := newNamespace(n.T)
	own, neighbour := withEveryRight(n), withEveryRight(other)
	upload, err := store.NewUpload([]byte(greeting + "\n"))
	n.Must(err)
	uploadPath, pushed := "/uploads/"+string(upload.Digest), fmt.Sprintf("sources: [{pushed: {digest: %q}}]", upload.Digest)
	own.gets(n, "200", n.Name+uploadPath, string(upload.Packed))
	serveWitness(n)
	n.Apply(tenantDataset, "version: v1, "+pushed)
	n.Apply(tenantRun, "nightly", toWitness)
	uid := string(n.RunEnds("nightly", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed).UID)
	id := regexp.MustCompile(`"trace": ?"([0-9a-f]{32})"`).FindStringSubmatch(own.gets(n, "200", n.Name+"/runs/nightly/traces", ""))[1]
	label := `[{"trace": "` + id + `", "verdict": "wrong"}]`

	// The neighbour knows every name and digest, and has the same scenarios stored.
	other.Apply(tenantDataset, "version: v2, scenarios: ["+greeting+"]")
	for _, path := range []string{"/runs/nightly", "/runs/" + uid, "/runs/" + uid + "/traces", "/runs/nightly/scenarios?uid=" + uid, "/traces/" + id, "/datasets/support/versions/v1", uploadPath} {
		own.gets(n, "200", n.Name+path, "")
		neighbour.gets(n, "404", other.Name+path, "")
		neighbour.gets(n, "403", n.Name+path, "")
	}
	neighbour.gets(n, "422", other.Name+"/labels", label)
	for _, path := range []string{"/labels", "/expertlabels", "/labels/remove", "/judgments", "/scores", "/production", "/queues/a", uploadPath} {
		neighbour.gets(n, "403", n.Name+path, label)
	}
	own.gets(n, "200", n.Name+"/labels", label)
	for _, list := range []string{"/labels", "/runs", "/runs/nightly/traces?uid=" + uid} {
		if answer := neighbour(other.Name+list, ""); strings.Contains(answer, id) || strings.Contains(answer, uid) {
			n.T.Errorf("the neighbour's %s are %s", list, answer)
		}
	}
	other.Apply(tenantRun, "again", "target: {regrade: {run: nightly}}")
	other.RunSays("again", v1alpha1.ReasonRunNotFound)
	other.Apply(tenantDataset, "version: v3, "+pushed)
	kube.Await(other, "support", "lacks the upload", func(dataset *v1alpha1.EvalDataset) bool {
		return dataset.Status.State().Reason == v1alpha1.ReasonNotPushed
	})
}

func tracesNeedTheirRight(n *kube.Namespace) {
	kubectl(n.T, n.Name, "apply", "-k", "config/access")
	kubectl(n.T, n.Name, "create", "serviceaccount", "ci")
	for _, role := range []string{"view", "evalatch-editor", "evalatch-approver"} {
		kubectl(n.T, n.Name, "create", "rolebinding", role, "--clusterrole", role, "--user", "ann", "--serviceaccount", n.Name+":ci")
	}
	regrade := fmt.Sprintf(tenantRun, "again", `target: {regrade: {run: nightly}}, judge: {name: m, url: "http://support:8080"}`)
	refusesToCreate(n, "ask for the role evalatch-reader", regrade)
	refuses(n, "forbidden", "", "create", "token", "evalatch-reader")
	userAPI(n, tokenOf(n, "ci", server.UserAudience)).gets(n, "403", n.Name+"/production", "")

	grantAnn(n, "evalatch-reader")
	userAPI(n, tokenOf(n, "evalatch-reader", server.UserAudience)).gets(n, "200", n.Name+"/production", "")
	// The API server now knows of the right, and only the name is in the way.
	n.Apply(regrade)
	refusesToCreate(n, "already exists", regrade)
}

func shardTokenIsForItsRun(n *kube.Namespace) {
	n.Apply(tenantDataset, "scenarios: ["+greeting+"]")
	n.Apply(tenantRun, "mine", idle)
	n.Apply(tenantRun, "theirs", idle)
	mine := string(n.RunSays("mine", v1alpha1.ReasonShardCannotStart, "Unschedulable").UID)
	theirs := string(n.RunSays("theirs", v1alpha1.ReasonShardCannotStart, "Unschedulable").UID)
	pod := kubectl(n.T, n.Name, "get", "pods", "-l", cluster.RunUIDLabel+"="+mine, "-o", "jsonpath={.items[0].metadata.name}")
	token := tokenOf(n, "default", cluster.TokenAudience, "--bound-object-kind", "Pod", "--bound-object-name", pod)

	const sync, expect = `{"worker": "w", "sequence": 1}`, `{"traceId": "4bf92f3577b34da6a3ce929d0e0e4736"}`
	shard := shardAPI(n, token)
	shard.gets(n, "200", mine+"/sync", sync)
	shard.gets(n, "200", mine+"/traces/expect", expect)
	shard.gets(n, "403", theirs+"/sync", sync)
	shard.gets(n, "403", theirs+"/traces/await", expect)
	userAPI(n, token).gets(n, "401", n.Name+"/runs", "")

	// The operator still remembers whose token it is.
	kubectl(n.T, n.Name, "annotate", "evalrun/mine", v1alpha1.AnnotationCancel+"=true")
	n.RunEnds("mine", v1alpha1.VerdictInconclusive, v1alpha1.ReasonCancelled)
	shard.gets(n, "40", mine+"/traces/expect", expect)
	if answer := shard(mine+"/sync", sync); !strings.HasPrefix(answer, `200 {"stop":true`) && !strings.HasPrefix(answer, "401") {
		n.T.Errorf("after the end a call gets %s", answer)
	}
}

// sidecarLearnsNothing has an agent that answers with all that it can see, so it would pass if that held the expected answer.
func sidecarLearnsNothing(n *kube.Namespace) {
	n.Apply(tenantDataset, `tools: [{name: lookup, inputSchema: {type: object}, replies: [{result: {code: marmalade}}]}], scenarios: [
		{id: answer, risk: high, input: look, expect: {output: {contains: [periwinkle]}}}]`)
	n.Apply(tenantRun, "run", `redact: {rawEvalTraces: true}, target: {port: 8080, trajectory: {from: otlp, wait: 1ms}, container: {image: "witness:dev",
		volumes: [{name: token, emptyDir: {}}], volumeMounts: [{name: token, mountPath: /var/run/evalatch}]}}`)
	reader := withEveryRight(n)
	n.RunEnds("run", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure)
	stored := reader.gets(n, "200", n.Name+"/runs/run/traces", "")
	seen := regexp.MustCompile(`"output": ?"(?:[^"\\]|\\.)*"`).FindString(stored)
	for text, want := range map[string]bool{
		"/tools answered 200": true, "lookup": true, "/v1/traces answered 4": true, "/cmdline": true,
		"periwinkle": false, "marmalade": false, "/token": false, "--run-uid": false, server.CAVariable: false,
	} {
		if strings.Contains(seen, text) != want {
			n.T.Errorf("that the agent sees %q should be %t:\n%s", text, want, stored)
		}
	}
}

// copyIsNoWayUp has a namespace that would admit any pod.
func copyIsNoWayUp(n *kube.Namespace) {
	strict := newNamespace(n.T)
	kubectl(n.T, n.Name, "label", "--overwrite", "namespace", n.Name, "pod-security.kubernetes.io/enforce=privileged")
	grantAnn(n, "evalatch-editor")
	for field, container := range map[string]string{
		"securityContext": "securityContext: {privileged: true}", "hostPath": "volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]", "runAsUser": "runAsUser: 0",
	} {
		refusesToCreate(n, field, fmt.Sprintf(tenantRun, "run", "target: {port: 8080, container: {image: a, "+container+"}}"))
	}
	n.Apply(tenantDataset, "version: v1, scenarios: ["+greeting+"]")
	n.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: database}, stringData: {USER: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: support}, spec: {selector: {matchLabels: {app: support}}, template: {metadata: {labels: {app: support}},
	spec: {serviceAccountName: agent, shareProcessNamespace: true, containers: [{name: agent, image: "witness:dev", envFrom: [{secretRef: {name: database}}],
		securityContext: {allowPrivilegeEscalation: true, capabilities: {add: [CHOWN]}}}]}}}}
---
{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support}, spec: {workload: {kind: Deployment, name: support},
	run: {dataset: {name: support}, target: {port: 8080, container: {fromWorkload: true}}}}}`)
	for _, needed := range []string{"ServiceAccount agent", "Secret database"} {
		n.GateSays("support", v1alpha1.VerdictPending, v1alpha1.ReasonShardCannotStart, needed+" has not opted in")
		if jobs := kubectl(n.T, n.Name, "get", "jobs", "-o", "name"); jobs != "" {
			n.T.Fatalf("before %s has opted in there is %s", needed, jobs)
		}
		kubectl(n.T, n.Name, "label", strings.Replace(needed, " ", "/", 1), v1alpha1.LabelUsable+"=true")
	}
	run := kube.Get[v1alpha1.EvalRun](n, n.Runs()[0].Name)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "copy"}, Spec: kube.Get[batchv1.Job](n, cluster.JobName(run)).Spec.Template.Spec}
	n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed)
	strict.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent}}`)
	if n.Must(strict.Client.Create(n.T.Context(), pod, client.DryRunAll)); pod.Spec.ShareProcessNamespace != nil {
		n.T.Error("the copy can see the shard's process")
	}
}

func credentialsStayOutOfSight(n *kube.Namespace) {
	// It has no form by which redaction would know it.
	const credential, token = "quincedamsongreengage", "token: {name: key, key: KEY}"
	calls := serveWitness(n)
	n.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: key, labels: {evalatch.dev/usable: "true"}}, stringData: {KEY: %s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: bound, labels: {evalatch.dev/usable: "true"}, annotations: {evalatch.dev/hosts: support}}, stringData: {KEY: a}}`, credential)
	n.Apply(tenantDataset, fmt.Sprintf(`scenarios: [{id: repeat, input: repeat, %s}, {id: refuse, input: refuse, %[1]s}, {id: move, input: move, %[1]s},
		{id: hook, input: Hi., setup: [{url: /move}], %[1]s}, {id: judge, input: Hi., expect: {rubrics: [{name: kind, passIf: It is kind.}]}}]`,
		"expect: {output: {equals: Hello.}}"))
	n.Apply(tenantRun, "url", `target: {url: "http://support:8080", `+token+`}, judge: {name: m, url: "http://support:8080/move", `+token+"}")
	n.Apply(tenantRun, "sidecar", `target: {port: 8080, container: {image: "witness:dev", envFrom: [{secretRef: {name: key}}]}}, select: {ids: [repeat, refuse]}`)
	n.Apply(tenantRun, "astray", `target: {url: "http://elsewhere:8080/elsewhere", token: {name: bound, key: KEY}}`)
	grantAnn(n, "evalatch-editor")
	refusesToCreate(n, "spec.target.url", fmt.Sprintf(tenantRun, "run", `target: {url: "http://ann:pass@support:8080"}`))
	refusesToCreate(n, "spec.judge.url", fmt.Sprintf(tenantRun, "run", toWitness+`, judge: {name: m, url: "http://ann:pass@support:8080"}`))

	kubectl(n.T, n.Name, "apply", "-k", "config/access")
	grantAnn(n, "evalatch-reader")
	allowProxy(n)
	reader, evalatch, shown := withEveryRight(n), terminalOf(n), map[string]string{}
	for run, signs := range map[string][]string{
		"url":     {"repeats the credential", "I will not take", "the agent answered 307", "the hook answered 307", "the judge answered 307"},
		"sidecar": {"I was given [SECRET_1]", "I will not take"},
	} {
		n.RunEnds(run, v1alpha1.VerdictFailed, v1alpha1.ReasonPassRateTooLow)
		traces := reader.gets(n, "200", n.Name+"/runs/"+run+"/traces?untraced=true", "")
		for _, sign := range signs {
			if !strings.Contains(traces, sign) {
				n.T.Errorf("the trials of %s should say %q:\n%s", run, sign, traces)
			}
		}
		report := filepath.Join(n.T.TempDir(), "report.html")
		evalatch("", "report "+run+" --remote --report "+report, 0, "")
		shown["the traces of "+run], shown["the report of "+run] = traces, read(n.T, report)
	}
	n.RunSays("astray", v1alpha1.ReasonShardCannotStart, "and not to elsewhere:8080")
	shown["the objects"] = kubectl(n.T, n.Name, "get", "evalatch,jobs,pods,events", "-o", "yaml")
	shown["the shards' logs"] = kubectl(n.T, n.Name, "logs", "-l", cluster.RunUIDLabel, "-c", "shard", "--tail=-1")
	shown["the operator's log"] = kubectl(n.T, chartNamespace, "logs", "deployment/evalatch")
	for place, text := range shown {
		if text == "" || strings.Contains(text, credential[:12]) {
			n.T.Errorf("%s should be there, and without the credential:\n%s", place, text)
		}
	}
	if log := calls(); !strings.Contains(log, "/move") || strings.Contains(log, "/elsewhere") {
		n.T.Errorf("a redirect was followed, or none was given:\n%s", log)
	}
}

func gateTrustsOnlyItself(n *kube.Namespace) {
	calls := serveWitness(n)
	grantAnn(n, "evalatch-editor")
	n.Apply(sample(n.T, "dataset") + `---
{apiVersion: evalatch.dev/v1alpha1, kind: ReleaseGate, metadata: {name: support}, spec: {notifications: [{url: "http://support.` + n.Name + `.svc:8080/hook"}],
	run: {dataset: {name: support}, target: {port: 8080, path: /eval, container: {image: "evalatch-demo-agent:bad", args: ["-listen=:8080"]}}}}}`)
	status := n.GateSays("support", v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure).Status

	// The good agent, under the bad one's name.
	refusesToCreate(n, "only a ReleaseGate sets", fmt.Sprintf(tenantRun, "forged",
		fmt.Sprintf("target: {port: 8080, path: /eval, container: {%s}, candidate: {digest: %q}}", demoContainer, status.Candidate.Digest)))
	for _, object := range []string{"releasegate/support", "evalrun/" + status.Run} {
		refuses(n, "forbidden", "", "patch", object, "--subresource=status", "--type=merge", "-p", `{"status": {"verdict": "Passed"}}`)
	}

	kube.Eventually(n, "the webhook is refused", func() (string, bool) {
		events := kubectl(n.T, n.Name, "events", "--for", "releasegate/support")
		return events, strings.Contains(events, "is not allowed; an administrator can add it")
	})
	if log := calls(); log != "" {
		n.T.Errorf("the operator called a host that is not allowed:\n%s", log)
	}
}

func capHoldsOneNamespace(n *kube.Namespace) {
	other := newNamespace(n.T)
	n.Apply(tenantDataset, "scenarios: ["+greeting+"]")
	other.Apply(tenantDataset, "scenarios: ["+greeting+"]")
	for _, name := range []string{"first", "second"} {
		n.Apply(tenantRun, name, idle)
		n.RunSays(name, v1alpha1.ReasonShardCannotStart, "Unschedulable")
	}
	n.Apply(tenantRun, "third", idle)
	n.RunSays("third", v1alpha1.ReasonWaitingForSlot, "this namespace is at its cap of 2 runs")
	other.Apply(tenantRun, "first", idle)
	other.RunSays("first", v1alpha1.ReasonShardCannotStart, "Unschedulable")
	if jobs := strings.Fields(kubectl(n.T, n.Name, "get", "jobs", "-o", "name")); len(jobs) != 2 {
		n.T.Errorf("the Jobs are %v", jobs)
	}
	kubectl(n.T, n.Name, "annotate", "evalrun/first", v1alpha1.AnnotationCancel+"=true")
	n.RunSays("third", v1alpha1.ReasonShardCannotStart, "Unschedulable")
}

// policyCoversEachPort reads the policy, since the local cluster's network enforces none.
func policyCoversEachPort(n *kube.Namespace) {
	apply := func(values string) networkingv1.NetworkPolicy {
		n.Must(n.TryApply(command(n.T, values, "helm", "template", packagedChart(), "-n", n.Name, "--kube-version", "1.34", "-f", "-", "-s", "templates/networkpolicy.yaml")))
		return *kube.Get[networkingv1.NetworkPolicy](n, "evalatch")
	}
	var operator appsv1.Deployment
	n.Must(api.Get(n.T.Context(), client.ObjectKey{Namespace: chartNamespace, Name: "evalatch"}, &operator))
	if installed := kubectl(n.T, chartNamespace, "get", "networkpolicies", "-o", "name"); strings.Contains(installed, "evalatch") {
		n.T.Errorf("a policy that narrows nothing would open what a namespace denies, and there is %s", installed)
	}
	policy := apply(`networkPolicy: {from: {gates: [{podSelector: {}}]}}`)
	for _, port := range operator.Spec.Template.Spec.Containers[0].Ports {
		if !slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
			return (len(rule.From) > 0) == (port.ContainerPort == 8080) && len(rule.Ports) == 1 && rule.Ports[0].Port.IntVal == port.ContainerPort
		}) || len(policy.Spec.PolicyTypes) != 1 || policy.Spec.PodSelector.String() != operator.Spec.Selector.String() {
			n.T.Errorf("only the port of the gates should be narrowed, and %s covered, with everything let out:\n%s", port.Name, kube.Show(policy.Spec))
		}
	}

	spec := apply(`networkPolicy: {egress: [{ports: [{port: 443}]}], from: {api: [{ipBlock: {cidr: 192.0.2.0/24}}], gates: [{podSelector: {}}]}}`).Spec
	i := slices.IndexFunc(spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return len(rule.Ports) == 1 && rule.Ports[0].Port.IntVal == 8443
	})
	if from := spec.Ingress[i].From; len(from) != 2 || from[1].PodSelector.MatchLabels["app.kubernetes.io/component"] != "shard" || len(spec.Egress) != 2 {
		n.T.Errorf("a narrow policy should still let shards in, and replicas reach each other:\n%s", kube.Show(spec))
	}
}

func rolesSuffice(n *kube.Namespace) {
	other := newNamespace(n.T)
	// Before the namespace goes, which then holds part of the release.
	defer installChart(n.T)
	setChartValues(n.T, "watchNamespace="+n.Name)
	if roles := kubectl(n.T, n.Name, "get", "clusterroles", "-o", "name"); strings.Contains(roles, "evalatch") {
		n.T.Errorf("there are ClusterRoles:\n%s", roles)
	}
	for _, right := range []string{"get secrets", "list pods", "list evalruns", "create jobs"} {
		kube.Eventually(n, "the operator may not "+right+" elsewhere", func() (string, bool) {
			args := append([]string{"auth", "can-i", "-n", other.Name, "--as", "system:serviceaccount:" + chartNamespace + ":evalatch"}, strings.Fields(right)...)
			answer, _ := exec.CommandContext(n.T.Context(), "kubectl", args...).Output()
			return string(answer), string(answer) == "no\n"
		})
	}

	other.Apply(sample(n.T, "dataset"))
	n.Apply(sample(n.T, "dataset") + `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: prompt}, data: {VARIANT: good}}`)
	applyContainerGate(n, demoContainer+", envFrom: [{configMapRef: {name: prompt}}]")
	kubectl(n.T, n.Name, "create", "rolebinding", "ann", "--role", "evalatch-reader", "--user", "ann")
	allowProxy(n)
	run := n.GateSays("support", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed).Status.Run
	terminalOf(n)("", "label export "+run, 0, "21 traces")
	if seen := kube.Get[v1alpha1.EvalDataset](other, "support").Status.ObservedGeneration; seen != -1 {
		n.T.Error("the dataset of another namespace was reconciled")
	}
	if log := kubectl(n.T, chartNamespace, "logs", "deployment/evalatch"); strings.Contains(log, "is forbidden: User") {
		n.T.Errorf("the operator lacks a right:\n%s", log)
	}
}
