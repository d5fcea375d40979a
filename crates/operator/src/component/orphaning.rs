//! Hears `kubectl delete --cascade=orphan`.
//!
//! It shows only as a finalizer, which the garbage collector removes within moments. So it is caught from the watch,
//! and written on the Component before anything else is done.

use std::collections::HashSet;
use std::sync::Arc;

use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;
use tidewright_api::core::Component;
use tidewright_cluster::ApiError;
use tidewright_engine::annotations::ORPHAN_MEMBERS;

use super::OPERATOR;
use crate::runtime::Handle;

/// The UIDs of Components whose wish is not written down yet.
#[derive(Clone, Default)]
pub struct Orphaning(Arc<Mutex<HashSet<Option<String>>>>);

pub fn is_asked_of(component: &Component) -> bool {
    component.annotations().get(ORPHAN_MEMBERS).is_some_and(|it| it == "true")
}

impl Orphaning {
    pub fn notice(&self, component: &Component) {
        let has = |finalizer: &str| component.finalizers().iter().any(|it| it == finalizer);
        if component.metadata.deletion_timestamp.is_some() && has("orphan") && has(OPERATOR) {
            self.0.lock().insert(component.uid());
        }
    }

    pub async fn write_down(&self, handle: &mut Handle<'_, Component>) -> Result<(), ApiError> {
        let uid = handle.latest.uid();
        if self.0.lock().contains(&uid) {
            let annotations = json!({"annotations": {ORPHAN_MEMBERS: "true"}});
            handle.patch_metadata(|component| (!is_asked_of(component)).then(|| annotations.clone())).await?;
            self.0.lock().remove(&uid);
        }
        Ok(())
    }
}
