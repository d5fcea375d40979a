//! What the node's controllers have in common.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use kube::runtime::controller::Action;

pub const NAME: &str = "sandbox";
pub const MANAGER: &str = "simulated-node";

pub fn retry<K: ResourceExt, C>(object: Arc<K>, error: &kube::Error, _: Arc<C>) -> Action {
    tracing::debug!(name = object.name_any(), %error, "the simulated node will try again");
    Action::requeue(Duration::from_millis(500))
}
