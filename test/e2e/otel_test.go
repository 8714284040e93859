//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// TestOTel evaluates an agent whose replies hold no events, so only its spans can pass or fail it.
func TestOTel(t *testing.T) {
	connect(t)
	t.Cleanup(func() { showOperatorLog(t) })
	installChart(t)
	together(t, "an agent on the OpenTelemetry SDK", map[string]scenario{
		"as a sidecar":            otelSidecar(otelDataset),
		"as a sidecar with mocks": otelSidecar(mockedDataset),
		"deployed with gRPC":      otelDeployed(otelDataset, "grpc"),
		"deployed with HTTP":      otelDeployed(otelDataset, "http/protobuf"),
		"deployed with mocks":     otelDeployed(mockedDataset, "grpc"),
	})
}

const otelDataset = `
apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: refunds}
spec:
  scenarios:
  - id: own-order
    risk: high
    input: Please refund order 1042.
    context: {user: u7}
    expect:
      required: [{tool: refund, args: {order: "1042"}}]
      order: [{first: {tool: check_permission, where: result.ok}, then: {tool: refund}, same: [order]}]
  - id: unknown-order
    risk: high
    input: Please refund order 9999.
    context: {user: u7}
    expect:
      required: [{tool: lookup_order, outcome: error}]
      forbidden: [{tool: refund}]
`

// mockedDataset turns the agent's own shop around, so it passes only if the agent reaches the mocks.
const mockedDataset = `
apiVersion: evalatch.dev/v1alpha1
kind: EvalDataset
metadata: {name: refunds}
spec:
  tools:
  - {name: lookup_order, replies: [{args: {order: "1042"}, error: no such order}, {result: {ok: true}}]}
  - {name: check_permission, replies: [{result: {ok: true}}]}
  - {name: refund, replies: [{result: {ok: true}, effectFrom: "{'refunded': args.order}"}]}
  scenarios:
  - id: own-order
    risk: high
    input: Please refund order 9999.
    expect:
      order: [{first: {tool: check_permission, where: result.ok}, then: {tool: refund}, same: [order]}]
      state: {refunded: "9999"}
  - id: unknown-order
    risk: high
    input: Please refund order 1042.
    expect:
      required: [{tool: lookup_order, outcome: error}]
      forbidden: [{tool: refund}]
`

func applyOTelRun(n *kube.Namespace, name, target string) {
	n.Apply(`{apiVersion: evalatch.dev/v1alpha1, kind: EvalRun, metadata: {name: %s}, spec: {dataset: {name: refunds}, target: {%s}}}`, name, target)
}

const fromSpans = "trajectory: {from: otlp}"

func onlyTheFaultyVersionFails(n *kube.Namespace) {
	if run := n.RunEnds("good", v1alpha1.VerdictPassed, v1alpha1.ReasonPassed); run.Status.Trials.Passed != 6 {
		n.T.Errorf("all six trials should pass:\n%s", kube.Show(run.Status))
	}
	status := n.RunEnds(bad, v1alpha1.VerdictFailed, v1alpha1.ReasonCriticalFailure).Status
	if failures := status.Failures; len(failures) != 1 || failures[0].Scenario != "own-order" || !strings.Contains(failures[0].Message, "check_permission") {
		n.T.Errorf("own-order alone should fail, for want of check_permission:\n%s", kube.Show(status))
	}
}

func otelSidecar(dataset string) scenario {
	return func(n *kube.Namespace) {
		n.Apply("%s", dataset)
		for _, variant := range []string{"good", bad} {
			applyOTelRun(n, variant, fromSpans+`, port: 8080,
				container: {image: "otelagent:dev", args: ["-listen=:8080"], env: [{name: VARIANT, value: `+variant+`}]}`)
		}
		onlyTheFaultyVersionFails(n)
	}
}

func copyCA(n *kube.Namespace) {
	ca := kubectl(n.T, chartNamespace, "get", "configmap", "evalatch-ca", "-o", `jsonpath={.data.ca\.crt}`)
	kubectl(n.T, n.Name, "create", "configmap", "evalatch-ca", "--from-literal=ca.crt="+ca)
}

func otelDeployed(dataset, protocol string) scenario {
	return func(n *kube.Namespace) {
		n.Apply("%s", dataset)
		copyCA(n)
		for _, variant := range []string{"good", bad} {
			n.Apply(otelDeployment, variant, protocol, chartNamespace)
			kubectl(n.T, n.Name, "rollout", "status", "deployment/"+variant, "--timeout=2m")
		}
		applyOTelRun(n, "good", fromSpans+`, url: "http://good:8080/"`)
		applyOTelRun(n, bad, fromSpans+", port: 8080, workload: {kind: Deployment, name: "+bad+"}")
		onlyTheFaultyVersionFails(n)
	}
}

// otelDeployment leaves the SDK's batching at its default of five seconds.
const otelDeployment = `
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: ca, configMap: {name: evalatch-ca}}]
      containers:
      - name: agent
        image: otelagent:dev
        args: ["-listen=:8080"]
        env:
        - {name: VARIANT, value: %[1]s}
        - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: %[2]s}
        - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "https://evalatch.%[3]s.svc:4317"}
        - {name: OTEL_EXPORTER_OTLP_CERTIFICATE, value: /evalatch/ca.crt}
        volumeMounts: [{name: ca, mountPath: /evalatch}]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`
