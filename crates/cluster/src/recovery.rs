//! Finds an owner's members by their marks, for when its inventory is lost.

use tidewright_engine::{Desired, Entry, Inventory, Seen};

use crate::{ApiError, Target, inspect};

impl Target {
    /// The members of `desired` that exist and carry its marks, as the owner's own identity sees them.
    ///
    /// Other marked objects are left out. Orphans keep their marks, so nothing shows that those are still the owner's.
    pub async fn recover_inventory(&self, desired: &Desired) -> Result<Inventory, ApiError> {
        let wanted: Inventory = desired.members.iter().map(|member| Entry::new(member)).collect();
        let (mut seen, mut found) = (inspect(self, &desired.settings, &wanted).await, Inventory::default());
        for Entry { key, version, .. } in wanted.iter() {
            let live = match seen.remove(key) {
                Some(Ok(Seen::Present(live))) => live,
                Some(Err(cause) | Ok(Seen::Unreachable(cause))) => {
                    return Err(ApiError::other(format!("{key}: {cause}")));
                }
                _ => continue,
            };
            let is_ours = live.holder.as_ref().is_some_and(|claim| desired.settings.marks.is_ours(claim));
            if let Some(digest) = live.digest.clone().filter(|_| is_ours) {
                found.insert(Entry::recovered(key.clone(), version.clone(), digest));
            }
        }
        Ok(found)
    }
}
