//! Files and standard input, within the limits of a source.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tidewright_render::SourceLimits;

use crate::terminal;

pub fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// A file, or standard input for `-`.
pub async fn read(path: &Path) -> Result<Vec<u8>> {
    let (owned, limit) = (path.to_owned(), SourceLimits::default().bytes);
    let read = terminal::blocking(move || {
        let input: Box<dyn Read> =
            if owned == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(owned)?) };
        let mut bytes = Vec::new();
        input.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = read.await.with_context(|| format!("cannot read {}", name_of(path)))?;
    if bytes.len() as u64 > limit {
        bail!("{} is larger than the limit of {} MiB", name_of(path), limit >> 20);
    }
    Ok(bytes)
}
