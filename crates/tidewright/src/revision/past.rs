use anyhow::Result;
use tidewright_engine::Inventory;
use tidewright_owner::release::{Record, Release};

use super::kept::Kept;

/// Stands in a record for the digest of inputs that only Helm has seen.
pub const HELMS_INPUTS: &str = "helm";

/// What the next revision of a release builds on.
pub struct Past {
    pub record: Record,
    pub render: Option<Kept>,
    pub inventory: Inventory,
}

impl Past {
    /// `record` is the stored one, or the default for a new release.
    pub async fn of(release: &Release, record: Record) -> Result<Self> {
        Ok(Self { render: Kept::load(release, &record).await?, inventory: release.inventory(&record).await?, record })
    }
}
