#!/usr/bin/env bash
# A one-node Kubernetes cluster for Linux machines where Docker does not run. It needs root, apt-get and micromamba.
# It lives in namespaces of its own with no route out, so images are loaded from archives.
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
source "$HERE/../conda.sh"
export CLUSTER_DIR=${CLUSTER_DIR:-${TMPDIR:-/tmp}/evalatch-cluster}
# A kubelet ends the pods that it finds in its cgroup and does not know, so each cluster has its own.
CGROUP=evalatch-$(cksum <<<"$CLUSTER_DIR" | cut -d' ' -f1)
export CGROUP PATH=$CONDA_TOOLS/bin:$PATH KUBECONFIG=$CLUSTER_DIR/kubeconfig NODE_IP=10.77.0.1

install() {
  install_control_plane
  [[ -x $CONDA_TOOLS/bin/coredns ]] || conda_install "kubernetes-node=$KUBERNETES_VERSION" kubernetes-helm coredns
  local packages=(containerd runc containernetworking-plugins iproute2 iptables busybox-static openssl procps)
  if ! type containerd runc ip iptables busybox openssl pgrep >/dev/null 2>&1 || [[ ! -x /usr/lib/cni/bridge ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
  fi
}

configure() {
  mkdir -m 700 "$CLUSTER_DIR"
  cd "$CLUSTER_DIR"
  mkdir log cni sysctl
  mkdir -m 777 volume-1 volume-2
  for file in "$HERE"/config/*; do
    sed "s|@DIR@|$CLUSTER_DIR|g; s|@NODE_IP@|$NODE_IP|g; s|@CGROUP@|$CGROUP|g" "$file" >"${file##*/}"
  done
  mv pods.conflist cni/
  stat -fc %T /sys/fs/cgroup >cgroup-kind
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -keyout tls.key -out tls.crt -subj /CN=evalatch-cluster \
    -addext "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc" 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  kubectl config set-cluster local --server="https://$NODE_IP:6443" --certificate-authority=tls.crt --embed-certs
  kubectl config set-credentials admin --token="$token"
  kubectl config set-context local --cluster=local --user=admin
  kubectl config use-context local
}

first_process() { pgrep -P "$(cat "$CLUSTER_DIR/pid")"; }

run() { nsenter -t "$(first_process)" --net --mount --pid --uts --cgroup --wd="$PWD" "$@"; }

load() { run ctr -n k8s.io images import - <"$1" >/dev/null; }

# A pod's sandbox needs a process that only waits. busybox picks its program by the name of its file.
load_sandbox_image() {
  make -s -C "$HERE/../.." bin/tools/image
  printf '#!/busybox sh\nexec /busybox sleep 2147483647\n' >"$CLUSTER_DIR/pause"
  "$HERE/../../bin/tools/image" -tag pause:local -output "$CLUSTER_DIR/pause.tar" "$CLUSTER_DIR/pause" "$(command -v busybox)"
  load "$CLUSTER_DIR/pause.tar"
}

up() {
  if [[ -e $CLUSTER_DIR ]]; then
    echo "$CLUSTER_DIR exists; run '$0 down' first" >&2
    exit 1
  fi
  install
  configure >/dev/null
  setsid unshare --net --mount --pid --uts --cgroup --fork --kill-child --mount-proc "$HERE/node.sh" </dev/null >log/node.log 2>&1 &
  echo $! >pid
  until { run kubectl wait node/node --for=condition=Ready --timeout=1s && run kubectl get serviceaccount default; } >/dev/null 2>&1; do
    if ((++tries > 120)); then
      echo "the cluster did not become ready" >&2
      tail -n 20 log/*.log >&2
      exit 1
    fi
    sleep 1
  done
  load_sandbox_image
  run kubectl apply -f storage.yaml >/dev/null
}

down() {
  local first controller path
  if [[ -f $CLUSTER_DIR/pid ]] && first=$(first_process); then
    kill -KILL "$first"
    while [[ -d /proc/$first ]]; do sleep 0.2; done
  fi
  # The kubelet's cgroups lie below the caller's, and outlive their processes.
  while IFS=: read -r _ controller path; do
    find "/sys/fs/cgroup/${controller#name=}$path/$CGROUP" -depth -type d -delete 2>/dev/null || true
  done </proc/self/cgroup
  [[ ! -f $CLUSTER_DIR/cgroup-kind ]] || rm -rf "$CLUSTER_DIR"
}

tries=0
case ${1:-} in
install | up | down | run | load) "$@" ;;
*)
  echo "usage: $0 install | up | down | run COMMAND... | load IMAGE.tar" >&2
  exit 2
  ;;
esac
