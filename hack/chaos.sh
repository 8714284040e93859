#!/usr/bin/env bash
# Injects faults into runs on a throwaway cluster from hack/cluster. Arguments go to the test binary.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/testbed.sh

prepare_local "evalatch-chaos-$$"
start_local
inside "$work/e2e.test" -test.v -test.run '^TestChaos$' -test.parallel 10 -test.timeout 0 "$@"
