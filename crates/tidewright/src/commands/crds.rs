//! `tidewright crds`

use anyhow::Result;

pub fn run() -> Result<()> {
    for crd in tidewright_api::crds() {
        crate::output::print(&crate::output::yaml_text(&serde_json::to_value(crd)?))?;
    }
    Ok(())
}
