package gate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/gate"
)

const workloadPod = `
serviceAccountName: support
securityContext: {runAsUser: 1000}
containers:
- {name: proxy, image: "proxy:1", volumeMounts: [{name: certs, mountPath: /certs}]}
- name: app
  image: "agent:1"
  args: [serve]
  ports: [{name: http, containerPort: 8080}]
  securityContext: {privileged: true}
  resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}
  readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 30}
  env:
  - {name: TOOLS, value: "https://bank.example"}
  - {name: KEY, valueFrom: {secretKeyRef: {name: model, key: key}}}
  - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
  volumeMounts: [{name: prompt, mountPath: /prompt}, {name: data, mountPath: /data}]
volumes:
- {name: certs, hostPath: {path: /}}
- {name: prompt, configMap: {name: prompt, defaultMode: 420}}
- {name: data, persistentVolumeClaim: {claimName: orders}}`

func copyWith(t *testing.T, fields string) (*v1alpha1.Container, string, error) {
	return gate.Copy(decode[corev1.PodSpec](t, workloadPod), decode[v1alpha1.GateTarget](t, "{port: 8080, container: {fromWorkload: true, "+fields+"}}"))
}

func TestACopyIsTheWorkloadsContainerWithWhatWasGiven(t *testing.T) {
	copied, name, err := copyWith(t, `env: [{name: MOCK, value: "1"}, {name: TOOLS, value: "http://mock"}, {name: CORES, value: "1"}], volumes: [{name: data, emptyDir: {}}]`)
	if err != nil || name != "app" {
		t.Fatalf("it copied %q: %v", name, err)
	}
	want := decode[v1alpha1.Container](t, `
image: "agent:1"
args: [serve]
serviceAccountName: support
runAsUser: 1000
resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}
readinessProbe: {httpGet: {path: /ready, port: 8080}}
env:
- {name: TOOLS, value: "http://mock"}
- {name: KEY, valueFrom: {secretKeyRef: {name: model, key: key}}}
- {name: CORES, value: "1"}
- {name: MOCK, value: "1"}
volumeMounts: [{name: prompt, mountPath: /prompt}, {name: data, mountPath: /data}]
volumes: [{name: prompt, configMap: {name: prompt, defaultMode: 420}}, {name: data, emptyDir: {}}]`)
	if diff := cmp.Diff(want, copied); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeCopiedIsNamed(t *testing.T) {
	for fields, want := range map[string]string{
		"":                                 "variable CORES",
		`env: [{name: CORES, value: "1"}]`: "volume data",
		"name: proxy":                      "volume certs",
		"name: ap":                         "one of [proxy app]",
	} {
		if _, _, err := copyWith(t, fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("{%s}: the error is %v", fields, err)
		}
	}
}
