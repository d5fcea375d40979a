//! Names in `NO_PROXY`. Here, where no route leads out, a name that nobody resolves can be asked for.

use super::Node;
use crate::connections::proxies::Proxy;
use crate::connections::{commands, kubeconfig};
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
#[ignore = "make test-node"]
fn a_name_is_exempt_from_the_proxy_if_it_is_for_kubectl() {
    let user = User { scene: Some(Node::shared().world.scene("names")), ..User::offline() };
    let proxy = Proxy::http(&user, "");
    for (host, exempt, is_proxied) in [
        ("api.corp.test", "other.test", true),
        ("api.corp.test", "corp.test", false),
        ("corp.test", "corp.test,", false),
        ("api.corp.test", "*.corp.test", false),
        ("corp.test", "*.corp.test", true),
        ("corp.test", ".corp.test", true),
        ("API.corp.test", "a.test, .CORP.test", false),
        ("evilcorp.test", "corp.test", true),
        ("api.corp.test", "api.corp.test:6443", false),
        ("api.corp.test", "api.corp.test:443", true),
        ("api.corp.test", "*", false),
    ] {
        let config = kubeconfig(&user).with("/clusters/0/cluster/server", format!("https://{host}:6443"));
        user.write("kube/config", &config.to_string());
        for line in commands(&format!("HTTPS_PROXY={} NO_PROXY='{exempt}'", proxy.address)) {
            assert_eq!(proxy.observe(&user, &line).0, is_proxied, "{host} {line}");
        }
    }
}
