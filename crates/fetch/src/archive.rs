//! gzip and tar in memory. The format is told from the bytes: media types are not signed.

use std::io::Read;

use bytes::Bytes;

use crate::{Buffer, Result, bail, error};

pub const MAX_FILES: usize = 10_000;
/// What headers and padding may add to the content of a tar archive.
const MAX_TAR_OVERHEAD: u64 = 2048 * MAX_FILES as u64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Relative, with `/` between its parts, and never with `..`.
    pub path: String,
    pub content: Bytes,
    /// A symbolic link, whose `content` is its target as written.
    pub is_link: bool,
}

impl File {
    pub fn new(path: String, content: Bytes) -> Self {
        Self { path, content, is_link: false }
    }
}

pub enum Opened {
    Plain(Bytes),
    Archive(Vec<File>),
}

/// Undoes gzip and tar, where they are used. The content may have `limit` bytes.
pub fn open(bytes: &Bytes, limit: u64) -> Result<Opened> {
    let too_large = || error!(TooLarge, "the content unpacks to more than {limit} bytes");
    let is_tar = |bytes: &[u8]| bytes.get(257..262) == Some(b"ustar") && bytes[..257].contains(&0);
    let mut bytes = bytes.clone();
    let is_packed = bytes.starts_with(&[0x1f, 0x8b]);
    if is_packed {
        let (mut inflated, bound) = (Buffer::default(), limit.saturating_add(MAX_TAR_OVERHEAD));
        let mut stream = flate2::read::MultiGzDecoder::new(&bytes[..]).take(bound.saturating_add(1));
        let size = std::io::copy(&mut stream, &mut inflated);
        if size.map_err(|cause| error!(Malformed, "corrupt gzip data: {cause}"))? > bound {
            return Err(too_large());
        }
        bytes = inflated.into();
    }
    if bytes.len() >= 1024 && bytes.iter().all(|byte| *byte == 0) && bytes.len() as u64 <= limit.max(10240) {
        return Ok(Opened::Archive(Vec::new()));
    }
    if !is_tar(&bytes) {
        return if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(Opened::Plain(bytes)) };
    }
    let mut files = untar(&bytes)?;
    if total_size(&files) > limit {
        return Err(too_large());
    }
    if is_packed {
        // A slice would keep all that was inflated alive, the padding too, which no limit counts.
        for file in &mut files {
            let mut copy = Buffer::expecting(file.content.len())?;
            file.content = copy.push(&file.content).map(|()| copy.into())?;
        }
    }
    Ok(Opened::Archive(files))
}

pub fn total_size(files: &[File]) -> u64 {
    files.iter().map(|file| file.content.len() as u64).sum()
}

fn untar(bytes: &Bytes) -> Result<Vec<File>> {
    let corrupt = |cause| error!(Malformed, "corrupt tar archive: {cause}");
    let mut files = Vec::<File>::new();
    for entry in tar::Archive::new(&bytes[..]).entries().map_err(corrupt)? {
        let entry = entry.map_err(corrupt)?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let path = clean_path(&String::from_utf8_lossy(&entry.path_bytes()))?;
        if files.len() == MAX_FILES {
            bail!(TooLarge, "the archive has more than {MAX_FILES} files");
        }
        let target = entry.link_name_bytes().unwrap_or_default();
        if kind.is_symlink() {
            files.push(File { path, content: Bytes::copy_from_slice(&target), is_link: true });
            continue;
        } else if !kind.is_file() {
            // A hard link names an earlier entry, from the root.
            let original = clean_path(&String::from_utf8_lossy(&target)).ok().filter(|_| kind.is_hard_link());
            let Some(original) = files.iter().rfind(|file| Some(&file.path) == original.as_ref()) else {
                bail!(Unsupported, "{path:?} in the archive is a special file, or a link to none of its files");
            };
            files.push(File { path, ..original.clone() });
            continue;
        }
        let start = entry.raw_file_position();
        let Some(end) = start.checked_add(entry.size()).filter(|end| *end <= bytes.len() as u64) else {
            bail!(Malformed, "corrupt tar archive: {path:?} is cut short");
        };
        files.push(File::new(path, bytes.slice(start as usize..end as usize)));
    }
    Ok(files)
}

/// A relative path that stays inside the folder it is joined to.
pub fn clean_path(path: &str) -> Result<String> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.is_empty() || parts.contains(&"..") || path.starts_with('/') || path.contains('\0') {
        bail!(Malformed, "the path {path:?} leads outside the archive");
    }
    Ok(parts.join("/"))
}
