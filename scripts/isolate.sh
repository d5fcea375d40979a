#!/bin/bash
# Usage: isolate.sh COMMAND...
# Runs COMMAND where a real kubelet may run: in namespaces of its own, with no route out, as a root that is nobody on this
# machine. All that it starts or writes ends with it. Exits with 77 if this machine does not allow that.
set -euo pipefail

# The 65,536 users from here on stand for those inside. None of them should exist.
FIRST_ID=1900000000

refuse() {
  echo "No real node can run here: $*" >&2
  exit 77
}

# Each hierarchy of cgroups, as its place and this process's cgroup in it.
hierarchies() {
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    # Only the root may have both processes and children with controllers.
    echo "/sys/fs/cgroup /"
  else
    awk -F : '$2 != "" { sub(/^name=/, "", $2); print "/sys/fs/cgroup/" $2, $3 }' /proc/self/cgroup
  fi
}

mount_cgroups() {
  if [[ -f /sys/fs/cgroup/cgroup.controllers || -z $1 ]]; then
    mount -t cgroup2 none /sys/fs/cgroup
    mkdir /sys/fs/cgroup/init && echo $$ >/sys/fs/cgroup/init/cgroup.procs
    sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
    return
  fi
  mount -t tmpfs none /sys/fs/cgroup
  for controllers in $1; do
    local place=/sys/fs/cgroup/${controllers#name=}
    mkdir "$place" && mount -t cgroup -o "${controllers/#name=/none,name=}" none "$place"
    for one in ${controllers//,/ }; do [[ $one == "$controllers" ]] || ln -s "$controllers" "/sys/fs/cgroup/$one"; done
  done
}

furnish() {
  local controllers
  controllers=$(cut -d : -f 2 /proc/self/cgroup)
  mount -t sysfs none /sys
  mount_cgroups "$controllers"
  for place in /run /var/lib /var/log /var/tmp; do mount -t tmpfs none "$place"; done
  mount --make-rshared /
  hostname sandbox
  ip link set lo up
  # These addresses are also in crates/sandbox/src/real_node/settings.rs.
  ip link add node0 type bridge
  ip address add 10.200.0.1/24 dev node0
  ip link set node0 up
  ip route add 10.96.0.0/16 dev node0
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
  iptables --table nat --list >/dev/null
}

if [[ ${1:-} == --inside ]]; then
  shift
  trap 'refuse "this failed in the new namespaces: $BASH_COMMAND"' ERR
  set -o errtrace
  furnish
  trap - ERR
  # Not by exec: the first process has to reap the orphans of all others.
  HOME=/var/tmp TMPDIR=/var/tmp TIDEWRIGHT_ISOLATED=true "$@"
  exit
fi

PATH=$PATH:/usr/sbin:/sbin
[[ $(id -u) == 0 ]] || refuse "it takes root to make its cgroups and map its users"
for program in busybox containerd ip iptables nsenter runc unshare /usr/lib/cni/bridge; do
  command -v "$program" >/dev/null || refuse "$program is missing; on Debian, run: apt install --no-install-recommends" \
    "busybox-static containerd containernetworking-plugins iproute2 iptables runc"
done
unshare --user true 2>/dev/null || refuse "it allows no user namespaces"

cgroups=()
tidy() {
  exec 9>&-
  for cgroup in "${cgroups[@]}"; do
    # The last processes take a moment to die.
    for _ in {1..100}; do if find "$cgroup" -depth -type d -delete 2>/dev/null; then break; else sleep 0.1; fi; done
  done
}
trap tidy EXIT

while read -r place own; do
  cgroup=$place${own%/}/tidewright-node-$$
  mkdir "$cgroup" 2>/dev/null || refuse "no cgroup can be made in $place"
  cgroups+=("$cgroup")
  for setting in cpuset.cpus cpuset.mems; do
    [[ $place != */cpuset ]] || cat "$cgroup/../$setting" >"$cgroup/$setting"
  done
  chown -R "$FIRST_ID:$FIRST_ID" "$cgroup"
done < <(hierarchies)

# It only holds the user namespace, until its input is closed.
exec 9> >(exec unshare --user cat)
holder=$!
while [[ $(readlink "/proc/$holder/ns/user") == "$(readlink /proc/self/ns/user)" ]]; do sleep 0.01; done
for map in uid_map gid_map; do
  echo "0 $FIRST_ID 65536" >"/proc/$holder/$map" || refuse "users cannot be mapped"
done
script=$(realpath "$0")
nsenter --user --target "$holder" test -r "$script" || refuse "$script is not readable for other users"

(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  # A change of user clears the signal that ends it with this script, so that is set after it.
  exec nsenter --user --target "$holder" setpriv --pdeathsig KILL \
    unshare --cgroup --ipc --mount --net --pid --uts --fork --kill-child --mount-proc "$script" --inside "$@" 9>&-
)
