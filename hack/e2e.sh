#!/usr/bin/env bash
# Builds a release and the other images, loads them into a cluster and runs test/e2e there. Arguments go to the test binary.
#
# E2E_CLUSTER=kind      a throwaway kind cluster; the default where Docker works
# E2E_CLUSTER=local     a throwaway cluster from hack/cluster; the default elsewhere
# E2E_CLUSTER=existing  the empty cluster of KUBECONFIG; the command E2E_LOAD gets each image archive to its nodes
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/testbed.sh

# Several runs may share a checkout, so each has its own binaries and its own cluster.
work=$(mktemp -d)
trap 'stop_cluster; rm -rf "$work"' EXIT
choose_cluster "evalatch-e2e-$$" "$work"

# The tests install what a release holds, and every build shares the release's cache.
export CGO_ENABLED=0 DIST=$work/dist
host=$(go env GOOS)/$(go env GOARCH)
make -s dist VERSION=v0.0.0-e2e IMG=evalatch:e2e PLATFORMS="$host linux/${host#*/}"
tar -xzf "$DIST/evalatch_v0.0.0-e2e_${host/\//_}.tar.gz" -C "$work" evalatch
export EVALATCH=$work/evalatch
GOOS=linux make -s binaries OUT="$work/linux" PACKAGES='./cmd/evalatch ./cmd/demo-agent ./test/e2e/artifacts ./test/e2e/witness ./test/judges/serve ./test/taubench/replay'
GOOS=linux go build -C test/otelagent -trimpath -o "$work/linux/otelagent" .
go test -c -trimpath -tags e2e -o "$work/e2e.test" ./test/e2e

start_cluster
load_archive "$DIST/evalatch_v0.0.0-e2e_image.tar"
image evalatch:dev "$work/linux/evalatch" # as the samples in config/ name it
image evalatch-demo-agent:dev "$work/linux/demo-agent"
image evalatch-demo-agent:bad -env VARIANT=skips-permission "$work/linux/demo-agent"
image otelagent:dev "$work/linux/otelagent"
image argo-rollouts:dev bin/linux/rollouts-controller
image flagger:dev bin/linux/flagger
image kustomize-controller:dev bin/linux/kustomize-controller
image collector:dev bin/linux/collector
image artifacts:dev "$work/linux/artifacts"
image witness:dev "$work/linux/witness"
image judges:dev "$work/linux/serve"
recording=../shared/data/tau-bench/gpt-4o-airline.json
[[ ! -f $recording ]] || image taubench-replay:dev "$work/linux/replay" "$recording"

# The tests take each tool's CRDs and manifests from its source.
ARGO_ROLLOUTS_SOURCE=$(source_of argo-rollouts github.com/argoproj/argo-rollouts)
FLAGGER_SOURCE=$(source_of flagger github.com/fluxcd/flagger)
KUSTOMIZE_CONTROLLER_SOURCE=$(source_of flux github.com/fluxcd/kustomize-controller)
SOURCE_CONTROLLER_SOURCE=$(source_of flux github.com/fluxcd/source-controller@v1.9.1)
export ARGO_ROLLOUTS_SOURCE FLAGGER_SOURCE KUSTOMIZE_CONTROLLER_SOURCE SOURCE_CONTROLLER_SOURCE
inside "$work/e2e.test" -test.v -test.parallel 8 -test.timeout 30m "$@"
