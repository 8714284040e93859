#!/usr/bin/env bash
# Runs the operator's benchmarks, each once. Arguments go to the test binary, and BENCH picks some: BENCH='SmallRun|Fleet'.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/testbed.sh

prepare_local "evalatch-bench-$$" ./test/refunds/serve
bench=("$work/e2e.test" -test.run NONE -test.benchtime 1x "$@")

# The fleet has an API server of its own, and goes first so that no cluster takes its CPU.
if [[ Fleet =~ ${BENCH:=.} ]]; then
  KUBEBUILDER_ASSETS=$(hack/envtest.sh) "${bench[@]}" -test.bench '^BenchmarkFleet$'
fi
on_cluster=$(printf '%s\n' SmallRun BrokenRelease LargeRun | grep -E "$BENCH" | paste -sd '|') || exit 0
start_local
image refunds:dev "$work/serve"
inside "${bench[@]}" -test.bench "^Benchmark($on_cluster)\$"
