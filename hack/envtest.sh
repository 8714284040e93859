#!/usr/bin/env bash
# Prints a folder with kube-apiserver, etcd and kubectl: from setup-envtest, or from conda-forge where that cannot be reached.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/conda.sh

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
  echo "$KUBEBUILDER_ASSETS"
  exit
fi
if ! has_control_plane; then
  make -s bin/tools/setup-envtest >&2
  bin/tools/setup-envtest use -p path "$KUBERNETES_VERSION" && exit
  echo "setup-envtest failed; taking the programs from conda-forge" >&2
  install_control_plane
fi
echo "$CONDA_TOOLS/bin"
