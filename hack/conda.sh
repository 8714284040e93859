# shellcheck shell=bash
# Kubernetes programs from conda-forge, kept in the user's cache. Source this file.

KUBERNETES_VERSION=1.34
CONDA_TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/evalatch/kubernetes-$KUBERNETES_VERSION

# conda_install PACKAGE...
conda_install() {
  local verb=create
  if ! type micromamba >/dev/null 2>&1; then
    echo "micromamba is needed to install $*; see https://mamba.readthedocs.io" >&2
    return 1
  fi
  [[ ! -d $CONDA_TOOLS/conda-meta ]] || verb=install
  micromamba "$verb" -y -q -p "$CONDA_TOOLS" --override-channels -c conda-forge "$@" >&2
}

has_control_plane() { [[ -x $CONDA_TOOLS/bin/kube-apiserver && -x $CONDA_TOOLS/bin/etcd ]]; }

install_control_plane() {
  has_control_plane || conda_install "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" etcd
}

# need PROGRAM PACKAGE puts a program on PATH, from conda-forge if this machine lacks it.
need() {
  [[ :$PATH: == *:$CONDA_TOOLS/bin:* ]] || export PATH=$PATH:$CONDA_TOOLS/bin
  type "$1" >/dev/null 2>&1 || conda_install "$2" || { echo "or put $1 on PATH yourself" >&2 && return 1; }
}
