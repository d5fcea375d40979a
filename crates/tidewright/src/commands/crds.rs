//! `tidewright crds`

use anyhow::Result;

pub fn run() -> Result<()> {
    for crd in tidewright_api::crds() {
        crate::output::print(&format!("---\n{}", tidewright_yaml::to_string(&serde_json::to_value(crd)?)))?;
    }
    Ok(())
}
