#!/usr/bin/env bash
# The first process in the cluster's namespaces; cluster.sh starts it. When it ends, the kernel ends all the others.
set -euo pipefail
[[ $$ == 1 ]] || { echo "run cluster.sh up" >&2; exit 2; }
cd "$CLUSTER_DIR"

mount_cgroups() {
  if [[ $(cat cgroup-kind) == cgroup2fs ]]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir -p "/sys/fs/cgroup/$CGROUP"
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in cpu cpuacct cpuset memory devices freezer blkio pids none,name=systemd; do
    mkdir "/sys/fs/cgroup/${controller#*=}"
    mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/${controller#*=}"
    mkdir -p "/sys/fs/cgroup/${controller#*=}/$CGROUP"
  done
}

# The kubelet sets these for the whole machine, so it gets copies to write to.
shield_sysctls() {
  for key in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
    [[ -f /proc/sys/$key ]] || continue
    cat "/proc/sys/$key" >"sysctl/${key##*/}"
    mount --bind "sysctl/${key##*/}" "/proc/sys/$key"
  done
}

start() { "$@" >"log/$1.log" 2>&1 & }

# keep starts a program again whenever it ends. A test that kills it finds its id in NAME.pid.
keep() {
  while :; do
    "$@" >>"log/$1.log" 2>&1 &
    echo $! >"$1.pid"
    wait $! || sleep 1
  done &
}

mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/log
mount -t sysfs sysfs /sys
mount_cgroups
shield_sysctls
mount --bind resolv.conf /etc/resolv.conf
mount --make-rshared /

hostname node
ip link add node0 type veth peer name node1
ip addr add "$NODE_IP/24" dev node0
for link in lo node0 node1; do ip link set "$link" up; done
ip route add 10.96.0.0/16 dev node0
sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1

start containerd --config containerd.toml
start etcd --data-dir etcd --unsafe-no-fsync
keep kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$NODE_IP" --service-cluster-ip-range=10.96.0.0/16 \
  --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
  --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=tls.key --service-account-signing-key-file=tls.key \
  --kubelet-preferred-address-types=InternalIP --enable-admission-plugins=OwnerReferencesPermissionEnforcement
until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done
start kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 \
  --service-account-private-key-file=tls.key --root-ca-file=tls.crt
start kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
start kube-proxy --kubeconfig=kubeconfig --cluster-cidr=10.244.0.0/22 --oom-score-adj=0 \
  --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
start coredns -conf Corefile
start kubelet --kubeconfig=kubeconfig --config=kubelet.yaml --root-dir="$PWD/kubelet" --cert-dir="$PWD/kubelet/pki" --node-ip="$NODE_IP"

# This shell also reaps the orphans of containers.
exec busybox sh -c 'while :; do sleep 3600 & wait; done'
