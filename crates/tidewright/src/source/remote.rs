//! An archive, or a file of manifests, behind a URL.

use anyhow::{Context, Result, ensure};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::{Client, Options, Request};
use tidewright_source::{Runner, verify_provenance};

use super::content::label_of;
use super::input::read;

pub(super) fn is_url(location: &str) -> bool {
    location.starts_with("https://") || location.starts_with("http://")
}

pub(super) async fn download(url: &str) -> Result<Vec<u8>> {
    let download = async { Client::new(Options::default()).download(&Request::get(url)?).await };
    let subject = format!("cannot download {}", tidewright_fetch::printable(url));
    Ok(download.await.map_err(|cause| cause.within(subject))?.body.into())
}

/// Its name, and the query of a URL.
fn as_packed_chart(location: &str) -> Result<(&str, &str)> {
    let (name, query) = location.split_at(location.find('?').filter(|_| is_url(location)).unwrap_or(location.len()));
    ensure!(name.ends_with(".tgz"), "--verify is for a source in a repository, an OCM source, or a chart as NAME.tgz");
    Ok((name, query))
}

/// A file or URL. If a signature is demanded, it must be a packed chart that has its `.prov` beside it.
pub(super) async fn read_signed(location: &str, signatures: &super::signatures::Args) -> Result<Vec<u8>> {
    let get = async |place: &str| if is_url(place) { download(place).await } else { read(place.as_ref()).await };
    if !signatures.is_demanded() {
        return get(location).await;
    }
    let (name, query) = as_packed_chart(location)?;
    let trust = signatures.demanded_trust().await?;
    let archive = get(location).await?;
    let verify = async {
        let provenance = get(&format!("{name}.prov{query}")).await?;
        anyhow::Ok(verify_provenance(Runner::User, &trust, &provenance, &Digest::of(&archive)).await?)
    };
    verify.await.with_context(|| format!("{} is not verified", label_of(location)))?;
    Ok(archive)
}
