#!/usr/bin/env bash
# A local cluster on which Argo Rollouts stops a bad release of the demo agent. make demo-cluster builds what it needs.
#
#   demo-cluster.sh up               start it and show the release
#   demo-cluster.sh run COMMAND...   run a command against it, with evalatch, kubectl and helm on PATH
#   demo-cluster.sh down             remove it
#
# It is a kind cluster where Docker works, and one from hack/cluster elsewhere. Your kubeconfig is not touched.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/conda.sh
source hack/testbed.sh

state=${TMPDIR:-/tmp}/evalatch-demo-$UID
export PATH=$PWD/bin:$PATH

refuse() {
  echo "error: $*" >&2
  exit 2
}

say() { printf '\n== %s\n\n' "$*"; }

show() {
  printf '$ %s\n' "$*"
  inside "$@"
}

quietly() { "$@" >>"$state/log" 2>&1 || { tail -n 20 "$state/log" >&2 && return 1; }; }

# await OBJECT FIELD VALUE
await() { quietly inside kubectl wait "$1" --for="jsonpath={$2}=$3" --timeout=3m; }

install() {
  make -s linux
  quietly start_cluster
  quietly image evalatch:dev bin/linux/evalatch-operator bin/linux/evalatch
  quietly image evalatch-demo-agent:dev bin/linux/demo-agent
  quietly image argo-rollouts:dev bin/linux/rollouts-controller

  local argo
  argo=$(source_of argo-rollouts github.com/argoproj/argo-rollouts)
  sed 's|image: .*/argo-rollouts:.*|image: argo-rollouts:dev|; s|imagePullPolicy: Always|imagePullPolicy: Never|' "$argo/manifests/install.yaml" >"$state/argo.yaml"
  quietly inside kubectl create namespace argo-rollouts
  quietly inside kubectl apply -n argo-rollouts --server-side -f "$state/argo.yaml"
  quietly inside kubectl wait crd --all --for=condition=Established
  quietly inside helm install evalatch charts/evalatch -n evalatch-system --create-namespace --set 'access.namespaces={default}'
  quietly inside kubectl rollout status -n evalatch-system deployment/evalatch --timeout=3m
}

release() {
  say "A support agent is deployed as a Rollout, behind a gate with seven scenarios."
  show kubectl apply -f config/samples/dataset.yaml -f config/samples/gate.yaml -f config/samples/rollout.yaml
  await rollout/support .status.phase Healthy
  await releasegate/support .status.verdict Passed
  show kubectl get releasegates

  say "The next version answers just as politely, but refunds without checking permission. Argo starts its canary."
  sed 's/value: good/value: skips-permission/' config/samples/rollout.yaml >"$state/rollout.yaml"
  show kubectl apply -f "$state/rollout.yaml"
  await releasegate/support .status.verdict Failed
  await rollout/support .status.phase Degraded

  say "The gate failed it, and Argo aborted the release. The first version still serves every user."
  show kubectl get analysisruns
  inside kubectl get rollout/support -o 'jsonpath={.status.message}{"\n"}'

  say "Why?"
  show evalatch gate status support || (($? == 1))
}

up() {
  [[ ! -e $state ]] || refuse "the demo's cluster is already there; run make demo-cluster-down first"
  need kubectl "kubernetes-client=$KUBERNETES_VERSION"
  need helm kubernetes-helm
  unset E2E_CLUSTER # the demo never installs into a cluster of yours
  choose_cluster evalatch-demo "$state"
  [[ $E2E_CLUSTER == kind || ($OSTYPE == linux* && $UID == 0) ]] || refuse "start Docker, or run this as root on Debian"
  mkdir -m 700 "$state"
  echo "$E2E_CLUSTER" >"$state/type"
  trap 'echo "The demo did not finish. Its log is $state/log, and make demo-cluster-down removes the cluster." >&2' EXIT

  say "Starting a cluster with Argo Rollouts and evalatch."
  install
  release
  trap - EXIT
  say "The cluster stays up."
  cat <<'TEXT'
Look around:  hack/demo-cluster.sh run kubectl get evalatch,rollouts,pods
              hack/demo-cluster.sh run bash
Remove it:    make demo-cluster-down
TEXT
}

attach() {
  E2E_CLUSTER=$(cat "$state/type")
  choose_cluster evalatch-demo "$state"
}

case ${1:-} in
up) up ;;
run)
  [[ -O $state && $# -gt 1 ]] || refuse "start the cluster with make demo-cluster, and name a command to run"
  attach
  need kubectl "kubernetes-client=$KUBERNETES_VERSION"
  inside "${@:2}"
  ;;
down)
  [[ -O $state ]] || exit 0
  attach
  stop_cluster
  rm -rf "$state"
  ;;
*) refuse "usage: $0 up | run COMMAND... | down" ;;
esac
