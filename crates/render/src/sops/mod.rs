//! Files encrypted with SOPS, decrypted by `sops` with the owner's age and PGP keys and no others.

mod keys;
mod metadata;

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use serde_json::Value;

use crate::files::Gap;
use crate::job::Job;
use crate::process::Workspace;
use crate::program::SOPS;
use crate::secrets::Secrets;
use crate::{Error, ErrorKind, Files};
use keys::Keys;
use metadata::Format;

/// So that a source with many files leaves turns to others.
const FILES_AT_ONCE: usize = 2;

/// `files` with the selected ones decrypted. Without keys nothing changes.
pub async fn decrypt(job: &Arc<Job>, files: &Files, is_selected: impl Fn(&str) -> bool) -> Result<Files, Error> {
    let decrypted: Vec<_> = decryptions(job, files, is_selected)
        .map(|(name, plain)| plain.map(|plain| (name, plain)))
        .try_collect()
        .await?;
    Ok(files.with_contents(decrypted))
}

/// As [`decrypt`], but a file that the keys do not open becomes a gap, since the render may have no use for it.
pub async fn decrypt_what_fits(
    job: &Arc<Job>,
    files: &Files,
    is_selected: impl Fn(&str) -> bool,
) -> Result<Files, Error> {
    let (mut decrypted, mut gaps, mut results) = (Vec::new(), Vec::new(), decryptions(job, files, is_selected));
    while let Some((name, plain)) = results.next().await {
        match plain {
            Ok(plain) => decrypted.push((name, plain)),
            Err(error) if error.kind == ErrorKind::Invalid => {
                job.warn(format!("{error}; the build does without this file"));
                gaps.push((name, Gap { error, may_be_directory: false }));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(files.with_contents(decrypted).with_gaps(gaps))
}

fn decryptions<'a>(
    job: &'a Arc<Job>,
    files: &'a Files,
    is_selected: impl Fn(&str) -> bool,
) -> BoxStream<'a, (String, Result<Bytes, Error>)> {
    let mut pending = Vec::new();
    for (name, content) in files.iter().filter(|(name, _)| !job.request.decryption_keys.is_empty() && is_selected(name))
    {
        let Ok(text) = str::from_utf8(content) else { continue };
        if let Some(format) = Format::of_encrypted(text) {
            pending.push(async move { (name.to_owned(), decrypt_file(job, name, text, format).await) }.boxed());
        }
    }
    futures::stream::iter(pending).buffered(FILES_AT_ONCE).boxed()
}

async fn decrypt_file(job: &Arc<Job>, name: &str, text: &str, format: Format) -> Result<Bytes, Error> {
    let failed = |cause: &str| Error::invalid(format!("{name}: cannot decrypt: {cause}"));
    let keys = Keys::read(&job.request.decryption_keys)?;
    let input =
        metadata::with_only_age_and_pgp(text, format).ok_or_else(|| failed("its `sops` section is malformed"))?;
    let documents = match format {
        Format::Yaml | Format::Json => tidewright_yaml::documents(text.as_bytes()).unwrap_or_default(),
        Format::Dotenv | Format::Ini => Vec::new(),
    };
    let is_raw = matches!(&documents[..], [only] if only.value["data"].is_string() && only.value.as_object().is_some_and(|fields| fields.len() == 2));
    let output_type = if is_raw { "binary" } else { Format::of_name(name).unwrap_or(format).name() };

    let workspace = Workspace::new(job, SOPS).await?;
    // sops reads a key ring by itself, so no gpg runs and no agent outlives the render.
    workspace
        .write("keys", Files::from_pairs([("secring.gpg", keys.pgp_ring), ("sops.yaml", b"{}".to_vec())])?)
        .await?;
    let mut command = workspace.command();
    command.args(["--config=keys/sops.yaml", "decrypt", "--input-type", format.name(), "--output-type", output_type]);
    command.env("GNUPGHOME", workspace.path().join("keys")).env("SOPS_AGE_KEY", keys.age);
    let output = workspace.run(command, input.as_bytes(), None).await?;
    // Its own messages are left out: they can quote decrypted text, and hashes of it.
    match output.status.code() {
        Some(0) => {}
        Some(24 | 25 | 51 | 52) => {
            return Err(failed("it was changed after it was encrypted (the MAC does not match)"));
        }
        Some(128) => return Err(failed("none of the given age or PGP keys fits; other kinds of key are not used")),
        code => return Err(failed(&format!("sops cannot read it (exit code {})", code.unwrap_or_default()))),
    }
    match tidewright_yaml::documents(&output.stdout) {
        Ok(plain) if !is_raw && !plain.is_empty() && plain.len() == documents.len() && plain[0].value.is_object() => {
            documents
                .iter()
                .zip(&plain)
                .for_each(|(before, after)| remember(&job.secrets, &before.value, &after.value));
        }
        _ => job.secrets.add_file(&output.stdout),
    }
    Ok(output.stdout.into())
}

/// Masks the values that were encrypted, and leaves names and kinds that were not.
fn remember(secrets: &Secrets, encrypted: &Value, plain: &Value) {
    match (encrypted, plain) {
        (Value::Object(_), Value::Object(entries)) => {
            entries.iter().for_each(|(key, value)| remember(secrets, &encrypted[key], value));
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter().zip(after).for_each(|(before, after)| remember(secrets, before, after));
        }
        _ if encrypted != plain => secrets.add_leaves(plain),
        _ => {}
    }
}
