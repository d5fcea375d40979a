use anyhow::Result;
use tidewright_cluster::preview::{Change, Preview, preview};
use tidewright_engine::{Goal, Inventory};
use tidewright_owner::Revision;
use tidewright_owner::release::{Record, Release};

/// The next revision of a release, of which nothing is stored yet.
pub struct Proposal {
    /// The stored one, with the policies and source to come.
    pub record: Record,
    pub inventory: Inventory,
    pub revision: Revision,
    pub is_new: bool,
    /// A chart's `NOTES.txt`, masked.
    pub notes: Option<String>,
    /// A render that has to be stored before the revision is delivered.
    pub packed: Option<Vec<u8>>,
    /// Equal for two renders of the same inputs that differ at most in generated values.
    pub basis: String,
    /// Some value has ended up in a Secret.
    pub has_secret_values: bool,
    /// What happens to objects that only an import will bring into the inventory.
    pub after_import: Vec<Change>,
}

impl Proposal {
    pub async fn preview(&self, release: &Release) -> Result<Preview> {
        let Revision { id, desired, mask, warnings, .. } = &self.revision;
        let goal = (Goal::Deliver(desired), id.start_after(&self.record.head().revision));
        let mut preview = preview(&release.target(), goal, self.inventory.clone(), mask).await?;
        preview.changes.extend(self.after_import.iter().cloned());
        preview.notes.extend(warnings.iter().cloned());
        Ok(preview)
    }
}
