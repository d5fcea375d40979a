//! The Common Transport Format: a folder, `.tar` or `.tar.gz` with an index of tags and a file per blob.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use serde_json::{Value, json};

use super::manifest::Pointer;
use crate::digest::Digest;
use crate::{Error, Result, bail, error};

const INDEX: &str = "artifact-index.json";
const MAX_INDEX_SIZE: u64 = 16 << 20;
/// How far a compressed archive is searched for one file.
const MAX_SCAN: u64 = 16 << 30;

/// Every method blocks.
#[derive(Clone)]
pub struct Ctf {
    root: PathBuf,
    pub path: PathBuf,
    read_only: bool,
}

impl Ctf {
    pub fn new(root: Option<&Path>, path: &Path, read_only: bool) -> Result<Self> {
        let Some(root) = root else {
            bail!(RepositorySpec, "repositories in local files are switched off: no folder is set aside for them");
        };
        let root = std::path::absolute(root).map_err(|cause| error!(RepositorySpec, "{}: {cause}", root.display()))?;
        let ctf = Self { path: root.join(path), root, read_only };
        // Refused by its name alone, so that the answer tells nothing of what exists outside.
        if !ctf.path.starts_with(&ctf.root) || path.components().any(|part| part == Component::ParentDir) {
            return Err(ctf.outside());
        }
        Ok(ctf)
    }

    fn outside(&self) -> Error {
        error!(RepositorySpec, "{} leads outside {}", self.path.display(), self.root.display())
    }

    fn failed(&self, name: &str, cause: &io::Error) -> Error {
        let path = self.path.display();
        match cause.kind() {
            io::ErrorKind::NotFound => error!(NotFound, "{path} has no {name}"),
            _ => error!(Unavailable, "{path}: {name}: {cause}"),
        }
    }

    /// Refuses a path that symbolic links lead out of the root.
    fn confine(&self, path: &Path) -> Result<()> {
        let existing = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        let root = self.root.canonicalize().map_err(|cause| error!(Unavailable, "{}: {cause}", self.root.display()))?;
        if existing.is_some_and(|existing| existing.starts_with(root)) { Ok(()) } else { Err(self.outside()) }
    }

    /// `None` for a folder, else whether the archive is compressed.
    fn archive(&self) -> Option<bool> {
        let name = self.path.to_string_lossy();
        let compressed = name.ends_with(".tgz") || name.ends_with(".tar.gz");
        (compressed || name.ends_with(".tar")).then_some(compressed)
    }

    fn read(&self, name: &str, limit: u64) -> Result<Bytes> {
        let path = if self.archive().is_some() { self.path.clone() } else { self.path.join(name) };
        self.confine(&path)?;
        let mut content = Vec::new();
        let mut take = |reader: &mut dyn Read| reader.take(limit.saturating_add(1)).read_to_end(&mut content);
        let mut read = || {
            // Opening a pipe would block for ever.
            if !path.metadata()?.is_file() {
                return Err(io::Error::other("not a regular file"));
            }
            let mut file = std::fs::File::open(&path)?;
            match self.archive() {
                None => take(&mut file),
                Some(false) => take(&mut find(tar::Archive::new(file).entries_with_seek()?, name)?),
                Some(true) => {
                    let stream = flate2::read::MultiGzDecoder::new(file).take(MAX_SCAN);
                    take(&mut find(tar::Archive::new(stream).entries()?, name)?)
                }
            }
        };
        if read().map_err(|cause| self.failed(name, &cause))? as u64 > limit {
            bail!(TooLarge, "{}: {name} has more than {limit} bytes", self.path.display());
        }
        Ok(content.into_boxed_slice().into())
    }

    pub fn artifacts(&self) -> Result<Vec<Value>> {
        let index: Value = serde_json::from_slice(&self.read(INDEX, MAX_INDEX_SIZE)?).unwrap_or_default();
        if index["schemaVersion"] != 1 {
            bail!(Malformed, "{}: {INDEX} is not an index of schema version 1", self.path.display());
        }
        Ok(index["artifacts"].as_array().cloned().unwrap_or_default())
    }

    pub fn tags(&self, repository: &str) -> Result<Vec<(String, Digest)>> {
        let artifacts = self.artifacts()?.into_iter().filter(|artifact| artifact["repository"] == repository);
        let tag = |it: Value| Some((it["tag"].as_str()?.to_owned(), Digest::parse(it["digest"].as_str()?).ok()?));
        Ok(artifacts.filter_map(tag).collect())
    }

    pub fn blob(&self, digest: &Digest, limit: u64) -> Result<Bytes> {
        self.read(&format!("blobs/{}", digest.file_name()), limit)
    }

    pub fn put_blob(&self, digest: &Digest, content: &[u8]) -> Result<()> {
        self.write(&self.path.join("blobs"), &digest.file_name(), content)
    }

    pub fn put_tag(&self, repository: &str, tag: &str, manifest: &Pointer) -> Result<()> {
        // Held until the index is replaced, so that concurrent writers lose no tag.
        let folder = std::fs::File::open(&self.path).map_err(|cause| self.failed(INDEX, &cause))?;
        folder.lock().map_err(|cause| self.failed(INDEX, &cause))?;
        let mut artifacts = if self.path.join(INDEX).exists() { self.artifacts()? } else { Vec::new() };
        artifacts.retain(|artifact| artifact["repository"] != repository || artifact["tag"] != tag);
        artifacts.push(
            json!({"repository": repository, "tag": tag, "digest": manifest.digest, "mediaType": manifest.media_type}),
        );
        self.write(&self.path, INDEX, json!({"schemaVersion": 1, "artifacts": artifacts}).to_string().as_bytes())
    }

    fn write(&self, folder: &Path, name: &str, content: &[u8]) -> Result<()> {
        if self.read_only || self.archive().is_some() {
            bail!(RepositorySpec, "{} is read-only", self.path.display());
        }
        self.confine(folder)?;
        let write = || {
            std::fs::create_dir_all(folder)?;
            let create = |path: &Path| std::fs::File::create_new(path);
            let mut file = tempfile::Builder::new().make_in(folder, create)?;
            file.write_all(content)?;
            file.persist(folder.join(name)).map(drop).map_err(|cause| cause.error)
        };
        write().map_err(|cause: io::Error| self.failed(name, &cause))
    }
}

fn find<'a, R: Read>(entries: tar::Entries<'a, R>, name: &str) -> io::Result<tar::Entry<'a, R>> {
    for entry in entries {
        let entry = entry?;
        if entry.path_bytes().strip_prefix(b"./").unwrap_or(&entry.path_bytes()) == name.as_bytes() {
            return Ok(entry);
        }
    }
    Err(io::ErrorKind::NotFound.into())
}
