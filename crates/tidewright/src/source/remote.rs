use anyhow::{Result, bail};

pub(super) async fn fetch(_: &str) -> Result<super::Content> {
    bail!("a URL cannot be used as a source; download it first")
}
