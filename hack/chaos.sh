#!/usr/bin/env bash
# Injects faults into runs on a throwaway cluster from hack/cluster. Arguments go to the test binary.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/testbed.sh

work=$(mktemp -d)
trap 'stop_cluster; rm -rf "$work"' EXIT
E2E_CLUSTER=local
choose_cluster "evalatch-chaos-$$" "$work"

export CGO_ENABLED=0 DIST=$work EVALATCH=$work/evalatch
make -s binaries OUT="$work" PACKAGES='./cmd/evalatch ./cmd/evalatch-operator'
go test -c -trimpath -tags e2e -o "$work/e2e.test" ./test/e2e

start_cluster
image evalatch:e2e "$work/evalatch-operator" "$EVALATCH"
inside helm package charts/evalatch --version 0.0.0-e2e --app-version e2e --destination "$DIST" >/dev/null
inside "$work/e2e.test" -test.v -test.run '^TestChaos$' -test.parallel 10 -test.timeout 0 "$@"
