//! Kubeconfigs, proxies and logins. Each case goes to kubectl too, and must come out alike.

mod logins;
pub mod proxies;
mod registries;

use serde_json::Value;

use crate::harness::*;

/// The administrator's, to be edited.
pub fn kubeconfig(user: &User) -> Value {
    tidewright_yaml::value(&std::fs::read(user.world.sandbox.kubeconfig()).unwrap()).unwrap()
}

/// A command of each that makes one request, in the environment `variables`.
pub fn commands(variables: &str) -> [String; 2] {
    ["kubectl get --raw /api/v1/namespaces/default", "tidewright status absent"]
        .map(|command| format!("{variables} {command} --kubeconfig kube/config"))
}

pub fn is_let_in(ran: &Ran) -> bool {
    ran.code == Some(0) || ran.err.contains("found no owner absent")
}
