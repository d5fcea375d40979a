//! How containerd, the kubelet and kube-proxy are set up to run in a user namespace.

use std::path::Path;

use serde_json::{Value, json};

/// `scripts/isolate.sh` sets up this address, and a route for this range.
pub const ADDRESS: &str = "10.200.0.1";
pub const SERVICE_RANGE: &str = "10.96.0.0/16";
const POD_RANGE: &str = "10.244.0.0/24";

/// Private to the namespaces, as all of `/run` and `/var/lib` is.
pub const HOME: &str = "/run/sandbox";
pub const SOCKET: &str = "/run/containerd/containerd.sock";

pub fn containerd(registry: &str) -> String {
    format!(
        r#"version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{registry}/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{HOME}/cni"}}
registry.config_path = "{HOME}/registries"
"#
    )
}

pub fn network() -> Value {
    let addresses = json!({"type": "host-local", "subnet": POD_RANGE});
    let bridge = json!({"type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": addresses});
    json!({"cniVersion": "0.4.0", "name": "sandbox", "plugins": [bridge]})
}

pub fn kubelet() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupDriver": "cgroupfs",
        "failSwapOn": false,
        "resolvConf": "",
        "volumePluginDir": format!("{HOME}/volume-plugins"),
        // Nobody outside the namespaces can reach it.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // What is short on the machine around it is not for this node to mend.
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
        "localStorageCapacityIsolation": false,
        // It would look every 10 s whether the network is ready.
        "nodeStatusUpdateFrequency": "2s",
        "nodeStatusReportFrequency": "5m",
    })
}

pub fn proxy(kubeconfig: &Path) -> Value {
    json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig},
        "clusterCIDR": POD_RANGE,
        "mode": "iptables",
        "iptables": {"localhostNodePorts": false, "minSyncPeriod": "100ms"},
        // Zero leaves the kernel's settings alone, which are the whole machine's.
        "conntrack": {"maxPerCore": 0, "min": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
        "oomScoreAdj": 0,
    })
}
