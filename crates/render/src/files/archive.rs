use std::collections::BTreeMap;
use std::io::{self, Read};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use tar::EntryType;
use tidewright_budget::Hold;

use super::links::Links;
use super::{Files, Gap, SourceLimits, path};
use crate::Error;

/// Headers, a long name and padding, generously.
const OVERHEAD_PER_ENTRY: u64 = 4096;

impl Files {
    /// Whether the bytes start like a tar or a gzip stream.
    pub fn is_archive(bytes: &[u8]) -> bool {
        is_gzip(bytes) || bytes.get(257..262) == Some(b"ustar") && bytes[..257].contains(&0)
    }

    /// Unpacks a tar or tar.gz archive. A link that stays inside it stands for what it leads to.
    pub fn from_archive(archive: &[u8], limits: SourceLimits) -> Result<Self, Error> {
        let stream: Box<dyn Read> =
            if is_gzip(archive) { Box::new(MultiGzDecoder::new(archive)) } else { Box::new(archive) };
        // The tar reader holds a long name in memory whatever its size, so the stream itself needs a bound.
        let overhead =
            OVERHEAD_PER_ENTRY.saturating_mul(limits.entries as u64).min(limits.bytes) + 16 * OVERHEAD_PER_ENTRY;
        let mut stream = stream.take(limits.bytes.saturating_add(overhead));
        let files = unpack(&mut stream, limits);
        // Reading to the end makes gzip verify its checksum.
        let files = files.and_then(|files| io::copy(&mut stream, &mut io::sink()).map(|_| files).map_err(damaged));
        if stream.limit() == 0 {
            limits.check(u64::MAX, 0)?;
        }
        // A bare tar has only its two empty blocks to show that it is whole. Cut between two entries, it would look
        // like a smaller source, and the rest would be pruned.
        if files.is_ok() && !is_gzip(archive) && !archive.ends_with(&[0; 1024]) {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        }
        files
    }
}

fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1F, 0x8B])
}

/// The tar reader's own message is left out: it quotes bytes of the input.
fn damaged(_: io::Error) -> Error {
    Error::invalid("the archive is cut short, damaged, or neither tar nor tar.gz")
}

fn unpack(stream: impl Read, limits: SourceLimits) -> Result<Files, Error> {
    let mut archive = tar::Archive::new(stream);
    let (mut files, mut links, mut special) = (BTreeMap::<String, Bytes>::new(), Links::default(), Vec::new());
    let (mut bytes, mut hold) = (0_u64, Hold::default());
    for (index, entry) in archive.entries().map_err(damaged)?.enumerate() {
        let mut entry = entry.map_err(damaged)?;
        bytes = bytes.saturating_add(entry.size());
        limits.check(bytes, index + 1)?;
        hold.cover(bytes as usize)?;
        let kind = entry.header().entry_type();
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) || name.ends_with('/') && entry.size() == 0 {
            continue;
        }
        let name = path::file_name(&name)?;
        let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        links.remove(&name);
        // A hard link names an earlier entry, from the root.
        let original = path::resolve("", &target).filter(|_| kind.is_hard_link());
        if let Some(content) = original.and_then(|original| files.get(&original).cloned()) {
            bytes = bytes.saturating_add(content.len() as u64);
            limits.check(bytes, 0)?;
            files.insert(name, content);
        } else if kind.is_symlink() {
            files.remove(&name);
            links.add(name, target)?;
        } else if matches!(kind, EntryType::Regular | EntryType::Continuous) {
            let mut content = Vec::with_capacity(entry.size() as usize);
            if entry.read_to_end(&mut content).map_err(damaged)? as u64 != entry.size() {
                return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
            }
            files.insert(name, content.into());
        } else {
            let what = if kind.is_hard_link() { "a link to no file of the archive" } else { "a special file" };
            let gap = Gap { error: Error::invalid(format!("{name} is {what}")), may_be_directory: kind.is_hard_link() };
            special.push((name, gap));
        }
    }
    links.follow(&Files::from_pairs(files)?.with_gaps(special), limits)
}
