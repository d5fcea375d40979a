//! How much a running program takes.

use std::path::Path;
use std::time::Duration;

use tidewright_budget::{Hold, Stopped};

use crate::Bounds;

/// A program fills some tens of MiB in this time.
const CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// Ends when the program holds too much; never where there is no `/proc`. The kernel's limit is not enough: it lets one
/// allocation of any size through if that replaces reserved address space, as Go's do.
pub async fn until_outgrown(id: Option<u32>, bounds: &Bounds, hold: &mut Hold) -> Result<(), Stopped> {
    loop {
        let held = id.map_or(0, if bounds.ends_children { resident_in_group } else { resident });
        if held as u64 > bounds.memory_bytes {
            return Ok(());
        }
        // What it has written lies in our memory, or in a directory that may.
        let written = id.and_then(|id| figure(id, "io", "wchar:")).unwrap_or_default();
        let written = bounds.downloads_to.as_deref().map_or(written, size_of_files);
        hold.cover(held + written + bounds.headroom)?;
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}

fn figure(id: u32, file: &str, name: &str) -> Option<usize> {
    let text = std::fs::read_to_string(format!("/proc/{id}/{file}")).ok()?;
    text.split_once(name)?.1.split_whitespace().next()?.parse().ok()
}

fn resident(id: u32) -> usize {
    figure(id, "status", "RssAnon:").unwrap_or_default() << 10
}

/// Not every kernel lists a process's children.
fn resident_in_group(leader: u32) -> usize {
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let is_member = |id: &u32| *id >= leader && figure(*id, "status", "NSpgid:") == Some(leader as usize);
    all.filter(is_member).map(resident).sum()
}

fn size_of_files(directory: &Path) -> usize {
    let files = std::fs::read_dir(directory).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len() as usize).sum()
}
