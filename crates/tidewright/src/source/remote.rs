//! An archive, or a file of manifests, behind a URL.

use anyhow::Result;
use tidewright_fetch::{Client, Options, Request};

pub(super) fn is_url(location: &str) -> bool {
    location.starts_with("https://") || location.starts_with("http://")
}

pub(super) async fn download(url: &str) -> Result<Vec<u8>> {
    let download = async { Client::new(Options::default()).download(&Request::get(url)?).await };
    let subject = format!("cannot download {}", tidewright_fetch::printable(url));
    Ok(download.await.map_err(|cause| cause.within(subject))?.body.into())
}
