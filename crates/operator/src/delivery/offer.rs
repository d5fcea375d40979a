//! A Resource as the source of an owner outside the chain, or of a preview.

use std::sync::Arc;

use serde_json::json;
use tidewright_api::delivery::{Component, Resource};
use tidewright_api::go_json::sha256_hex;
use tidewright_fetch::{Cache, Client};
use tidewright_source::{Content, Source};

use super::attempt::{Setback, reason};
use super::config::propagated;
use super::link::Reader;
use super::origin::{Fetched, Pick};
use super::resource::component_of;
use crate::Context;
use crate::runtime::{Name, Waker};

/// What a Resource offers at this moment.
pub struct OfferedResource {
    /// Hexadecimal. Changes whenever the content or anything in the component version does, its images included.
    pub digest: String,
    /// The version of the OCM resource.
    pub version: String,
    pick: Pick,
    client: Client,
}

impl OfferedResource {
    /// Asks no registry. The error says why there is nothing to offer, and `waker` is woken when either answer changes.
    ///
    /// The Resource's login is used only where it is propagated. Whether the caller may refer to `name` is not checked.
    pub(crate) async fn of(context: &Context, name: &Name, waker: &Waker) -> Result<Arc<Self>, String> {
        let offer = async {
            let reader = Reader { context, waker };
            let resource = reader.usable::<Resource>(name)?;
            let component = reader.usable::<Component>(&component_of(&resource))?;
            let documents = reader.documents(&propagated(&*resource), reason::CONFIGURATION).await?;
            Self::new(Pick { origin: reader.origin(&component, documents).await?, resource }, &context.chain.client)
        };
        offer.await.map_err(|setback| setback.message)
    }

    pub(super) fn new(pick: Pick, client: &Client) -> Result<Arc<Self>, Setback> {
        let status = pick.resource.status.as_ref();
        let Some((holder, described)) = status.and_then(|it| Some((&it.component, it.resource.as_ref()?))) else {
            let message = format!("Resource {} describes no resource yet", Name::of(&*pick.resource));
            return Err(Setback::new(reason::PARENT_UNUSABLE, message));
        };
        let digest = sha256_hex(json!([pick.origin.info, holder, described]).to_string().as_bytes());
        Ok(Arc::new(Self { digest, version: described.version.clone(), pick, client: client.clone() }))
    }

    pub fn resource(&self) -> &Resource {
        &self.pick.resource
    }

    /// As a Component takes it.
    pub async fn content(&self, unpacked: &Cache) -> Result<Content, Setback> {
        let (source, pin) = self.pick.locate(&self.client, false).await?;
        source.fetch(&pin, unpacked).await.map_err(Setback::of_ocm(reason::RESOURCE))
    }

    /// As a deployer takes it.
    pub async fn download(&self, limit: Option<u64>) -> Result<Fetched, Setback> {
        self.pick.fetch(&self.client, limit, false).await
    }
}
