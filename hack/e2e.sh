#!/usr/bin/env bash
# Builds the images, loads them into a cluster and runs test/e2e there. Arguments go to the test binary.
#
# E2E_CLUSTER=kind      a throwaway kind cluster; the default where Docker works
# E2E_CLUSTER=local     a throwaway cluster from hack/cluster; the default elsewhere
# E2E_CLUSTER=existing  the empty cluster of KUBECONFIG; the command E2E_LOAD gets each image archive to its nodes
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
stop() { :; }
trap 'stop; rm -rf "$work"' EXIT

if [[ -z ${E2E_CLUSTER:-} ]]; then
  E2E_CLUSTER=local
  ! docker info >/dev/null 2>&1 || E2E_CLUSTER=kind
fi
# Several runs may share a checkout, so each has its own binaries and its own cluster.
make -s linux LINUX_DIR="$work"
CGO_ENABLED=0 go test -c -tags e2e -o "$work/e2e.test" ./test/e2e

inside=()
case $E2E_CLUSTER in
kind)
  make -s bin/tools/kind
  export KUBECONFIG=$work/kubeconfig
  bin/tools/kind create cluster --name "evalatch-e2e-$$" --wait 2m
  stop() { bin/tools/kind delete cluster --name "evalatch-e2e-$$"; }
  E2E_LOAD="bin/tools/kind load image-archive --name evalatch-e2e-$$"
  ;;
local)
  export CLUSTER_DIR=$work/cluster
  stop() { hack/cluster/cluster.sh down; }
  hack/cluster/cluster.sh up
  E2E_LOAD="hack/cluster/cluster.sh load"
  inside=(hack/cluster/cluster.sh run)
  ;;
existing) : "${E2E_LOAD:?name the command that loads an image archive into the cluster}" ;;
*)
  echo "E2E_CLUSTER must be kind, local or existing" >&2
  exit 2
  ;;
esac

# image NAME:TAG [-env NAME=VALUE] ENTRYPOINT [FILE...]
image() {
  bin/tools/image -output "$work/image.tar" -tag "$@"
  $E2E_LOAD "$work/image.tar"
}
image evalatch:dev "$work/evalatch-operator" "$work/evalatch"
image evalatch-demo-agent:dev "$work/demo-agent"
image evalatch-demo-agent:bad -env VARIANT=skips-permission "$work/demo-agent"
CGO_ENABLED=0 GOOS=linux go build -C test/otelagent -o "$work/otelagent" .
image otelagent:dev "$work/otelagent"
image argo-rollouts:dev bin/linux/rollouts-controller
image flagger:dev bin/linux/flagger
image kustomize-controller:dev bin/linux/kustomize-controller
image collector:dev bin/linux/collector
CGO_ENABLED=0 GOOS=linux go build -o "$work/artifacts" ./test/e2e/artifacts
image artifacts:dev "$work/artifacts"
CGO_ENABLED=0 GOOS=linux go build -o "$work/judges" ./test/judges/serve
image judges:dev "$work/judges"
recording=../shared/data/tau-bench/gpt-4o-airline.json
if [[ -f $recording ]]; then
  CGO_ENABLED=0 GOOS=linux go build -o "$work/replay" ./test/taubench/replay
  image taubench-replay:dev "$work/replay" "$recording"
fi

# The tests take each tool's CRDs and manifests from its source.
# source_of TOOL_MODULE MODULE[@VERSION]
source_of() { go mod download -C "hack/$1" "$2" && go list -C "hack/$1" -m -f '{{.Dir}}' "$2"; }
ARGO_ROLLOUTS_SOURCE=$(source_of argo-rollouts github.com/argoproj/argo-rollouts)
FLAGGER_SOURCE=$(source_of flagger github.com/fluxcd/flagger)
KUSTOMIZE_CONTROLLER_SOURCE=$(source_of flux github.com/fluxcd/kustomize-controller)
SOURCE_CONTROLLER_SOURCE=$(source_of flux github.com/fluxcd/source-controller@v1.9.1)
export ARGO_ROLLOUTS_SOURCE FLAGGER_SOURCE KUSTOMIZE_CONTROLLER_SOURCE SOURCE_CONTROLLER_SOURCE
"${inside[@]}" "$work/e2e.test" -test.v -test.parallel 8 -test.timeout 30m "$@"
