//! An archive, or a file of manifests, behind a URL.

use anyhow::{Result, anyhow, bail};
use tidewright_ocm::{Options, Web};
use tidewright_render::SourceLimits;

use super::{Content, printable_url};

const MOST_REDIRECTS: usize = 10;

pub(super) fn is_url(location: &str) -> bool {
    location.starts_with("https://") || location.starts_with("http://")
}

pub(super) async fn fetch(url: &str) -> Result<Content> {
    Content::of_bytes(printable_url(url), download(url).await?)
}

pub(super) async fn download(url: &str) -> Result<Vec<u8>> {
    let (web, label) = (Web::new(Options::default()), printable_url(url));
    let mut url = url.to_owned();
    for _ in 0..=MOST_REDIRECTS {
        let answer = web.request(http::Method::GET, &url, SourceLimits::default().bytes).await;
        let answer = answer.map_err(|cause| anyhow!("cannot download {label}: {cause}"))?;
        match answer.location {
            Some(next) if url.starts_with("https:") && !next.starts_with("https:") => {
                bail!("{label} redirects to an address without TLS");
            }
            Some(next) => url = next,
            None if answer.status == 200 => return Ok(answer.body.into()),
            None => bail!("{label} answered {}", answer.status),
        }
    }
    bail!("{label} redirects more than {MOST_REDIRECTS} times")
}
