//! A Resource as the source of an owner outside the chain.

use std::collections::BTreeMap;

use serde_json::json;
use tidewright_api::delivery::{Component, ComponentInfo, Resource};
use tidewright_api::go_json::sha256_hex;
use tidewright_ocm::Payload;

use super::attempt::{Setback, reason};
use super::config::propagated;
use super::link::Reader;
use super::origin::Pick;
use super::resource::component_of;
use crate::Context;
use crate::runtime::{Name, Waker};

/// What a Resource offers at this moment.
pub struct Offer {
    /// Hexadecimal. Changes whenever the content or anything in the component version does, its images included.
    pub digest: String,
    /// The version of the OCM resource.
    pub version: String,
    pick: Pick,
}

#[derive(Clone)]
pub struct Download {
    /// Hashed against the verified descriptor. [`Payload::unpack`] gives its files.
    pub payload: Payload,
    /// The images of the component version that holds the resource, by resource name. Each ends in its digest.
    pub images: BTreeMap<String, String>,
}

/// Asks no registry. The error says why there is nothing to offer, and `waker` is woken when either answer changes.
///
/// The Resource's login is used only where it is propagated. Whether the caller may refer to `name` is not checked.
pub async fn offer(context: &Context, name: &Name, waker: &Waker) -> Result<Offer, String> {
    let pick = pick(Reader { context, waker }, name).await.map_err(|setback| setback.message)?;
    let (digest, version) = digest_and_version(Some(&pick.origin.info), &pick.resource)?;
    Ok(Offer { digest, version, pick })
}

/// `root` is what the Resource's Component has resolved.
pub fn digest_and_version(root: Option<&ComponentInfo>, resource: &Resource) -> Result<(String, String), String> {
    let status = resource.status.as_ref();
    let described = status.and_then(|status| status.resource.as_ref());
    let described = described.ok_or_else(|| format!("Resource {} describes no resource yet", Name::of(resource)))?;
    let holder = status.and_then(|status| status.component.as_ref());
    Ok((sha256_hex(json!([root, holder, described]).to_string().as_bytes()), described.version.clone()))
}

async fn pick(reader: Reader<'_>, name: &Name) -> Result<Pick, Setback> {
    let resource = reader.usable::<Resource>(name)?;
    let component = reader.usable::<Component>(&component_of(&resource))?;
    let documents = reader.documents(&propagated(&*resource), reason::CONFIGURATION).await?;
    Ok(Pick { origin: reader.origin(&component, documents).await?, resource })
}

/// `limit` bounds the stored bytes. What has been fetched before comes from the cache.
pub async fn download(context: &Context, offer: &Offer, limit: Option<u64>) -> Result<Download, String> {
    let fetched = offer.pick.fetch(&context.chain.client, limit, false).await.map_err(|setback| setback.message)?;
    let images = fetched.session.images(&fetched.holder).await.map_err(|error| error.to_string())?;
    Ok(Download { payload: fetched.payload, images })
}
