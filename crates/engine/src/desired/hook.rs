//! A chart's hooks. The renderer has given them waves and policies; this is what sets them apart beyond that.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Settings;
use crate::annotations;

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// It belongs to the install alone. Any other runs whenever its digest changes.
    pub(crate) is_of_install: bool,
    /// `MANIFEST@REVISION`, as an entry records it.
    pub(crate) run: Arc<str>,
}

impl Hook {
    pub(super) fn new(body: &Value, is_once: bool, settings: &Settings) -> Self {
        let events = body["metadata"]["annotations"][annotations::HELM_HOOK].as_str().unwrap_or_default();
        // These differ between an install and an upgrade of the very same manifest.
        let mut bare = body.clone();
        if let Some(all) = bare["metadata"]["annotations"].as_object_mut() {
            let scheduling = [annotations::RECONCILE_POLICY, annotations::APPLY_ORDER, annotations::PURGE_ORDER];
            all.retain(|name, _| !scheduling.contains(&name.as_str()));
        }
        // Salted, since it may be of a Secret.
        let hash = Sha256::new_with_prefix(settings.marks.id.as_bytes()).chain_update(bare.to_string()).finalize();
        let revision: String = settings.revision_digest.chars().take(16).collect();
        Self {
            is_of_install: is_once && events.to_lowercase().contains("-install"),
            run: format!("{}@{revision}", hex::encode(&hash[..8])).into(),
        }
    }
}
