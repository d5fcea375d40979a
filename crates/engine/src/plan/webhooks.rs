//! A webhook that is registered before its server's Pods exist may refuse those very Pods.

use std::sync::Arc;

use serde_json::Value;

use super::planner::{Planner, Verdict};
use crate::{Blocker, Member, Readiness, Trouble};

impl Planner<'_> {
    pub(super) fn await_webhook_server(&mut self, configuration: &Member, all: &[Arc<Member>]) -> Verdict {
        let from_its_wave = &all[all.partition_point(|member| member.apply_order < configuration.apply_order)..];
        let wave = &from_its_wave[..from_its_wave.partition_point(|it| it.apply_order == configuration.apply_order)];
        let body = configuration.body();
        let services = body["webhooks"].as_array().into_iter().flatten().map(|hook| &hook["clientConfig"]["service"]);
        for server in services.flat_map(|service| servers(service, wave)) {
            let is_purged = self.inventory.get(&server.key).is_some_and(|entry| entry.is_purged());
            let has_pods = self.observed.live(&server.key).is_some_and(|live| {
                live.has_pods || server.key.is("", "Pod") || live.health.at(self.now) == Readiness::Current
            });
            if !has_pods && !is_purged {
                return Err(Blocker::new(
                    &configuration.key,
                    format!("waits for the Pods of {}", server.key),
                    Trouble::None,
                ));
            }
        }
        Ok(())
    }
}

/// The workloads in `wave` whose Pods the Service selects.
fn servers<'a>(reference: &Value, wave: &'a [Arc<Member>]) -> Vec<&'a Arc<Member>> {
    let in_namespace =
        || wave.iter().filter(|member| member.key.namespace.as_deref() == reference["namespace"].as_str());
    let Some(service) =
        in_namespace().find(|member| member.key.is("", "Service") && reference["name"] == *member.key.name)
    else {
        return Vec::new();
    };
    let service = service.body();
    let Some(selector) = service["spec"]["selector"].as_object().filter(|selector| !selector.is_empty()) else {
        return Vec::new();
    };
    let is_selected = |member: &&Arc<Member>| {
        let pointer = match (&*member.key.group, &*member.key.kind) {
            ("apps", _) => "/spec/template/metadata/labels",
            ("", "Pod") => "/metadata/labels",
            _ => return false,
        };
        member.body().pointer(pointer).is_some_and(|labels| selector.iter().all(|(key, value)| labels[key] == *value))
    };
    in_namespace().filter(is_selected).collect()
}
