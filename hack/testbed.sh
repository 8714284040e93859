# shellcheck shell=bash
# A throwaway cluster and its images, for the end-to-end tests and the demo. Source this file at the repository's root.

# choose_cluster NAME FOLDER picks the cluster that the other functions act on. Its files go into FOLDER.
choose_cluster() {
  cluster_name=$1 cluster_files=$2
  if [[ -z ${E2E_CLUSTER:-} ]]; then
    E2E_CLUSTER=local
    ! docker info >/dev/null 2>&1 || E2E_CLUSTER=kind
  fi
  case $E2E_CLUSTER in
  kind)
    make -s bin/tools/kind
    export KUBECONFIG=$cluster_files/kubeconfig
    ;;
  local) export CLUSTER_DIR=$cluster_files/cluster ;;
  existing) : "${E2E_LOAD:?name the command that loads an image archive into the cluster}" ;;
  *)
    echo "E2E_CLUSTER must be kind, local or existing" >&2
    exit 2
    ;;
  esac
}

start_cluster() {
  case $E2E_CLUSTER in
  kind) bin/tools/kind create cluster --name "$cluster_name" --wait 2m ;;
  local) hack/cluster/cluster.sh up ;;
  esac
}

stop_cluster() {
  case $E2E_CLUSTER in
  kind) bin/tools/kind delete cluster --name "$cluster_name" ;;
  local) hack/cluster/cluster.sh down ;;
  esac
}

load_archive() {
  case $E2E_CLUSTER in
  kind) bin/tools/kind load image-archive --name "$cluster_name" "$1" ;;
  local) hack/cluster/cluster.sh load "$1" ;;
  existing) $E2E_LOAD "$1" ;;
  esac
}

# inside COMMAND... runs it where the cluster can be reached.
inside() {
  if [[ $E2E_CLUSTER == local ]]; then hack/cluster/cluster.sh run "$@"; else "$@"; fi
}

# image NAME:TAG [-env NAME=VALUE] ENTRYPOINT [FILE...]
image() {
  bin/tools/image -output "$cluster_files/image.tar" -tag "$@"
  load_archive "$cluster_files/image.tar"
}

# source_of TOOL_MODULE MODULE[@VERSION]
source_of() { go mod download -C "hack/$1" "$2" && go list -C "hack/$1" -m -f '{{.Dir}}' "$2"; }

# prepare_local NAME [PACKAGE...] builds the operator, the CLI, test/e2e and the packages into $work, which goes with the cluster at exit.
prepare_local() {
  work=$(mktemp -d)
  trap 'stop_cluster; rm -rf "$work"' EXIT
  E2E_CLUSTER=local
  choose_cluster "$1" "$work"
  export CGO_ENABLED=0 DIST=$work EVALATCH=$work/evalatch
  make -s binaries OUT="$work" PACKAGES="./cmd/evalatch ./cmd/evalatch-operator ${*:2}"
  go test -c -trimpath -tags e2e -o "$work/e2e.test" ./test/e2e
}

# start_local starts that cluster with the operator's image, and packs the chart.
start_local() {
  start_cluster
  image evalatch:e2e "$work/evalatch-operator" "$EVALATCH"
  inside helm package charts/evalatch --version 0.0.0-e2e --app-version e2e --destination "$DIST" >/dev/null
}
